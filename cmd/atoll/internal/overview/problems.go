package overview

import (
	"fmt"
	"path"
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

func memberProblems(members []*atoll.Member) (problems []Problem) {
	for _, member := range members {
		if m := MemberOf(member); m.Health != Healthy {
			problems = append(problems, Problem{Kind: "Member", Name: m.Name, Reason: m.Reason, Message: m.Message})
		}
		if c := meta.FindStatusCondition(member.Status.Conditions, atoll.ConditionUnique); c != nil {
			problems = append(problems, Problem{Kind: "Member", Name: member.Name, Reason: c.Reason, Message: c.Message})
		}
		if n := len(member.Status.Orphans); n > 0 {
			problems = append(problems, Problem{
				Kind: "Member", Name: member.Name, Reason: ReasonOrphans,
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
				problems = append(problems, Problem{Kind: "Pool", Namespace: pool.Namespace, Name: pool.Name, Reason: reason, Message: message})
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

// claimProblems names the oldest Claim of each Pool and reason, so that a thousand waiting Claims are one line.
func claimProblems(claims []Claim) (problems []Problem) {
	index := map[[3]string]int{}
	for _, c := range claims {
		if !c.Waits() {
			continue
		}
		key := [3]string{c.Namespace, path.Join(c.PoolNamespace, c.Pool), c.Reason}
		if i, seen := index[key]; seen {
			problems[i].Others++
			continue
		}
		index[key] = len(problems)
		problems = append(problems, Problem{Kind: "Claim", Namespace: c.Namespace, Name: c.Name, Reason: c.Reason, Message: c.Message})
	}
	return problems
}
