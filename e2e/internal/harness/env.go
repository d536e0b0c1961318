package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

// Env is one scenario's view of the fleet. Its methods end the test if they fail.
type Env struct {
	T *testing.T
	// Ctx outlasts the test, so that cleanups can use it.
	Ctx context.Context
	// Namespace is the scenario's own, on every cluster.
	Namespace string
	Hub       *Cluster
	// Members has member-1 first. There may be as few as two.
	Members []*Cluster

	exclusive bool
}

// Shared starts a scenario that stays within its namespace, and so runs beside others.
func Shared(t *testing.T) *Env {
	t.Helper()
	t.Parallel()
	return start(t, false)
}

// Exclusive starts a scenario that breaks or changes a member, a node or a process, or shortens memberGracePeriod.
// It runs alone, and ends when the fleet is whole again and its Pools are gone.
func Exclusive(t *testing.T) *Env {
	t.Helper()
	return start(t, true)
}

// BeforeInstall starts a scenario that installs Atoll itself, and makes and removes its own namespace.
func BeforeInstall(t *testing.T, namespace string) *Env {
	return &Env{T: t, Ctx: context.WithoutCancel(t.Context()), Hub: suite.hub, Members: suite.members, exclusive: true, Namespace: namespace}
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func start(t *testing.T, exclusive bool) *Env {
	t.Helper()
	name := notInNames.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	e := &Env{
		T: t, Ctx: context.WithoutCancel(t.Context()), Hub: suite.hub, Members: suite.members, exclusive: exclusive,
		Namespace: fmt.Sprintf("%.24s-%s", name, rand.String(5)),
	}
	for _, c := range e.Clusters() {
		e.Must(c.Create(e.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}))
	}
	t.Cleanup(e.finish)
	e.bindClusterSet()
	for _, m := range e.Members {
		e.Eventually("the default ServiceAccount on "+m.Name, func() error {
			return m.Get(e.Ctx, e.Key("default"), &corev1.ServiceAccount{})
		})
	}
	e.WaitFleetWhole()
	return e
}

// finish deletes the scenario's Claims and Pools, checks that they go, and clears its namespaces.
func (e *Env) finish() {
	defer func() {
		for _, c := range e.Clusters() {
			// Deleting a namespace costs a hundred calls, and a local fleet is thrown away in the end.
			if suite.local != nil && !e.T.Failed() {
				e.Must(c.DeleteAllOf(e.Ctx, &corev1.Pod{}, client.InNamespace(e.Namespace)))
				continue
			}
			e.Must(client.IgnoreNotFound(c.Delete(e.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}})))
		}
	}()
	if e.exclusive {
		e.WaitFleetWhole()
	}
	for _, c := range e.Clusters() {
		e.Must(c.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(e.Namespace)))
	}
	e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Pool{}, client.InNamespace(e.Namespace)))
	if e.T.Failed() {
		return
	}
	e.Eventually("the scenario's Pools to go", func() error {
		var pools atoll.PoolList
		if err := e.Hub.List(e.Ctx, &pools, client.InNamespace(e.Namespace)); err != nil {
			return err
		}
		return Equal(len(pools.Items), 0)
	})
}

// In returns the same scenario for a subtest.
func (e *Env) In(t *testing.T) *Env {
	sub := *e
	sub.T = t
	return &sub
}

// Clusters returns the hub's cluster and then the members.
func (e *Env) Clusters() []*Cluster { return append([]*Cluster{e.Hub}, e.Members...) }

// Member returns the member of a name.
func (e *Env) Member(name string) *Cluster {
	e.T.Helper()
	for _, m := range e.Members {
		if m.Name == name {
			return m
		}
	}
	e.T.Fatalf("the fleet has no member %q", name)
	return nil
}

// NeedMembers skips the scenario in a fleet with fewer members.
func (e *Env) NeedMembers(n int) {
	e.T.Helper()
	if len(e.Members) < n {
		e.T.Skipf("needs %d members", n)
	}
}

// Local returns the local fleet, and skips the scenario on any other. Call it also to rely on simulated nodes and pods.
func (e *Env) Local() *fleet.Fleet {
	e.T.Helper()
	if suite.local == nil {
		e.T.Skip("needs the local fleet")
	}
	return suite.local
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Atoll runs the atoll command as a cluster's administrator, and returns its standard output.
func (e *Env) Atoll(c *Cluster, args ...string) (string, error) {
	path, err := fleettest.Atoll()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(e.Ctx, Patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, append(args[:len(args):len(args)], "--kubeconfig", c.Kubeconfig)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("atoll %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}
