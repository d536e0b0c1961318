package claims

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Counts is the allocator's account of a share's Claims, from one Book.
type Counts struct {
	// Generation is that of the Share that it was made from, or 0 before the first pass.
	Generation int64
	// These mean what they do in a PoolShardStatus.
	Waiting, WaitingLocal work.Count
	Line                  work.Line
}

// account is what a pass of the allocator leaves behind.
type account struct {
	Counts
	// verdicts says why each Claim that was left short was.
	verdicts map[types.UID]verdict
	// orderTerm is the last term of the Ledger under which the Share was read from the API server.
	orderTerm int64
	// keptSince is since when idle replicas have been kept for Claims on other members, with no new order.
	keptSince time.Time
}

// verdict says why the allocator left a Claim short.
type verdict struct {
	claimstatus.Why
	Generation int64
	// unplanned is set if the allocator could not act at all.
	unplanned bool
}

// count returns who holds and who waits. It acknowledges an allowance of the given epoch.
func count(w *replica.World, records iter.Seq[*work.Replica], entries []entry, epoch int64) Counts {
	counts := Counts{Generation: w.Share.Generation, Line: work.Line{Epoch: epoch}}
	line := &counts.Line
	add := func(n *work.Count, more int) { *n = min(*n+work.Count(more), atoll.MaxPoolReplicas) }
	for r := range records {
		if r.State == work.Held {
			add(&line.Claimed, 1)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.Place.Compare(b.Place) })
	// The hub can give the Pool's own namespace its turn only if it hears of a Claim made here, behind however many others.
	unheard := slices.ContainsFunc(entries, func(e entry) bool { return e.Ref.Namespace != "" })
	for _, c := range entries {
		if size := work.Count(c.Need + c.Held); c.Barred.Reason == atoll.ReasonUnsatisfiable && c.Together && !c.Routed && int32(size) > w.Share.Spec.LimitFor(true) {
			line.TooLarge = min(cmp.Or(line.TooLarge, size), size)
		}
		if !c.waits() {
			continue
		}
		if add(&counts.Waiting, c.Need); !c.Routed {
			add(&counts.WaitingLocal, c.Need)
		}
		waiter := work.Waiter{Position: c.Position(), Need: work.Count(c.Need), Held: work.Count(c.Held), Routed: c.Routed, Together: c.Together}
		switch listed := len(line.Waiters); {
		case listed < work.ListedWaiters, (c.Held > 0 || unheard) && !c.Routed && listed < 2*work.ListedWaiters:
			line.Waiters, unheard = append(line.Waiters, waiter), unheard && c.Routed
		case line.Rest == nil:
			line.Rest = &work.Waiter{Position: waiter.Position, Need: waiter.Need}
		default:
			add(&line.Rest.Need, c.Need)
		}
	}
	return counts
}

// shownRecords stands in for a Ledger that has never been read: it gives each Claim what its status shows.
func shownRecords(claims []claim) iter.Seq[*work.Replica] {
	var records []*work.Replica
	for i := range claims {
		held := &work.Replica{State: work.Held, Holder: claims[i].Holder(time.Time{})}
		records = append(records, slices.Repeat([]*work.Replica{held}, len(claims[i].Shown))...)
	}
	return slices.Values(records)
}
