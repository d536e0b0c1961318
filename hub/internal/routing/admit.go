package routing

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/lineage"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

// admit finds the members that a Claim may be routed to, and says why if it cannot be served.
func (r *router) admit(c *hubClaim) claimstatus.Why {
	spec := &c.Spec
	switch {
	case r.pool == nil:
		return why(atoll.ReasonPoolNotFound, "there is no Pool %s in namespace %s: the Claim binds once there is", spec.Pool, c.GetPoolNamespace())
	case r.pool.DeletionTimestamp != nil || r.pool.UID != c.pool:
		return why(atoll.ReasonPoolNotFound, "Pool %s is deleted", spec.Pool)
	case lineage.Restored(r.pool):
		return why(atoll.ReasonRestored, "%s", lineage.Advice)
	case c.DeletionTimestamp != nil:
		return why(atoll.ReasonPoolExhausted, "the Claim is being deleted, and takes no more replicas")
	}
	breach := r.breach(c.Claim)
	c.capped = breach.Reason != ""
	return cmp.Or(breach, r.findMembers(c))
}

// findMembers sets the members that a Claim may be routed to, and says why if they cannot serve it.
func (r *router) findMembers(c *hubClaim) claimstatus.Why {
	spec := &c.Spec
	selector := labels.Everything()
	if spec.MemberSelector != nil {
		var err error
		if selector, err = metav1.LabelSelectorAsSelector(spec.MemberSelector); err != nil {
			return why(atoll.ReasonNoEligibleMember, "spec.memberSelector is invalid: %v; create the Claim anew", err)
		}
	}

	var silent string
	sum, largest, pods := 0, 0, 1
	for _, s := range r.shares {
		if s.shard.Spec.Pool.UID != c.pool || s.member == nil || !selector.Matches(labels.Set(s.member.Labels)) {
			continue
		}
		sum, largest, pods = sum+int(s.shard.Spec.Limit), max(largest, int(s.shard.Spec.LimitFor(true))), podsPerReplica(&s.shard.Spec.Revision)
		if s.selectable() && s.health.Connected {
			c.eligible = append(c.eligible, s)
		} else if s.selectable() {
			silent = s.name()
		}
	}
	limit, replicas := min(sum, int(sizing.Max(schedule.Apply(&r.pool.Spec, r.pool.Status.ActiveSchedule)))), int(spec.GetReplicas())-len(c.Status.Completed)
	if spec.Together {
		limit = min(limit, largest)
	}
	switch {
	case r.pool.Status.ObservedGeneration == 0 && len(c.eligible) == 0:
		return why(atoll.ReasonStarting, "the Pool is being placed")
	case len(c.eligible) == 0 && silent != "":
		return unreachable(silent)
	case len(c.eligible) == 0:
		return why(atoll.ReasonNoEligibleMember, "no member that has a share of the Pool, and takes new Claims, matches spec.memberSelector: see the Pool's status.members")
	case replicas*pods > atoll.MaxClaimPods:
		return why(atoll.ReasonUnsatisfiable, "its replicas would have more than %d pods: split the Claim", atoll.MaxClaimPods)
	case replicas > limit:
		return why(atoll.ReasonUnsatisfiable, "the Pool can have at most %d replicas where this Claim may use them: ask for fewer, or raise the Pool's size", limit)
	default:
		return claimstatus.Why{}
	}
}

func podsPerReplica(r *work.Revision) (n int) {
	for i := range r.Roles {
		n += int(r.Roles[i].GetInstances() * (1 + r.Roles[i].Workers))
	}
	return n
}

func why(reason, format string, args ...any) claimstatus.Why {
	return claimstatus.Why{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
