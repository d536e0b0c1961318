package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// States that the checks of busy replicas must reach.
const (
	BusyReturned = "a removed replica was busy before its pod was deleted"
	BusyBeatBind = "a pod was busy before a bind reached it"
)

// atWork reports whether a pod has taken a job and not ended it. The simulation's pods take none once they are labelled for a Claim.
func atWork(pod *corev1.Pod) bool {
	return pod.Labels[atoll.LabelBusy] != "" && pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning
}

// onJob follows a pod's own label.
func (c *Checker) onJob(r *replica, old, pod *corev1.Pod) error {
	if atWork(old) != atWork(pod) {
		c.rearranged, r.jobAt = c.now(), c.now()
	}
	if atWork(pod) && pod.Labels[atoll.LabelClaimUID] != "" {
		return Violated(OneHolder, "%v is busy, and its pod %s was labelled for a Claim", r.id, pod.Name)
	}
	return nil
}

// onOccupied checks a record that has come to be held by its own pod.
func (c *Checker) onOccupied(s *serial, was work.ReplicaState) error {
	r := s.replica
	if c.rearranged, s.occupied = c.now(), c.now(); r.jobAt.IsZero() {
		return Violated(ClaimedStay, "%v is recorded as busy, and never was", r.id)
	}
	if from := c.holders[s.holder]; from != nil && was == work.Held {
		r.takenFrom, from.robbed = from, c.now()
		c.Reached(BusyBeatBind)
	}
	if s.removed {
		c.Reached(BusyReturned)
	}
	if s.removed && len(s.record.Pods) > 1 {
		c.harm(r, c.pools[r.pool].spec.Recovery.GetTimeout()) // The other pods of its group may have been deleted.
	}
	if !s.record.Proven {
		r.served = true
		c.spend(r) // It counts as claimed, and so takes the place of one that is Ready.
	}
	s.holder, s.removed = "", false
	return nil
}

// checkInterruption checks that Atoll may delete a pod that is at work.
func (c *Checker) checkInterruption(m *cluster.Cluster, r *replica, pod *corev1.Pod) error {
	if s := c.serials[serialOf(pod)]; !atWork(pod) || r.jobLost || s.record.Busy() && c.superseded(s, pod) {
		return nil
	}
	return Violated(ClaimedStay, "%s: pod %s was deleted while it was busy", m.Name, pod.Name)
}

// checkBusy checks, at rest, that a replica is recorded as busy just while it is.
func (c *Checker) checkBusy(m *cluster.Cluster, g *group) error {
	s := c.serials[serialOf(g.pods[0])]
	if busy := slices.ContainsFunc(g.pods, atWork); busy != (s.state == work.Held && s.record.Busy()) {
		return Violated(StatusIsTrue, "%v is busy: %t, and its Ledger says otherwise", g.id, busy)
	} else if busy && g.pods[0].Annotations["karpenter.sh/do-not-disrupt"] != "true" && admits(m, g.id.namespace) {
		return Violated(NoLostWakeUp, "%v is busy, and autoscalers are not told to spare it", g.id)
	}
	return nil
}
