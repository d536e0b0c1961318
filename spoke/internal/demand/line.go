package demand

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Standing is a Demand that holds more or less than it asks for.
type Standing struct {
	*Demand
	// Need is how many more replicas it asks for. It is negative for one that holds too many.
	Need int
	// Held is how many it holds.
	Held int
	// Barred says why it will not be served as things are. Such a Demand blocks nobody.
	Barred claimstatus.Why
}

type tally struct {
	held       int
	completed  []int64
	generation int64
	bereaved   bool
}

// Line returns the demands that hold more or less than they ask for, in the order that they are served:
//
//  1. one whose together bind committed only in part, since what it holds is of no use to anybody;
//  2. higher priority;
//  3. older;
//  4. by UID.
func Line(w *replica.World, records iter.Seq[*work.Replica], demands []Demand) []Standing {
	index := make(map[types.UID]int, len(demands))
	for i := range demands {
		index[demands[i].UID] = i
	}
	tallies := make([]tally, len(demands))
	for r := range records {
		if r.Holder == nil {
			continue
		}
		if i, ok := index[r.Holder.UID]; ok {
			tallies[i].add(r)
		}
	}

	var line []Standing
	for i := range demands {
		d, t := &demands[i], &tallies[i]
		if d.Ended || d.Generation < t.generation {
			continue
		}
		need := max(0, d.Replicas-t.countCompleted(w.Namer, d)) - t.held
		if unshown := t.held - len(d.Shown); d.Together && need > 0 && unshown > 0 && t.generation < d.Generation {
			// It grew before it was shown what it had been given. It must not keep that while it waits for the rest.
			need = -unshown
		}
		doomed := d.FailsOnLoss && (d.Suffered || t.bereaved)
		switch {
		case need < 0:
			line = append(line, Standing{Demand: d, Need: need, Held: t.held})
		case need > 0 && (doomed || d.Deleting):
			line = append(line, Standing{Demand: d, Need: need, Held: t.held, Barred: why(atoll.ReasonPoolExhausted, "the Claim is ending, and takes no more replicas")})
		case need > 0:
			line = append(line, Standing{Demand: d, Need: need, Held: t.held, Barred: barred(w, d, need+t.held)})
		}
	}
	slices.SortFunc(line, func(a, b Standing) int {
		return cmp.Or(b.torn()-a.torn(), cmp.Compare(b.Priority, a.Priority),
			cmp.Compare(a.Claim.Created, b.Claim.Created), cmp.Compare(a.Claim.UID, b.Claim.UID))
	})
	return line
}

func (s Standing) torn() int {
	if s.Together && s.Held > 0 && len(s.Shown) == 0 {
		return 1
	}
	return 0
}

func (t *tally) add(r *work.Replica) {
	t.generation = max(t.generation, r.Holder.Generation)
	switch r.State {
	case work.Held:
		t.held++
	case work.Completed:
		t.completed = append(t.completed, r.Serial)
	case work.Lost, work.Evicting:
		t.bereaved = true
	case work.Idle, work.Cleaning, work.Released:
	}
}

func (t *tally) countCompleted(namer replica.Namer, d *Demand) int {
	if len(t.completed) == 0 {
		return len(d.Completed)
	}
	names := sets.New(d.Completed...)
	for _, serial := range t.completed {
		names.Insert(namer.Replica(serial))
	}
	return names.Len()
}

func why(reason, format string, args ...any) claimstatus.Why {
	return claimstatus.Why{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func barred(w *replica.World, d *Demand, replicas int) claimstatus.Why {
	order := &w.Share.Spec
	if order.Closing {
		return why(atoll.ReasonPoolNotFound, "Pool %s is being deleted, or is leaving this member", order.Pool.Name)
	}
	if order.Evict {
		return why(atoll.ReasonNoEligibleMember, "this member is being drained: make the Claim on the hub or on another member")
	}
	if d.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(d.Selector)
		if err != nil {
			return why(atoll.ReasonNoEligibleMember, "spec.memberSelector is invalid: %v; create the Claim anew", err)
		}
		if !selector.Matches(labels.Set(order.MemberLabels)) {
			return why(atoll.ReasonNoEligibleMember, "this member does not match spec.memberSelector: make the Claim on the hub")
		}
	}
	if layout := w.Current(); layout != nil && replicas*len(layout.Places) > atoll.MaxClaimPods {
		return why(atoll.ReasonUnsatisfiable, "its replicas would have more than %d pods: split the Claim", atoll.MaxClaimPods)
	}
	if replicas > int(order.Limit) {
		return why(atoll.ReasonUnsatisfiable, "the Pool can have at most %d replicas on this member: ask for fewer, or raise the Pool's size", order.Limit)
	}
	return claimstatus.Why{}
}
