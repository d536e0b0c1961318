package claims

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// starvedAfter is how long a Claim waits before idle replicas are moved to it from other members. In a burst those
// would be claimed where they are before the move ended, and the Pool would outgrow its size.
const starvedAfter = time.Second

// Counts is the allocator's account of a share's Claims, from one Book.
type Counts struct {
	// Generation is that of the Share that it was made from, or 0 before the first pass.
	Generation int64
	// These mean what they do in a PoolShardStatus.
	Claimed, Routed, Waiting, WaitingLocal, Starved work.Count
}

// account is what a pass of the allocator leaves behind.
type account struct {
	Counts
	// waitingSince is when each Claim was first seen short.
	waitingSince map[types.UID]time.Time
	// verdicts says why each Claim that was left short was.
	verdicts map[types.UID]verdict
}

// verdict says why the allocator left a Claim short.
type verdict struct {
	claimstatus.Why
	Generation int64
}

// count returns the account of who holds and who waits, and when the next Claim will have starved.
func count(w *replica.World, records iter.Seq[*work.Replica], claims []claim, since map[types.UID]time.Time) (a account, wakeAt time.Time) {
	a.Generation, a.waitingSince = w.Share.Generation, map[types.UID]time.Time{}
	add := func(n *work.Count, more int, counts bool) {
		if counts {
			*n = min(*n+work.Count(more), atoll.MaxPoolReplicas)
		}
	}
	for r := range records {
		add(&a.Claimed, 1, r.State == work.Held)
		add(&a.Routed, 1, r.State == work.Held && r.Holder.Routed)
	}
	for _, c := range lineUp(w, records, claims) {
		if !c.waits() {
			continue
		}
		a.waitingSince[c.UID] = control.Earliest(since[c.UID], w.Now)
		starvesAt := a.waitingSince[c.UID].Add(starvedAfter)
		if w.Now.Before(starvesAt) {
			wakeAt = control.Earliest(wakeAt, starvesAt)
		}
		add(&a.Waiting, c.Need, true)
		add(&a.WaitingLocal, c.Need, !c.Routed)
		add(&a.Starved, c.Need, !w.Now.Before(starvesAt))
	}
	return a, wakeAt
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
