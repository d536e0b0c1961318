package routing

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

// read works out what a route holds. Only an answer to the recorded epoch is believed; until it comes, what is shown stays.
func (c *hubClaim) read(rt *route) {
	var status work.ClaimRouteStatus
	if o := rt.object; o != nil {
		status = o.Status
		rt.answered = o.Spec.Epoch == rt.Epoch && status.ObservedGeneration == o.Generation
	}

	offered := c.Status.Replicas
	if rt.answered {
		offered, rt.Seen = status.Replicas, rt.object.ResourceVersion
	}
	completed := c.counted(rt, status.Completed, offered)
	rt.completed, c.Completed = len(completed), append(c.Completed, completed...)
	if rt.answered && len(offered)+rt.completed > int(rt.Replicas) {
		offered = c.shownFirst(offered) // A member that cannot use its Ledger has yet to release the rest.
	}
	pods := 0
	for _, r := range offered {
		if rt.answered {
			r.Member = rt.Member // A member speaks only for itself.
		}
		if r.Member != rt.Member || slices.Contains(completed, r.Name) {
			continue
		}
		if pods += len(r.Pods); len(rt.granted)+rt.completed < int(rt.Replicas) && pods <= atoll.MaxClaimPods {
			rt.granted = append(rt.granted, r)
		}
	}
	rt.ask, rt.preempt, rt.pause = int(rt.Replicas)-rt.completed-len(rt.granted), rt.Preempt, rt.Paused && !rt.answered

	c.Refusal, c.Undelivered = cmp.Or(c.Refusal, status.Refusal), cmp.Or(c.Undelivered, status.Undelivered)
	if c.Retired = append(c.Retired, status.Retired...); len(rt.granted) > 0 {
		c.Warn(status.Disruption)
	}
	if len(status.Unavailable) > 0 {
		c.Trouble = cmp.Or(c.Trouble, claimstatus.Unavailable(status.Unavailable[0], status.Cause))
	}
	if len(rt.granted) > 0 && rt.share != nil && !rt.share.health.Connected {
		c.Trouble = unreachable(rt.Member)
	}
	if loss := status.LastLoss; loss != nil && c.Loss == nil && c.lostOn(rt) {
		c.Loss = loss
	}
}

// counted returns the completed replicas that count towards a route. A route may have been lowered past one that the
// Claim does not show, before the hub heard that it had completed. Such a one takes the place of none that the Claim has.
func (c *hubClaim) counted(rt *route, completed []string, offered []atoll.BoundReplica) (counted []string) {
	if len(completed) == 0 {
		return nil
	}
	known, there := sets.New(c.Status.Completed...), sets.New(completed...)
	for _, r := range c.shownOn(rt) {
		known.Insert(r.Name)
	}
	for _, r := range offered {
		there.Insert(r.Name)
	}
	room := int(rt.Replicas) - known.Intersection(there).Len()
	for _, name := range completed {
		if known.Has(name) {
			counted = append(counted, name)
		} else if room > 0 {
			counted, room = append(counted, name), room-1
		}
	}
	return counted[:min(len(counted), int(rt.Replicas))]
}

func (c *hubClaim) shownOn(rt *route) []atoll.BoundReplica {
	return slices.DeleteFunc(slices.Clone(c.Status.Replicas), func(r atoll.BoundReplica) bool { return r.Member != rt.Member })
}

// shownFirst returns the replicas with those that the Claim shows before the others.
func (c *hubClaim) shownFirst(replicas []atoll.BoundReplica) []atoll.BoundReplica {
	shown := sets.New[string]()
	for _, r := range c.Status.Replicas {
		shown.Insert(r.Name)
	}
	return slices.SortedStableFunc(slices.Values(replicas), func(a, b atoll.BoundReplica) int { return prefer(shown.Has(a.Name), shown.Has(b.Name)) })
}

// lostOn reports whether a route lacks a replica or an address that the Claim shows.
func (c *hubClaim) lostOn(rt *route) bool {
	lost, _ := claimstatus.Losses(c.shownOn(rt), claimstatus.Holding{Replicas: rt.granted, Completed: c.Completed, Released: c.Released, Retired: c.Retired})
	return lost > 0
}

func unreachable(member string) claimstatus.Why {
	return claimstatus.Why{Reason: atoll.ReasonMemberUnreachable, Message: fmt.Sprintf("member %s does not answer; pods there may still be running", member)}
}

// loss returns why a route is to be given up, or nil. A silent member's replicas are given up after claimGracePeriod, but
// not with nowhere else to go, unless the Claim would rather fail.
func (c *hubClaim) loss(rt *route) *atoll.Loss {
	switch {
	case rt.share == nil, rt.object != nil && rt.object.Spec.Shard != rt.share.shard.UID:
		return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("the Pool no longer has a share on %s", rt.Member))
	case rt.object == nil && rt.Seen != "":
		return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("its ClaimRoute to %s was deleted", rt.Member))
	case rt.share.health.ClaimsLost(&rt.share.shard.Spec.Failover) && (len(c.eligible) > 0 || c.Spec.OnLoss == atoll.OnLossFail):
		return claimstatus.NewLoss(atoll.ReasonMemberUnreachable,
			fmt.Sprintf("member %s was silent past claimGracePeriod, so its replicas were given up; their pods run on until it returns", rt.Member))
	case c.Spec.OnLoss == atoll.OnLossFail && rt.answered && rt.object.Status.LastLoss != nil && len(c.Status.Replicas) == 0:
		return rt.object.Status.LastLoss // The member binds no more to it, though the Claim never showed what it lost.
	default:
		return nil
	}
}
