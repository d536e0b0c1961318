package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// settleAfter is how long a bind is left alone when another share has come to serve its Claim. A status that shows
// the bind may be on its way, and would tie the Claim to this share.
const settleAfter = 2 * control.CallTimeout

// releaser takes replicas back from holders that are done with them: either local Claims or routes, so that a hub that
// hangs delays no local Claim. A replica leaves the Ledger, or is reused, only after its holder's status has stopped
// showing it.
type releaser struct {
	*Server
	routed bool
}

func (r releaser) release(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	if r.routed && !r.hub.Shards.Synced() {
		return time.Time{}, nil
	}
	book, err := store.Open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	records := book.Where(func(record *work.Replica) bool {
		return record.Holder != nil && !record.Busy() && record.Holder.Routed == r.routed
	})
	// Only the holders are looked up, since far more Claims may be waiting.
	holders, find, now := map[types.UID]*claim{}, r.finder(share), r.member.Env.Clock.Now()
	for _, record := range records {
		if c := find(record.Holder); c != nil && r.serves(share, c) {
			holders[c.UID] = c
		}
	}
	missing := slices.DeleteFunc(slices.Clone(records), func(record *work.Replica) bool { return holders[record.Holder.UID] != nil })
	var changes []ledger.Change
	if r.routed && (r.hub.Orphan(share) || share.Spec.Restores != "") {
		// What an orphan's routes held stays until a restore is over, but not what they had given up before they vanished.
		for _, record := range missing {
			if record.State == work.Released {
				changes = append(changes, ledger.Drop(record).Because(ledger.Removed, "its Claim gave it up"))
			}
		}
		return time.Time{}, store.CommitEach(ctx, changes)
	}

	gone, wakeAt, confirmErr := r.confirmGone(ctx, share, missing, now)
	namer := replica.NewNamer(share)
	for _, record := range records {
		holder := holders[record.Holder.UID]
		if gone.Has(record.Holder.UID) {
			holder = &claim{Ended: true}
		}
		if holder != nil {
			change, at := reclaim(&share.Spec, record, holder, namer.Replica, now)
			changes, wakeAt = append(changes, change...), control.Earliest(wakeAt, at)
		}
	}
	err = store.CommitEach(ctx, changes)
	r.member.Warn(share, "ReleaseFailed", err)
	return wakeAt, errors.Join(err, confirmErr)
}

// confirmGone returns which holders of some records have left the share for good, and when to ask again about others.
// Claims carry no finalizer, so it is the API server that says so. A missing route counts only if the share's own
// PoolShard is found on the hub afterwards, since a hub that was replaced or restored knows no routes at all.
func (r releaser) confirmGone(ctx context.Context, share *work.Share, missing []*work.Replica, now time.Time) (gone sets.Set[types.UID], wakeAt time.Time, err error) {
	var holders []*work.Holder
	boundAt := map[types.UID]work.Millis{}
	for _, record := range missing {
		if _, listed := boundAt[record.Holder.UID]; !listed {
			holders = append(holders, record.Holder)
		}
		boundAt[record.Holder.UID] = max(boundAt[record.Holder.UID], record.Holder.At)
	}
	factOf := control.FactOf[*atoll.Claim]
	if r.routed {
		factOf = control.FactOf[*work.ClaimRoute]
	}
	err = control.Confirm(ctx, r.member.Env, slices.Concat(r.member.Feeds, r.hub.Feeds), func(confirmed control.Facts) (open []control.Fact) {
		gone, wakeAt = sets.New[types.UID](), time.Time{}
		for _, h := range holders {
			fact, settled := factOf(r.dir.key(share, h), string(h.UID)), boundAt[h.UID].Time().Add(settleAfter)
			switch moved := r.servedElsewhere(share, h); {
			case moved && !control.Due(settled, now, &wakeAt):
			case !confirmed.Has(fact):
				open = append(open, fact)
			case moved || r.dir.find(share, h) == nil:
				gone.Insert(h.UID)
			}
		}
		if !r.routed || gone.Len() == 0 {
			return open
		}
		for _, shard := range r.hub.ShardsOfShare.Get(string(share.Spec.Shard.UID)) {
			fact := control.FactOf[*work.PoolShard](control.KeyOf(shard), fmt.Sprint(shard.UID, sets.List(gone)))
			if open = append(open, fact); confirmed.Has(fact) {
				return nil
			}
		}
		clear(gone)
		return open
	})
	return gone, wakeAt, err
}

// serves reports whether a share is the one for a Claim that holds a replica of it. A route never changes its share.
func (r releaser) serves(share *work.Share, c *claim) bool {
	if c.Routed {
		return true
	}
	server := shareFor(c.Local, r.member.Siblings(share))
	return server != nil && server.UID == share.UID
}

// servedElsewhere reports whether a holder is a local Claim that another share of its Pool has come to serve.
func (r releaser) servedElsewhere(share *work.Share, h *work.Holder) bool {
	obj := r.member.Claims.Get(r.dir.key(share, h))
	return obj != nil && obj.UID == h.UID && cmp.Or(shareFor(obj, r.member.Siblings(share)), share).UID != share.UID
}

// reclaim returns the change, if any, to a replica that has a holder, and when to look again.
func reclaim(order *work.ShareSpec, r *work.Replica, c *claim, name func(int64) string, now time.Time) ([]ledger.Change, time.Time) {
	var change ledger.Change
	switch {
	case r.State == work.Lost && r.Reservation != nil && !order.Closing && now.Before(r.Reservation.Until.Time()):
		return nil, r.Reservation.Until.Time()
	case r.State == work.Lost && !c.Shows(name(r.Serial)):
		change = ledger.Drop(r).Because(ledger.Removed, "its Claim knows of its loss")
	case c.Ended && (r.State == work.Held || r.State == work.Released || r.State == work.Completed):
		change = recycle(order, r).Because(ledger.Released, "its Claim has ended or left this share")
	case r.State == work.Released && c.Observed >= r.Holder.Generation && !c.Shows(name(r.Serial)):
		if change = recycle(order, r); change.After == nil {
			change = change.Because(ledger.Removed, "its Claim gave it up")
		}
	default:
		return nil, time.Time{}
	}
	return []ledger.Change{change}, time.Time{}
}

// recycle returns the change that readies a used replica for another Claim if it may be reused, and otherwise drops it.
func recycle(order *work.ShareSpec, r *work.Replica) ledger.Change {
	if !replica.Reusable(order, r) {
		return ledger.Drop(r)
	}
	return ledger.Edit(r, replica.Clean)
}
