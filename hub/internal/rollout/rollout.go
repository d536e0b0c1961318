// Package rollout decides which members take a new revision, and divides the fleet's allowance among them.
//
// A member keeps its budget until its idle replicas are all updated and Ready, so a revision that never becomes Ready
// stalls within the allowance. Replicas that are not Ready for any other cause count against it too. A silent member
// gets no budget and holds up nobody.
package rollout

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/divide"
)

// Member is one member's part in a rollout.
type Member struct {
	Name      string
	Reporting bool
	// Current is set if it has been given the wanted revision, and Observed if its counts are under its last order.
	Current, Observed bool
	Budget            work.Budget
	// Idle is how many idle replicas it should have, and Unready how many of those it does not have Ready.
	Idle, Unready int32
	// Outdated counts the idle replicas that are not of the revision that it has been given.
	Outdated int32
}

// Step is what a member is to do.
type Step struct {
	// Update gives it the wanted revision.
	Update bool
	Budget work.Budget
}

func (m *Member) underWay() bool {
	return m.Budget != work.Budget{} && (!m.Current || !m.Observed || m.Outdated > 0 || m.Unready > 0)
}

// Plan returns a Step for each member.
func Plan(rules *atoll.Rollout, seed string, members []Member) []Step {
	steps := make([]Step, len(members))
	if rules.Paused {
		return steps
	}
	var active, waiting []int
	var idle, unready int32
	for i := range members {
		m := &members[i]
		if !m.Reporting {
			continue
		}
		idle, unready = idle+m.Idle, unready+m.Unready
		switch {
		case m.Idle == 0:
			steps[i].Update = true
		case m.underWay():
			active = append(active, i)
		case !m.Current || m.Outdated > 0:
			waiting = append(waiting, i)
		}
	}
	if len(active)+len(waiting) == 0 {
		return steps
	}
	// Members that have begun go before those that have not.
	slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(begun(&members[b]), begun(&members[a])) })
	admitted := slices.Concat(active, waiting)
	if rules.MaxMembers != nil {
		admitted = admitted[:min(len(admitted), int(*rules.MaxMembers))]
	}

	total := allowance(rules, idle)
	for _, i := range admitted {
		unready -= members[i].Unready
	}
	unavailable := share(total.Unavailable-unready, seed, members, admitted, func(m *Member) (int32, int32) { return m.Unready, m.Budget.Unavailable })
	surge := share(total.Surge, seed, members, admitted, func(m *Member) (int32, int32) { return 0, m.Budget.Surge })
	for n, i := range admitted {
		// A member may have more unready replicas than a rollout is allowed. It must not stay that low once they are Ready.
		budget := work.Budget{Unavailable: min(unavailable[n], total.Unavailable), Surge: surge[n]}
		steps[i] = Step{Update: budget != work.Budget{}, Budget: budget}
	}
	return steps
}

func begun(m *Member) int {
	if m.Current {
		return 1
	}
	return 0
}

// allowance works out the fleet's budget. If both parts round to nothing, one replica may be unavailable.
func allowance(rules *atoll.Rollout, idle int32) work.Budget {
	scale := func(value intstr.IntOrString, roundUp bool) int32 {
		n, _ := intstr.GetScaledValueFromIntOrPercent(&value, int(idle), roundUp) // The CRD admits only what scales.
		return int32(n)
	}
	b := work.Budget{Unavailable: scale(rules.GetMaxUnavailable(), false), Surge: scale(rules.GetMaxSurge(), true)}
	if b == (work.Budget{}) {
		b.Unavailable = 1
	}
	return b
}

// share divides one part of the budget by idle replicas. A member has at least what it has spent, and keeps what it
// holds if the total allows. So nothing is taken from one member and given to another in the same pass.
func share(total int32, seed string, members []Member, admitted []int, has func(*Member) (spent, held int32)) []int32 {
	parts := make([]divide.Member, len(admitted))
	var sum int32
	for n, i := range admitted {
		m := &members[i]
		spent, held := has(m)
		parts[n] = divide.Member{Name: m.Name, Weight: int64(m.Idle), Floor: min(max(spent, held), m.Idle), Ceiling: m.Idle}
		sum += parts[n].Floor
	}
	for n, i := range admitted {
		if spent, _ := has(&members[i]); sum > total {
			parts[n].Floor, parts[n].Ceiling = min(spent, parts[n].Floor), parts[n].Floor
		}
	}
	shares, _ := divide.Divide(max(0, total), seed, atoll.StrategyWeighted, parts)
	return shares
}
