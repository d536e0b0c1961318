package cluster

import (
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// RenewEvery is the longest that a working kubelet leaves its Lease unchanged.
const RenewEvery = 10 * time.Second

// keepRenewing renews a node's Lease for as long as the node exists.
func (c *Cluster) keepRenewing(name string) {
	if c.NodeLeases && c.node(name) != nil {
		c.renew(name)
		c.clock.After(c.dice.Delay(RenewEvery-time.Second, RenewEvery), func() { c.keepRenewing(name) })
	}
}

// renew renews a node's Lease if its kubelet works. The Lease goes with the node.
func (c *Cluster) renew(name string) {
	node := c.node(name)
	if !c.NodeLeases || node == nil || c.stopped(name) {
		return
	}
	lease, write := apiserver.Get[*coordinationv1.Lease](c.Server, corev1.NamespaceNodeLease, name).DeepCopy(), c.Server.Update
	if lease == nil {
		owners := []metav1.OwnerReference{{Kind: "Node", Name: name, UID: node.UID}}
		lease, write = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: name, OwnerReferences: owners}}, c.Server.Create
	}
	lease.Spec.RenewTime = &metav1.MicroTime{Time: c.clock.Now()}
	_, err := write(lease)
	must(err)
}

// stopped reports whether a node's kubelet does nothing.
func (c *Cluster) stopped(node string) bool { return c.dead[node] || c.silent[node] }

// SilenceNode freezes a node's kubelet. The node and its pods stay as Ready as they are.
func (c *Cluster) SilenceNode(name string) { c.silent[name] = true }

// ResumeNode undoes SilenceNode.
func (c *Cluster) ResumeNode(name string) {
	if c.silent[name] {
		delete(c.silent, name)
		c.catchUp(name)
	}
}

// catchUp has a kubelet that was stopped see to its Lease and its pods.
func (c *Cluster) catchUp(name string) {
	c.renew(name)
	c.eachPodOn(name, func(pod *corev1.Pod) { c.syncAfter(c.dice.Delay(10*time.Millisecond, 2*time.Second), pod) })
}
