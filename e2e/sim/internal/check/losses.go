package check

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// checkTaking checks that a Ledger has a cause to take a replica from its holder.
func (c *Checker) checkTaking(r *replica, record *work.Replica) error {
	holder := c.holders[record.Holder.UID]
	switch {
	case record.Busy():
		if r.jobLost = c.fatal(r) || c.believed(c.members[r.id.member].forced); !r.jobLost {
			return Violated(ClaimedStay, "%v was ended while it was busy, though nothing had harmed it: %s", r.id, record.Cause)
		}
		return nil
	case blamesDeadlock(record.Cause):
		if !c.mayYield(holder) {
			return Violated(ClaimedStay, "%v was taken from %v to end a deadlock, though it is whole or no earlier Claim is short", r.id, holder)
		}
	case record.State == work.Evicting:
		if err := c.checkEviction(r, holder, record.Reservation); err != nil {
			return err
		}
	case !c.fatal(r) && !c.believed(c.members[r.id.member].forced):
		return Violated(ClaimedStay, "%v was taken from %v, though nothing had harmed it: %s", r.id, holder, record.Cause)
	}
	r.takenFrom, holder.robbed = holder, c.now()
	return nil
}

// checkEviction checks that a replica is evicted for a Claim of its Pool that is short, may preempt and ranks higher.
func (c *Checker) checkEviction(r *replica, victim *claim, reservation *work.Reservation) error {
	if reservation == nil || c.holders[reservation.For] == nil {
		return Violated(ClaimedStay, "%v was evicted from %v for no Claim", r.id, victim)
	}
	switch by := c.holders[reservation.For]; {
	case by.pool() != victim.pool() || by.Spec.PreemptionPolicy != atoll.PreemptLowerPriority || by.Spec.Priority <= victim.Spec.Priority:
		return Violated(ClaimedStay, "%v was evicted from %v for %v, which may not preempt it", r.id, victim, by)
	case !c.believed(by.short) && !c.unheard(by.robbed):
		return Violated(ClaimedStay, "%v was evicted from %v for %v, which lacks nothing", r.id, victim, by)
	}
	return nil
}

// checkRemoval checks that Atoll may delete a pod. A holder loses nothing with a pod that it is not shown, if the
// replica is harmed, the pod was replaced before the bind, or a resized group never had it in its record.
func (c *Checker) checkRemoval(m *cluster.Cluster, pod *corev1.Pod) error {
	r := c.replicas[idOf(m, pod)]
	if err := c.checkInterruption(m, r, pod); err != nil {
		return err
	}
	s := c.serials[serialOf(pod)]
	unrecorded := s.record.Fresh > 0 && c.superseded(s, pod) && !slices.Contains(s.recorded, pod.UID)
	if !r.shown || slices.Contains(r.retired, pod.Name) || c.mayLose(r.user, r) || (c.believed(r.harm) || r.replacedWhileIdle(pod) || unrecorded) && !r.user.showsPod(pod.Name) {
		return nil
	}
	return Violated(ClaimedStay, "%s: pod %s was deleted while %v showed it and nothing had harmed it", m.Name, pod.Name, r.user)
}

func (cl *claim) showsPod(name string) bool {
	return slices.ContainsFunc(cl.Status.Replicas, func(r atoll.BoundReplica) bool {
		return slices.ContainsFunc(r.Pods, func(pod atoll.BoundPod) bool { return pod.Name == name })
	})
}

// mayLose reports whether there is a cause, besides a silent member, for a Claim to lose a replica.
func (c *Checker) mayLose(cl *claim, r *replica) bool { return r.takenFrom == cl || c.fatal(r) }

// checkLosses checks that each replica or address that a Claim's next status lacks was released, or lost for a cause.
func (c *Checker) checkLosses(cl *claim, next *atoll.Claim) error {
	before, after := &cl.Status, &next.Status
	var missing, excused int32
	loss := after.LastLoss
	yielded := loss != nil && loss.Reason == atoll.ReasonPreempted && blamesDeadlock(loss.Message) && c.mayYield(cl)
	for _, r := range before.Replicas {
		i := slices.IndexFunc(after.Replicas, func(kept atoll.BoundReplica) bool { return kept.Name == r.Name })
		if slices.Contains(after.Completed, r.Name) || i >= 0 && !slices.ContainsFunc(r.Pods, func(pod atoll.BoundPod) bool {
			return !slices.Contains(after.Replicas[i].Pods, pod) && !slices.Contains(c.replicas[cl.id(r)].retired, pod.Name)
		}) {
			continue
		}
		missing++
		if yielded || c.mayLose(cl, c.replicas[cl.id(r)]) || cl.member == "" && c.mayGiveUp(r.Member, c.pools[cl.pool()]) {
			excused++
		}
	}
	lost := after.LostReplicas - before.LostReplicas
	if lost > excused {
		return Violated(ClaimedStay, "%v lost a replica that nothing had harmed: %s", cl, after.LastLoss.Message)
	}
	if after.Phase.Final() {
		return nil
	}
	if cl.mayRelease -= missing - lost; cl.mayRelease < 0 {
		return Violated(ClaimedStay, "%v stopped showing a replica or an address, without a loss or a release", cl)
	}
	return nil
}
