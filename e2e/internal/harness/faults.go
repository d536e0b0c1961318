package harness

import (
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Need skips the scenario unless the driver can inject all the faults.
func (e *Env) Need(faults ...Fault) {
	e.T.Helper()
	for _, fault := range faults {
		if !suite.driver.Can(fault) {
			e.T.Skipf("needs a driver with the fault %s", fault)
		}
	}
}

// Break injects a fault until mend is called or the test ends. NodesDown fails the named nodes, or else all.
func (e *Env) Break(fault Fault, c *Cluster, nodes ...string) (mend func()) {
	e.T.Helper()
	e.mustBeExclusive()
	e.Need(fault)
	if fault == NodesDown && len(nodes) == 0 {
		nodes = e.Nodes(c)
	}
	mend = e.untilEnd(func() { e.Must(suite.driver.Undo(e.Ctx, fault, c.Name, nodes)) })
	e.Must(suite.driver.Inject(e.Ctx, fault, c.Name, nodes))
	return mend
}

// Restart kills the hub or an agent, and starts it again.
func (e *Env) Restart(c *Cluster) {
	e.T.Helper()
	e.Break(Killed, c)()
}

// EditMember changes a Member's labels or spec until the test ends.
func (e *Env) EditMember(c *Cluster, change func(*atoll.Member)) {
	e.T.Helper()
	e.mustBeExclusive()
	before := e.GetMember(c)
	e.T.Cleanup(func() {
		Edit(e, e.Hub, before.DeepCopy(), func(m *atoll.Member) { m.Labels, m.Spec = before.Labels, before.Spec })
	})
	Edit(e, e.Hub, before.DeepCopy(), change)
}

// GetMember reads a cluster's Member.
func (e *Env) GetMember(c *Cluster) *atoll.Member {
	e.T.Helper()
	member := &atoll.Member{}
	e.Must(e.Hub.Get(e.Ctx, client.ObjectKey{Name: c.Name}, member))
	return member
}

// Nodes names a cluster's nodes.
func (e *Env) Nodes(c *Cluster) []string {
	e.T.Helper()
	var nodes corev1.NodeList
	e.Must(c.List(e.Ctx, &nodes))
	names := make([]string, len(nodes.Items))
	for i, node := range nodes.Items {
		names[i] = node.Name
	}
	return names
}

// WaitFleetWhole waits until the hub sees every member connected, with all its nodes Ready.
func (e *Env) WaitFleetWhole() {
	e.T.Helper()
	for _, m := range e.Members {
		e.Eventually(m.Name+" to be connected and Ready", func() error {
			conditions := e.GetMember(m).Status.Conditions
			if !meta.IsStatusConditionTrue(conditions, atoll.ConditionConnected) || !meta.IsStatusConditionTrue(conditions, atoll.ConditionNodesReady) {
				return fmt.Errorf("its conditions are %v", conditions)
			}
			return nil
		})
	}
}

func (e *Env) mustBeExclusive() {
	e.T.Helper()
	if !e.exclusive {
		e.T.Fatal("this would disturb other scenarios: start with harness.Exclusive")
	}
}

// untilEnd returns a function that runs undo once, at the end of the test at the latest.
func (e *Env) untilEnd(undo func()) func() {
	var once sync.Once
	do := func() { once.Do(undo) }
	e.T.Cleanup(do)
	return do
}
