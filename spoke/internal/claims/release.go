package claims

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

// This file takes replicas back from holders that are done with them.
//
// Claims carry no finalizer: a holder that the cache lacks is looked up on the API server, and released if it is not
// there. A missing route counts only while the share's own PoolShard is on the hub, since a hub that was replaced or
// restored knows no routes at all. A replica leaves the Ledger, or is reused, only after its holder's status has
// stopped showing it.

const (
	confirmLimit = 8
	// settleAfter is how long a bind is left alone when another share has come to serve its Claim. A status that shows
	// the bind may be on its way, and would tie the Claim to this share.
	settleAfter = 2 * control.CallTimeout
)

// Releaser releases a Share's replicas from either Claims or routes, so that a hub that hangs delays no local Claim.
type Releaser struct {
	*cluster.Member
	Routed bool
}

// missing is a holder that the share's demands do not include.
type missing struct {
	*work.Holder
	gone bool
	// boundAt is its latest bind, and retryAt when to ask about it again.
	boundAt, retryAt time.Time
}

// Reconcile implements control.Reconciler.
func (r Releaser) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := r.Share(key)
	if share == nil || r.Routed && !r.Shards.Synced() {
		return time.Time{}, nil
	}
	book, err := space.Ledger.Open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if r.Routed && r.ShardsOfShare.Len(string(share.Spec.Shard.UID)) == 0 {
		return time.Time{}, space.Ledger.CommitEach(ctx, orphaned(book, r.Demands(share)))
	}
	holders := demand.ByUID(r.Demands(share))
	var absent []*missing
	seen := map[types.UID]*missing{}
	for record := range book.All() {
		h := record.Holder
		if h == nil || h.Routed != r.Routed || holders[h.UID] != nil {
			continue
		}
		if seen[h.UID] == nil {
			seen[h.UID] = &missing{Holder: h}
			absent = append(absent, seen[h.UID])
		}
		if m := seen[h.UID]; h.At.Time().After(m.boundAt) {
			m.boundAt = h.At.Time()
		}
	}
	confirmErr := r.confirm(ctx, share, absent)
	var wakeAt time.Time
	for _, m := range absent {
		if wakeAt = control.Earliest(wakeAt, m.retryAt); m.gone {
			holders[m.UID] = &demand.Demand{Ended: true}
		}
	}

	var changes []ledger.Change
	now := r.Env.Clock.Now()
	for record := range book.All() {
		if h := record.Holder; h != nil && h.Routed == r.Routed && holders[h.UID] != nil {
			change, at := decide(&share.Spec, record, holders[h.UID], space.Namer.Replica, now)
			changes, wakeAt = append(changes, change...), control.Earliest(wakeAt, at)
		}
	}
	err = space.Ledger.CommitEach(ctx, changes)
	r.Warn(share, "ReleaseFailed", err)
	return wakeAt, errors.Join(err, confirmErr)
}

// confirm asks the API server which of the holders are gone.
func (r Releaser) confirm(ctx context.Context, share *work.Share, absent []*missing) error {
	err := control.Each(r.Env, confirmLimit, absent, func(m *missing) error {
		if r.Routed {
			route, err := r.Routes.Refresh(ctx, control.Key{Namespace: r.Name, Name: m.Name})
			m.gone = err == nil && (route == nil || route.UID != m.UID)
			return err
		}
		asked := r.Env.Clock.Now()
		claim, err := r.Claims.Refresh(ctx, control.Key{Namespace: share.Namespace, Name: m.Name})
		if m.gone = err == nil && (claim == nil || claim.UID != m.UID); err == nil && !m.gone {
			server := demand.ShareFor(claim, r.SharesOfPool.Get(cluster.PoolKey(share.Namespace, share.Spec.Pool.Name)))
			m.gone = server != nil && server.UID != share.UID
			if at := m.boundAt.Add(settleAfter); m.gone && asked.Before(at) {
				m.gone, m.retryAt = false, at
			}
		}
		return err
	})
	if !r.Routed || len(absent) == 0 {
		return err
	}

	for _, cached := range r.ShardsOfShare.Get(string(share.Spec.Shard.UID)) {
		shard, shardErr := r.Shards.Refresh(ctx, control.KeyOf(cached))
		if shard != nil && shard.UID == cached.UID {
			return err
		}
		err = errors.Join(err, shardErr)
	}
	for _, m := range absent {
		m.gone = false
	}
	return err
}

// orphaned drops what an orphan's routes had given up before they vanished. What they held stays.
func orphaned(book *ledger.Book, demands []demand.Demand) (changes []ledger.Change) {
	known := demand.ByUID(demands)
	for r := range book.All() {
		if r.State == work.Released && r.Holder.Routed && known[r.Holder.UID] == nil {
			changes = append(changes, ledger.Drop(r))
		}
	}
	return changes
}

// decide returns the change, if any, to a replica that has a holder, and when to look again.
func decide(order *work.ShareSpec, r *work.Replica, d *demand.Demand, name func(int64) string, now time.Time) ([]ledger.Change, time.Time) {
	drop := []ledger.Change{ledger.Drop(r)}
	switch r.State {
	case work.Held, work.Released:
		letGo := r.State == work.Released && d.Observed >= r.Holder.Generation && !d.Shows(name(r.Serial))
		switch {
		case !d.Ended && !letGo:
		case order.Recycle == atoll.RecycleReuse && r.Revision == order.Revision.Hash && !order.Closing:
			return []ledger.Change{ledger.Edit(r, func(r *work.Replica) { r.State, r.Holder, r.Cause = work.Cleaning, nil, "" })}, time.Time{}
		default:
			return drop, time.Time{}
		}
	case work.Completed:
		if d.Ended {
			return drop, time.Time{}
		}
	case work.Lost:
		if r.Reservation != nil && !order.Closing && now.Before(r.Reservation.Until.Time()) {
			return nil, r.Reservation.Until.Time()
		}
		if !d.Shows(name(r.Serial)) {
			return drop, time.Time{}
		}
	case work.Idle, work.Cleaning, work.Evicting:
	}
	return nil, time.Time{}
}
