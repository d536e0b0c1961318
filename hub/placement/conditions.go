package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/lineage"
	"github.com/atoll-dev/atoll/pkg/names"
)

// NoSurgeAdvice is what to say of a Plan with NoSurge.
const NoSurgeAdvice = "no member has room for a surge, and rollout.maxUnavailable comes to 0: set it to 1, so that a replica makes room for its replacement"

// finding is a condition without its type.
type finding struct {
	holds           bool
	reason, message string
}

// setConditions derives Ready from the other conditions, and Reconciling and Stalled, for kstatus, from all three.
func (p *planner) setConditions() {
	invalid, placed, progressing := p.invalid(), p.placed(), p.progressing()
	s := &p.Status
	ready := finding{true, atoll.ReasonReplicasReady, ""}
	switch {
	case p.Pool.DeletionTimestamp != nil:
		ready = finding{false, atoll.ReasonDeleting, fmt.Sprintf("the Pool goes once the Claims on its %d claimed replicas have ended", s.ClaimedReplicas)}
	case invalid.holds:
		ready = finding{false, invalid.reason, invalid.message}
	case s.ReadyReplicas >= s.DesiredReplicas:
	case placed.holds && p.refilling():
		ready.message = "its buffer is being refilled, and no Claim waits"
	case !placed.holds:
		ready = placed
	default:
		ready = finding{false, atoll.ReasonStarting, fmt.Sprintf("%d of %d replicas are Ready", s.ReadyReplicas, s.DesiredReplicas)}
		if c := p.first(func(c *candidate) bool { return c.target > 0 && (!c.Health.Connected || c.seen.Obstacle != nil) }); c != nil {
			ready.reason, ready.message = c.reason, ready.message+"; "+c.Name+": "+c.message
		}
	}
	reconciling := finding{!invalid.holds && !ready.holds, ready.reason, ready.message}
	// A Pool with a buffer scales for as long as it is used, and is what its spec asks for all the while.
	routine := p.spec.Buffer != nil && progressing.reason == atoll.ReasonScaling
	if !invalid.holds && ready.holds && !routine && (progressing.holds || progressing.reason == atoll.ReasonRolloutStalled) {
		reconciling = finding{true, progressing.reason, progressing.message}
	}

	s.Conditions = slices.Clone(p.Pool.Status.Conditions)
	p.set(atoll.ConditionReady, ready)
	p.set(atoll.ConditionPlaced, placed)
	p.set(atoll.ConditionProgressing, progressing)
	p.setWhileTrue(atoll.ConditionReconciling, reconciling)
	p.setWhileTrue(atoll.ConditionStalled, invalid)
	if undelivered := p.undelivered(); undelivered.reason != "" {
		p.set(atoll.ConditionDelivered, undelivered)
	} else {
		meta.RemoveStatusCondition(&s.Conditions, atoll.ConditionDelivered)
	}
}

// undelivered gives each different account of the members that lack a dependency, with the first member that makes it.
func (p *planner) undelivered() (f finding) {
	const maxAccounts = 4
	var messages, accounts []string
	for i := range p.members {
		c := &p.members[i]
		if fault := c.seen.Undelivered; fault != nil && c.Health.Connected && len(messages) < maxAccounts && !slices.Contains(messages, fault.Message) {
			f.reason, messages, accounts = cmp.Or(f.reason, fault.Reason), append(messages, fault.Message), append(accounts, c.Name+": "+fault.Message)
		}
	}
	f.message = strings.Join(accounts, "; ")
	return f
}

// refilling reports whether all that a Pool lacks is part of its buffer, which use has drawn on. One that is filling for the
// first time, or for a new spec, is not.
func (p *planner) refilling() bool {
	s, before := &p.Status, meta.FindStatusCondition(p.Pool.Status.Conditions, atoll.ConditionReady)
	wasReady := before != nil && before.Status == metav1.ConditionTrue && before.ObservedGeneration == p.Pool.Generation
	troubled := p.first(func(c *candidate) bool {
		return c.target > 0 && (!c.Health.Connected || c.seen.Obstacle != nil || c.seen.Stranded+c.seen.Overdue > 0 || c.seen.Ready < c.seen.Claimed+c.seen.Available)
	})
	return p.spec.Buffer != nil && s.WaitingReplicas == 0 && troubled == nil && s.ReadyReplicas > 0 &&
		(wasReady || s.ClaimedReplicas > 0 && s.ReadyReplicas >= p.spec.GetReplicas())
}

func (p *planner) set(conditionType string, f finding) {
	status := metav1.ConditionFalse
	if f.holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&p.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: f.reason, Message: names.Clip(f.message, 2*work.MaxMessageLength),
		ObservedGeneration: p.Pool.Generation, LastTransitionTime: metav1.NewTime(p.Now),
	})
}

func (p *planner) setWhileTrue(conditionType string, f finding) {
	if f.holds {
		p.set(conditionType, f)
	} else {
		meta.RemoveStatusCondition(&p.Status.Conditions, conditionType)
	}
}

func (p *planner) first(test func(*candidate) bool) *candidate {
	for i := range p.members {
		if test(&p.members[i]) {
			return &p.members[i]
		}
	}
	return nil
}

