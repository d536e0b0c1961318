package overview

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

// obstacles are the reasons that say a member tried to run a Pool and could not. Only the Pool's status shows them.
var obstacles = []string{
	atoll.ReasonUnschedulable, atoll.ReasonNamespaceNotAdmitted, atoll.ReasonQuotaExceeded, atoll.ReasonPodRefused,
	atoll.ReasonImagePullFailed, atoll.ReasonMissingDependency, atoll.ReasonLedgerUnavailable, atoll.ReasonNotScheduled, atoll.ReasonStartFailed,
}

// memberProblems takes the Members, and the same ones condensed.
func memberProblems(members []*atoll.Member, condensed []Member) (problems []Problem) {
	for i, member := range members {
		if m := &condensed[i]; m.Health != Healthy {
			message := m.Message
			if losses := Losses(m.Replicas.Lost, m.Replicas.LostClaimed, m.LosingPools); losses != "" {
				message += " (" + losses + ")"
			}
			problems = append(problems, Problem{Kind: KindMember, Name: m.Name, Reason: m.Reason, Message: message})
		}
		if m := &condensed[i]; m.SuspectedNodes > 0 && m.Health != Silent {
			problems = append(problems, Problem{
				Kind: KindMember, Name: m.Name, Reason: ReasonNodesSuspected,
				Message: "it has " + term.Count(m.SuspectedNodes, "suspected node") + ", Ready but no longer renewing a Lease; check the kubelet and the network",
			})
		}
		if c := meta.FindStatusCondition(member.Status.Conditions, atoll.ConditionUnique); c != nil {
			problems = append(problems, Problem{Kind: KindMember, Name: member.Name, Reason: c.Reason, Message: c.Message})
		}
		if n := len(member.Status.Orphans); n > 0 {
			problems = append(problems, Problem{
				Kind: KindMember, Name: member.Name, Reason: ReasonOrphans,
				Message: "it runs " + term.Count(n, "share") + " that this hub does not know; see atoll orphans list",
			})
		}
	}
	return problems
}

func poolProblems(pools []*atoll.Pool) (problems []Problem) {
	for _, pool := range pools {
		first := len(problems)
		add := func(reason, message string) {
			if !slices.ContainsFunc(problems[first:], func(p Problem) bool { return p.Reason == reason }) {
				problems = append(problems, Problem{Kind: KindPool, Namespace: pool.Namespace, Name: pool.Name, Reason: reason, Message: message})
			}
		}
		conditions := pool.Status.Conditions
		if c := condition(conditions, atoll.ConditionReady); c.Status != metav1.ConditionTrue {
			add(c.Reason, c.Message)
		}
		if c := meta.FindStatusCondition(conditions, atoll.ConditionPlaced); c != nil && c.Status == metav1.ConditionFalse {
			add(c.Reason, c.Message)
		}
		if c := meta.FindStatusCondition(conditions, atoll.ConditionDelivered); c != nil {
			add(c.Reason, c.Message)
		}
		if c := condition(conditions, atoll.ConditionProgressing); c.Reason == atoll.ReasonRolloutStalled {
			add(c.Reason, c.Message)
		}
		for _, reason := range obstacles {
			var names []string
			var message string
			for _, m := range pool.Status.Members {
				if m.Reason == reason {
					if names = append(names, m.Name); len(names) == 1 {
						message = m.Message
					}
				}
			}
			if len(names) > 0 {
				add(reason, fmt.Sprintf("on %s: %s", term.Some(names), message))
			}
		}
	}
	return problems
}

func elsewhereProblems(pools []Pool) (problems []Problem) {
	for i := range pools {
		if p := &pools[i]; p.WaitingElsewhere > 0 {
			problems = append(problems, Problem{
				Kind: KindPool, Namespace: p.Namespace, Name: p.Name, Reason: ReasonWaitingElsewhere,
				Message: "Claims that were made on a member itself, or in a namespace that is not shown, wait for " +
					term.Count(p.WaitingElsewhere, "replica") + "; run atoll status on the members to list them",
			})
		}
	}
	return problems
}

// Problem says why the Claim waits, or else why its pods lack its data. It is nil for a Claim with neither problem.
func (c *Claim) Problem() *Problem {
	switch {
	case c.Waits():
		return &Problem{Kind: KindClaim, Namespace: c.Namespace, Name: c.Name, Reason: c.Reason, Message: c.Message}
	case c.Undelivered != nil:
		return &Problem{Kind: KindClaim, Namespace: c.Namespace, Name: c.Name, Reason: c.Undelivered.Reason, Message: c.Undelivered.Message}
	}
	return nil
}

// claimProblems names the oldest Claim of each Pool and reason, so that a thousand waiting Claims are one line.
func claimProblems(claims []Claim) (problems []Problem) {
	index := map[[4]string]int{}
	for i := range claims {
		c := &claims[i]
		problem := c.Problem()
		if problem == nil {
			continue
		}
		key := [4]string{c.Namespace, c.PoolNamespace, c.Pool, problem.Reason}
		if first, seen := index[key]; seen {
			problems[first].Others++
			continue
		}
		index[key], problems = len(problems), append(problems, *problem)
	}
	return problems
}
