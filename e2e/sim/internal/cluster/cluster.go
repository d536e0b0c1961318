// Package cluster models what Kubernetes does on a member besides storing objects: the scheduler, the kubelets, the
// node controller and the garbage collector.
package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/sched"
)

// Cluster is one member.
type Cluster struct {
	Name   string
	Server *apiserver.Server
	// Quota, unless it is negative, is the most pods that may exist.
	Quota int
	// OverQuotaAt is when the quota last refused a pod or a dry run.
	OverQuotaAt time.Time
	// Sandboxed taints every node, and has admission let each pod tolerate that. It must be set before there are nodes.
	Sandboxed bool
	// Rejecting has the kubelets reject the pods that they are given.
	Rejecting bool
	// Pulling has some pods start slowly.
	Pulling bool
	// LocalVolumes ties each volume to the node of its first pod.
	LocalVolumes bool
	// NodeLeases has the kubelets renew Leases. It must be set before there are nodes.
	NodeLeases bool

	clock *sched.Scheduler
	dice  dice.Dice
	// dead holds the nodes whose kubelets have stopped, and silent those whose kubelets are frozen without Kubernetes knowing.
	dead, silent map[string]bool
	// stuck holds the pods that never finish terminating, and ailing those that are not to be Ready for now.
	stuck, ailing map[types.UID]bool
	live          map[types.UID]client.Object
	// homes holds the node of each volume that is tied to one.
	homes      map[string]string
	serial     int
	scheduling bool
}

// New returns a member without nodes.
func New(name string, server *apiserver.Server, clock *sched.Scheduler, d dice.Dice) *Cluster {
	c := &Cluster{
		Name: name, Server: server, Quota: -1, clock: clock, dice: d,
		dead: map[string]bool{}, silent: map[string]bool{},
		stuck: map[types.UID]bool{}, ailing: map[types.UID]bool{}, live: map[types.UID]client.Object{}, homes: map[string]string{},
	}
	server.Admit = c.admit
	server.Observe(c.observe)
	return c
}

func (c *Cluster) admit(obj client.Object) error {
	switch pod, ok := obj.(*corev1.Pod); {
	case !ok:
	case c.Quota >= 0 && len(c.Pods()) >= c.Quota:
		c.OverQuotaAt = c.clock.Now()
		return apierrors.NewForbidden(corev1.Resource("pods"), obj.GetName(), errors.New("exceeded quota: pods"))
	case c.Sandboxed:
		sandbox(pod)
	}
	return nil
}

// Pods returns the stored pods.
func (c *Cluster) Pods() []*corev1.Pod { return apiserver.List[*corev1.Pod](c.Server) }

// Nodes returns the stored nodes.
func (c *Cluster) Nodes() []*corev1.Node { return apiserver.List[*corev1.Node](c.Server) }

func (c *Cluster) observe(change apiserver.Change) {
	c.collect(change)
	switch obj := change.New.(type) {
	case *corev1.Node:
		c.scheduleSoon()
	case *corev1.Pod:
		switch {
		case change.Removed || finished(obj) && obj.DeletionTimestamp == nil || obj.Spec.NodeName == "":
			c.scheduleSoon()
		case obj.DeletionTimestamp != nil && change.Old.GetDeletionTimestamp() == nil:
			c.syncAfter(c.dice.Delay(100*time.Millisecond, 45*time.Second), obj) // A kubelet can take longer than the grace period.
		}
	}
}

// collect deletes objects whose owner is gone.
func (c *Cluster) collect(change apiserver.Change) {
	obj := change.New
	if change.Removed {
		delete(c.live, obj.GetUID())
	} else {
		c.live[obj.GetUID()] = obj
	}
	_, isPod := obj.(*corev1.Pod)
	if (change.Removed && !isPod) || ((change.Old == nil || !isPod) && c.abandoned(obj)) {
		c.clock.After(c.dice.Delay(10*time.Millisecond, 2*time.Second), func() {
			var garbage []client.Object
			for _, obj := range c.live {
				if c.abandoned(obj) {
					garbage = append(garbage, obj)
				}
			}
			slices.SortFunc(garbage, func(a, b client.Object) int { return cmp.Compare(a.GetUID(), b.GetUID()) })
			for _, obj := range garbage {
				must(c.Server.Delete(obj))
			}
		})
	}
}