func (p *planner) invalid() finding {
	switch {
	case lineage.Restored(p.Pool):
		return finding{true, atoll.ReasonRestored, lineage.Advice}
	case p.templateErr != nil:
		return finding{true, atoll.ReasonInvalidTemplate, p.templateErr.Error()}
	case p.Compiled.RulesErr != nil:
		return finding{true, atoll.ReasonInvalidPlacement, p.Compiled.RulesErr.Error() + "; replicas stay on their members until it is corrected"}
	case p.Compiled.SchedulesErr != nil:
		return finding{true, atoll.ReasonInvalidSchedule, p.Compiled.SchedulesErr.Error() + "; that schedule does not apply until it is corrected"}
	default:
		return finding{}
	}
}

func (p *planner) placed() finding {
	unplaced := p.Status.UnplacedReplicas
	if unplaced == 0 {
		return finding{true, atoll.ReasonAllPlaced, ""}
	}
	nowhere := fmt.Sprintf("%d replicas have nowhere to go", unplaced)
	blocked := p.first(func(c *candidate) bool {
		return c.stance == open && c.seen.Obstacle != nil && c.reason == c.seen.Obstacle.Reason && c.reason != atoll.ReasonNodesNotReady
	})
	full := p.first(func(c *candidate) bool { return c.stance == open && c.reason != atoll.ReasonNodesNotReady })
	other := p.first(func(c *candidate) bool { return c.reason != "" })
	switch {
	case blocked != nil:
		return finding{false, blocked.reason, nowhere + "; " + blocked.Name + ": " + blocked.message}
	case full != nil:
		return finding{false, atoll.ReasonNoRoom, nowhere + ": add nodes or members, or loosen the template's requests or the preferences; status.members says why each has no more"}
	case other != nil:
		return finding{false, atoll.ReasonNoEligibleMember, nowhere + "; " + other.Name + ": " + other.message}
	case p.barred != "":
		return finding{false, atoll.ReasonNoEligibleMember, nowhere + "; " + p.barred}
	default:
		return finding{false, atoll.ReasonNoEligibleMember, nowhere + ": no Member matches spec.placement and admits this namespace"}
	}
}

func (p *planner) progressing() finding {
	s := &p.Status
	updating := func(c *candidate) bool { return c.Health.Connected && c.order.Budget != noOrder.Budget }
	outdated := p.first(func(c *candidate) bool {
		return c.Health.Connected && c.stance != leaving && (c.seen.Outdated > 0 || !c.current() && c.seen.Replicas > c.seen.Claimed)
	})
	stalled := p.first(func(c *candidate) bool { return updating(c) && c.seen.Obstacle != nil })
	starting := p.first(func(c *candidate) bool { return updating(c) && c.seen.Updated > c.seen.UpdatedReady })
	growing := p.first(func(c *candidate) bool { return c.Health.Connected && c.seen.Growing > 0 })
	removing := p.first((*candidate).removing)
	switch {
	case outdated != nil && p.spec.Rollout.Paused:
		return finding{false, atoll.ReasonRolloutPaused, "spec.rollout.paused is set"}
	case stalled != nil && p.NoSurge && stalled.reason == atoll.ReasonUnschedulable:
		return finding{false, atoll.ReasonRolloutStalled, "the rollout is stalled: " + NoSurgeAdvice + "; " + stalled.Name + ": " + stalled.seen.Obstacle.Message}
	case stalled != nil && stalled.reason == atoll.ReasonQuotaExceeded && stalled.order.Budget.Unavailable == 0:
		return finding{false, atoll.ReasonRolloutStalled, "the rollout is stalled; " + stalled.Name + ": " + stalled.seen.Obstacle.Message + ", or set rollout.maxSurge to 0 and maxUnavailable to 1"}
	case stalled != nil:
		return finding{false, atoll.ReasonRolloutStalled, "the rollout is stalled; " + stalled.Name + ": " + stalled.seen.Obstacle.Message}
	case starting != nil && starting.seen.Overdue > 0:
		return finding{false, atoll.ReasonRolloutStalled, fmt.Sprintf(
			"the rollout is stalled: updated replicas on %s are not becoming Ready; look at their pods, or apply the old template again", starting.Name)}
	case starting != nil:
		return finding{true, atoll.ReasonRollingOut, "waiting for updated replicas on " + starting.Name + " to be Ready"}
	case outdated != nil || p.first(updating) != nil:
		return finding{true, atoll.ReasonRollingOut, "idle replicas are being replaced"}
	case growing != nil:
		return finding{true, atoll.ReasonScaling, "added instances on " + growing.Name + " are not Ready yet: if that lasts, look at their pods, which need room there"}
	case s.ReadyReplicas < s.DesiredReplicas-s.UnplacedReplicas || p.first(func(c *candidate) bool {
		return c.Health.Connected && (int32(c.seen.Replicas) != c.replicas && c.seen.Obstacle == nil || c.replicas > c.target && s.UnplacedReplicas == 0)
	}) != nil:
		return finding{true, atoll.ReasonScaling, "replicas are being added, removed or moved"}
	case removing != nil:
		return finding{true, atoll.ReasonScaling, "the pods of removed replicas on " + removing.Name + " are not deleted yet: if that lasts, read the DeleteFailed Events there"}
	default:
		return finding{false, atoll.ReasonSettled, ""}
	}
}
