package line

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Entrant is a Claim that waits, as the order between namespaces sees it.
type Entrant struct {
	// Position has no Turn.
	work.Position
	Namespace string
	// Size is what it will hold once it is whole.
	Size int32
}

// Front returns the Claims that must be moved to the head of their priority, in order, for the line to be fair. At each priority
// the next to be served is the oldest Claim of the namespace that:
//
//  1. holds least, counting its Claims that are ahead in the line as whole;
//  2. was ahead in the previous front, so that a release which levels two namespaces does not undo the turn of one;
//  3. has the older Claim.
//
// holds is what each namespace has apart from the entrants. If their own parts counted, a Claim would lose its turn by being served.
func Front(entrants []Entrant, holds map[string]int32, previous []types.UID) (front []types.UID) {
	entrants = slices.SortedFunc(slices.Values(entrants), func(a, b Entrant) int { return a.Compare(b.Position) })
	holds = maps.Collect(maps.All(holds))
	for len(entrants) > 0 {
		end := slices.IndexFunc(entrants, func(e Entrant) bool { return e.Priority != entrants[0].Priority })
		if end < 0 {
			end = len(entrants)
		}
		level := entrants[:end]
		for _, i := range beyondAge(interleave(level, maps.Clone(holds), previous, work.MaxFront-len(front))) {
			front = append(front, level[i].UID)
		}
		for _, e := range level {
			holds[e.Namespace] += e.Size
		}
		entrants = entrants[end:]
	}
	return front
}

// interleave returns the indexes of the first entrants of one priority in the fair order. They are given by age.
func interleave(level []Entrant, holds map[string]int32, previous []types.UID, limit int) (order []int) {
	queues := map[string][]int{}
	for i, e := range level {
		queues[e.Namespace] = append(queues[e.Namespace], i)
	}
	for len(order) < limit && len(queues) > 0 {
		next := slices.MinFunc(slices.Collect(maps.Values(queues)), func(a, b []int) int {
			x, y := level[a[0]], level[b[0]]
			return cmp.Or(cmp.Compare(holds[x.Namespace], holds[y.Namespace]), cmp.Compare(work.TurnIn(previous, x.UID), work.TurnIn(previous, y.UID)), a[0]-b[0])
		})
		e := level[next[0]]
		order, holds[e.Namespace] = append(order, next[0]), holds[e.Namespace]+e.Size
		if queues[e.Namespace] = next[1:]; len(next) == 1 {
			delete(queues, e.Namespace)
		}
	}
	return order
}

// beyondAge drops the end of an order from where age alone would give the same.
func beyondAge(order []int) []int {
	for len(order) > 0 {
		last, olderAhead := order[len(order)-1], 0
		for _, i := range order {
			if i < last {
				olderAhead++
			}
		}
		if olderAhead < last {
			break
		}
		order = order[:len(order)-1]
	}
	return order
}