func (c *Cluster) abandoned(obj client.Object) bool {
	owners := obj.GetOwnerReferences()
	return len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return c.live[owner.UID] != nil })
}

// AddNode adds a Ready node.
func (c *Cluster) AddNode(cpus int) { c.addNode(cpus, corev1.ConditionTrue) }

func (c *Cluster) addNode(cpus int, ready corev1.ConditionStatus) (name string) {
	c.serial++
	name = fmt.Sprint("node-", c.serial)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if c.Sandboxed {
		node.Spec.Taints = []corev1.Taint{sandboxTaint}
	}
	_, err := c.Server.Create(node)
	must(err)
	c.setNode(name, ready, corev1.ResourceList{
		corev1.ResourceMemory: resource.MustParse("1Ti"),
		corev1.ResourceCPU:    *resource.NewQuantity(int64(cpus), resource.DecimalSI),
		corev1.ResourcePods:   *resource.NewQuantity(110, resource.DecimalSI),
	})
	c.keepRenewing(name)
	return name
}

func (c *Cluster) node(name string) *corev1.Node {
	return apiserver.Get[*corev1.Node](c.Server, "", name)
}

func (c *Cluster) setNode(name string, ready corev1.ConditionStatus, allocatable corev1.ResourceList) {
	_, err := c.Server.UpdateStatus(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
		Allocatable: allocatable,
		Conditions: []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: ready, LastTransitionTime: metav1.NewTime(c.clock.Now())},
		},
	}})
	must(err)
}

// NodeReady reports whether a node exists and is Ready.
func NodeReady(n *corev1.Node) bool {
	return n != nil && len(n.Status.Conditions) > 0 && n.Status.Conditions[0].Status == corev1.ConditionTrue
}

// FailNode stops a node's kubelet. The node is NotReady at once; its pods follow, and are evicted later if asked.
func (c *Cluster) FailNode(name string, evict bool) {
	n := c.node(name)
	if n == nil || c.dead[name] {
		return
	}
	c.dead[name] = true
	c.setNode(name, corev1.ConditionUnknown, n.Status.Allocatable)
	whileDead := func(delay time.Duration, do func(*corev1.Pod)) {
		c.clock.After(delay, func() {
			if c.dead[name] {
				c.eachPodOn(name, do)
			}
		})
	}
	whileDead(c.dice.Delay(10*time.Millisecond, 10*time.Second), func(pod *corev1.Pod) {
		c.setStatus(pod, func(s *corev1.PodStatus) { c.setCondition(s, corev1.PodReady, false, "") })
	})
	if evict {
		whileDead(c.dice.Delay(time.Second, time.Minute), func(pod *corev1.Pod) { must(c.Server.Delete(pod)) })
	}
}

// HealNode starts a node's kubelet again.
func (c *Cluster) HealNode(name string) {
	if n := c.node(name); n != nil && c.dead[name] {
		delete(c.dead, name)
		c.setNode(name, corev1.ConditionTrue, n.Status.Allocatable)
		c.catchUp(name)
	}
}

// DeleteNode removes a node, and its pods some time later.
func (c *Cluster) DeleteNode(n *corev1.Node) {
	c.dead[n.Name] = true
	must(c.Server.Delete(n))
	c.clock.After(c.dice.Delay(100*time.Millisecond, 40*time.Second), func() { c.eachPodOn(n.Name, c.RemovePod) })
}

// Cordon sets whether a node is unschedulable.
func (c *Cluster) Cordon(name string, cordoned bool) {
	c.editNode(name, func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
}

func (c *Cluster) editNode(name string, edit func(*corev1.Node)) {
	if n := c.node(name); n != nil {
		n = n.DeepCopy()
		edit(n)
		_, err := c.Server.Update(n)
		must(err)
	}
}

func (c *Cluster) eachPodOn(node string, do func(*corev1.Pod)) {
	for _, pod := range c.Pods() {
		if pod.Spec.NodeName == node {
			do(pod)
		}
	}
}

// must is for writes that cannot fail, since nothing runs between the read and the write.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
