package check

import (
	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

func idOf(m *cluster.Cluster, pod *corev1.Pod) replicaID {
	return replicaID{m.Name, pod.Namespace, pod.Labels[atoll.LabelReplica]}
}

func (c *Checker) onPod(m *cluster.Cluster, pod *corev1.Pod, change apiserver.Change, byAtoll bool) error {
	r := entry(c.replicas, idOf(m, pod))
	old, _ := change.Old.(*corev1.Pod)
	switch {
	case old == nil:
		r.pool = poolID{pod.Namespace, pod.Labels[atoll.LabelPool]}
		if !admits(m, pod.Namespace) {
			return Violated(LeastPrivilege, "%s: pod %s was created in a namespace that is not admitted", m.Name, pod.Name)
		}
	case old.DeletionTimestamp != nil:
	case change.Removed || pod.DeletionTimestamp != nil:
		if !byAtoll {
			c.harm(r)
			return nil
		}
		if err := c.checkRemoval(m, old); err != nil {
			return err
		}
		return c.checkFloor(r.pool, old)
	case m.Serving(old) && !m.Serving(pod), pod.Status.Phase == corev1.PodFailed, pod.Status.Phase == corev1.PodSucceeded,
		len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].RestartCount > 0 && !byAtoll:
		c.harm(r)
	}
	return nil
}

func admits(m *cluster.Cluster, namespace string) bool {
	ns := apiserver.Get[*corev1.Namespace](m.Server, "", namespace)
	return ns != nil && ns.Labels[atoll.LabelAdmit] == "true"
}

func (c *Checker) onNode(m *cluster.Cluster, node *corev1.Node, removed bool) {
	if !removed && (cluster.NodeReady(node) || len(node.Status.Conditions) == 0) {
		return
	}
	c.Disturb()
	for _, pod := range m.Pods() {
		if pod.Spec.NodeName == node.Name {
			c.harm(c.replicas[idOf(m, pod)])
		}
	}
}

func (c *Checker) harm(r *replica) {
	p := entry(c.pools, r.pool)
	r.hurt, p.hurt, p.steady = true, true, nil
}

// checkRemoval checks that Atoll may delete a pod.
func (c *Checker) checkRemoval(m *cluster.Cluster, pod *corev1.Pod) error {
	id := idOf(m, pod)
	r := c.replicas[id]
	if !r.shown || r.user.mayRelease > 0 || r.user.expired(c.now()) || c.mayLose(r.user, id) {
		return nil
	}
	return Violated(ClaimedStay, "%s: pod %s was deleted while %v showed it and nothing had harmed it", m.Name, pod.Name, r.user)
}
