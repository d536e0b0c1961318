package claims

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
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// entry is a Claim in line: one that holds more or less than it asks for.
type entry struct {
	*claim
	// Need is how many more replicas it asks for. It is negative for one that holds too many.
	Need int
	// Place is its position under the share's Allowance.
	Place work.Position
	// Held is how many it holds.
	Held int
	// Unshown is set if what it holds too many is a part that, by its cached status, it was never shown.
	Unshown bool
	// Barred says why it will not be served as things are. Such a Claim blocks nobody.
	Barred claimstatus.Why
}

type tally struct {
	held       int
	completed  []int64
	generation int64
	lost       bool
}

// lineUp returns the Claims that hold more or less than they ask for, in the order that they are served:
//
//  1. one whose together bind committed only in part, since what it holds is of no use to anybody;
//  2. by their position in the Pool's line.
func lineUp(w *replica.World, records iter.Seq[*work.Replica], claims []claim) []entry {
	tallies := map[types.UID]tally{}
	for r := range records {
		if r.Holder != nil {
			t := tallies[r.Holder.UID]
			t.add(r)
			tallies[r.Holder.UID] = t
		}
	}
	var line []entry
	atHand := atHand(w, records)
	for i := range claims {
		c, t := &claims[i], tallies[claims[i].UID]
		if c.Ended || c.Generation < t.generation {
			continue
		}
		need := c.wanted(t.countCompleted(w.Namer, c), w.Namer, records) - t.held
		e := entry{claim: c, Need: need, Held: t.held, Place: w.Share.Spec.Allowance.Place(c.Position())}
		if unshown := t.held - len(c.Shown); c.Together && need > 0 && unshown > 0 &&
			(t.generation < c.Generation || barred(w, c, need+t.held, need <= atHand).Reason != "") {
			// A together Claim keeps no part that it was never shown, once it has grown or the rest cannot come.
			e.Need, e.Unshown = -unshown, true
		}
		switch {
		case e.Need == 0:
			continue
		case e.Need < 0:
		case c.Deleting, c.FailsOnLoss && (c.CountedLoss || t.lost):
			e.Barred = why(atoll.ReasonPoolExhausted, "the Claim is ending, and takes no more replicas")
		case c.Orphaned:
			e.Barred = why(atoll.ReasonPoolNotFound, "the hub no longer has this share of the Pool")
		default:
			e.Barred = barred(w, c, need+t.held, need <= atHand)
		}
		line = append(line, e)
	}
	slices.SortFunc(line, func(a, b entry) int {
		return cmp.Or(b.partlyBound()-a.partlyBound(), a.Place.Compare(b.Place))
	})
	return line
}

// waits reports whether the Claim lacks replicas that it can be given.
func (e entry) waits() bool { return e.Need > 0 && e.Barred.Reason == "" }

func (e entry) partlyBound() int {
	if e.Together && e.Held > 0 && len(e.Shown) == 0 {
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
		t.lost = true
	case work.Idle, work.Cleaning, work.Released:
	}
}

func (t *tally) countCompleted(namer replica.Namer, c *claim) int {
	if len(t.completed) == 0 {
		return len(c.Completed)
	}
	names := sets.New(c.Completed...)
	for _, serial := range t.completed {
		names.Insert(namer.Replica(serial))
	}
	return names.Len()
}

func why(reason, format string, args ...any) claimstatus.Why {
	return claimstatus.Why{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// atHand returns how many replicas are idle and Ready within the share's allowance, while a together limit is set.
func atHand(w *replica.World, records iter.Seq[*work.Replica]) int {
	order := &w.Share.Spec
	if order.TogetherLimit == 0 || order.Allowance == nil {
		return 0
	}
	idle, allowed := 0, int(order.Allowance.Replicas)
	for r := range records {
		idle += control.OneIf(r.State == work.Idle && r.Proven && r.Since == 0)
		allowed -= control.OneIf(r.State == work.Held)
	}
	return min(idle, allowed)
}

// barred says why a Claim will not be served. A together limit is the hub's estimate, which may be old, so it does not
// bar a Claim for which all is at hand.
func barred(w *replica.World, c *claim, replicas int, atHand bool) claimstatus.Why {
	order := &w.Share.Spec
	if order.Closing {
		return why(atoll.ReasonPoolNotFound, "Pool %s is being deleted, or is leaving this member", order.Pool.Name)
	}
	if order.Evict {
		return why(atoll.ReasonNoEligibleMember, "this member is being drained: make the Claim on the hub or on another member")
	}
	if c.Local != nil {
		if breach := claimstatus.Breach(c.Local, order.Claims, order.Revision.DataPath != ""); breach.Reason != "" {
			return breach
		}
	}
	if c.Selector != nil {
		selector, err := metav1.LabelSelectorAsSelector(c.Selector)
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
	if limit := order.LimitFor(c.Together && !atHand); replicas > int(limit) {
		return why(atoll.ReasonUnsatisfiable, "the Pool can have at most %d replicas on this member: ask for fewer, or raise the Pool's size", limit)
	}
	return claimstatus.Why{}
}
