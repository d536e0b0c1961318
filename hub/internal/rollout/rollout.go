// Package rollout decides which members take a new revision, and divides the fleet's allowance among them.
//
// A member keeps its budget until its idle replicas are all updated and Ready, so a revision that never becomes Ready
// stalls within the allowance. Replicas that are not Ready for any other cause count against it too. A silent member
// gets no budget and holds up nobody.
//
// The surge goes to members that have room for it. Once only full members are left, and none may have a replica unavailable,
// updated members run the surge for them, and each such replica that is Ready lets a full member take one down.
package rollout

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/divide"
	"github.com/atoll-dev/atoll/pkg/control"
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
	// Room is how many more replicas would fit on it, and Spare how many it may run for others. Blocked is set if it has an obstacle.
	Room, Spare int32
	Blocked     bool
	// Lent is how many it has been ordered to run for others, and LentReady how many of those are Ready.
	Lent, LentReady int32
}

// Step is what a member is to do.
type Step struct {
	// Update gives it the wanted revision.
	Update bool
	Budget work.Budget
	// Lend is how many replicas it is to run beyond its target.
	Lend int32
}

// full reports whether the member has no room for a surge. The estimate dips while old pods stop, so one that has a surge
// keeps it until its pods are stuck.
func (m *Member) full() bool { return m.Room <= 0 && (m.Budget.Surge == 0 || m.Blocked) }

func (m *Member) underWay() bool {
	return (m.Budget.Unavailable > 0 || m.Budget.Surge > 0 && !m.full()) && (!m.Current || !m.Observed || m.Outdated > 0 || m.Unready > 0)
}

// Plan returns a Step for each member, and whether the rollout depends on a surge for which there is no room.
func Plan(rules *atoll.Rollout, seed string, members []Member) (steps []Step, noSurge bool) {
	steps = make([]Step, len(members))
	if rules.Paused {
		return steps, false
	}
	var active, waiting []int
	var idle, unready, lent int32
	for i := range members {
		m := &members[i]
		if !m.Reporting {
			continue
		}
		idle, unready, lent = idle+m.Idle, unready+m.Unready, lent+m.Lent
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
		return steps, false
	}
	total := allowance(rules, idle)
	stuck := func(i int) bool { return total.Unavailable == 0 && members[i].full() }
	// Members that can go on by themselves go first, and then those that have begun.
	slices.SortStableFunc(waiting, func(a, b int) int {
		return cmp.Or(control.OneIf(stuck(a))-control.OneIf(stuck(b)), control.OneIf(members[b].Current)-control.OneIf(members[a].Current))
	})
	admitted := slices.Concat(active, waiting)
	if rules.MaxMembers != nil {
		admitted = admitted[:min(len(admitted), int(*rules.MaxMembers))]
	}
	var wanted int32
	for _, i := range admitted {
		unready, wanted = unready-members[i].Unready, wanted+members[i].Idle
	}
	if !slices.ContainsFunc(admitted, func(i int) bool { return !stuck(i) }) {
		ordered, ready := lend(min(total.Surge, wanted), members, admitted, steps)
		total.Unavailable, lent, noSurge = ready, max(lent, ordered), ordered == 0
	}

	unavailable := share(total.Unavailable-unready, seed, members, admitted, func(m *Member) (spent, held, most int32) {
		return m.Unready, m.Budget.Unavailable, m.Idle
	})
	surge := share(total.Surge-lent, seed, members, admitted, func(m *Member) (spent, held, most int32) {
		switch {
		case noSurge:
			return 0, m.Budget.Surge, m.Idle // The estimate may be wrong, and if it is not, the pods will say what they lack.
		case m.full():
			return 0, 0, 0
		default:
			return 0, m.Budget.Surge, min(m.Idle, max(m.Room, m.Budget.Surge))
		}
	})
	for n, i := range admitted {
		// A member may have more unready replicas than a rollout is allowed. It must not stay that low once they are Ready.
		budget := work.Budget{Unavailable: min(unavailable[n], total.Unavailable), Surge: surge[n]}
		steps[i] = Step{Update: budget != work.Budget{}, Budget: budget}
	}
	return steps, noSurge
}

// lend has updated members run up to n replicas for the admitted ones, first those that they run already. It returns how
// many it has ordered, and how many of them are Ready.
func lend(n int32, members []Member, admitted []int, steps []Step) (ordered, ready int32) {
	for _, fresh := range []bool{false, true} {
		for i := range members {
			m := &members[i]
			if !m.Reporting || !m.Current && !steps[i].Update || m.Outdated > 0 || slices.Contains(admitted, i) {
				continue
			}
			more := max(0, min(n-ordered, m.Spare-steps[i].Lend))
			if !fresh {
				more = min(more, m.Lent)
				ready += min(more, m.LentReady)
			}
			steps[i].Lend, ordered = steps[i].Lend+more, ordered+more
		}
	}
	return ordered, ready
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
func share(total int32, seed string, members []Member, admitted []int, has func(*Member) (spent, held, most int32)) []int32 {
	parts := make([]divide.Member, len(admitted))
	var sum int32
	for n, i := range admitted {
		m := &members[i]
		spent, held, most := has(m)
		parts[n] = divide.Member{Name: m.Name, Weight: int64(m.Idle), Floor: min(max(spent, held), most), Ceiling: most}
		sum += parts[n].Floor
	}
	for n, i := range admitted {
		if spent, _, _ := has(&members[i]); sum > total {
			parts[n].Floor, parts[n].Ceiling = min(spent, parts[n].Floor), parts[n].Floor
		}
	}
	shares, _ := divide.Divide(max(0, total), seed, atoll.StrategyWeighted, parts)
	return shares
}
