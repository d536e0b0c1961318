package check

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

type serialID struct {
	share  types.UID
	serial int64
}

// serial is the history of one record in a Ledger.
type serial struct {
	// holder is the last one, until the replica has been cleaned.
	holder  types.UID
	removed bool
	state   work.ReplicaState
	// pool and shard are the UIDs of its share's Pool and PoolShard. replica is nil until a pod has been made for it.
	pool, shard types.UID
	replica     *replica
	// cleaned is when it was last released for reuse, and occupied when it was last recorded as busy.
	cleaned, occupied time.Time
	// record is the last that was stored, and recorded holds every pod that one has had.
	record   work.Replica
	recorded []types.UID
}

// outlived reports whether a replica was released too late to be reused: the hub ended its share, and took it to be claimed.
func (c *Checker) outlived(s *serial) bool {
	heard := c.tombstones[s.shard]
	return !heard.IsZero() && s.cleaned.After(heard)
}

// onPage checks that a record's holder is never overwritten, and that a removal is final.
func (c *Checker) onPage(m *cluster.Cluster, page *work.Ledger, change apiserver.Change, by Writer) error {
	owner := page.OwnerReferences[0]
	stored := apiserver.Get[*work.Share](m.Server, page.Namespace, owner.Name)
	if stored == nil || stored.UID != owner.UID {
		return nil
	}
	share := &share{Share: stored, member: m}
	records := page.Spec.Replicas
	if change.Removed {
		records = nil
	}
	if old, ok := change.Old.(*work.Ledger); ok {
		for _, r := range old.Spec.Replicas {
			if !slices.ContainsFunc(records, func(kept work.Replica) bool { return kept.Serial == r.Serial }) {
				s := entry(c.serials, serialID{share.UID, r.Serial})
				s.removed = true
				c.onDrop(s, by == FormerLeader && c.unheard(c.reordered[share.UID]))
			}
		}
	}
	for _, r := range records {
		s := entry(c.serials, serialID{share.UID, r.Serial})
		s.pool, s.shard = share.Spec.Pool.UID, share.Spec.Shard.UID
		if err := c.onState(share, s, &r); err != nil {
			return err
		}
		switch gone := r.State == work.Lost || r.State == work.Evicting; {
		case s.removed && !gone && (r.Proven || r.Holder != nil):
			return Violated(OneHolder, "%s: replica %d of %s is back after its removal", m.Name, r.Serial, share.Name)
		case s.removed && !gone:
			s.holder = "" // A former leader has planned a new replica under its serial.
		case gone:
			s.removed = true
		case r.Busy():
		case r.State == work.Cleaning && share.Spec.Recycle == atoll.RecycleReuse:
			s.holder = ""
		case r.Holder != nil && cmp.Or(s.holder, r.Holder.UID) == r.Holder.UID:
			s.holder = r.Holder.UID
		case s.holder != "":
			return Violated(OneHolder, "%s: replica %d of %s was bound to %s, and is now %q with holder %+v",
				m.Name, r.Serial, share.Name, s.holder, r.State, r.Holder)
		}
	}
	return nil
}

// onState follows a record from one state to the next.
func (c *Checker) onState(in *share, s *serial, record *work.Replica) error {
	was, occupied := s.state, record.State == work.Held && record.Busy() && (!s.record.Busy() || s.state != work.Held)
	if s.replica != nil && !s.removed && s.record.Revision != "" && s.record.Revision != record.Revision {
		if err := c.onResize(in, s, record); err != nil {
			return err
		}
	}
	for _, pod := range record.Pods {
		if !slices.Contains(s.recorded, pod.UID) {
			s.recorded = append(s.recorded, pod.UID)
		}
	}
	if s.record = *record; was != work.Cleaning && record.State == work.Cleaning {
		s.cleaned = c.now()
	}
	switch s.state = record.State; {
	case occupied:
		return c.onOccupied(s, was)
	case was != work.Held && s.state == work.Lost && record.Busy():
		s.holder = ""
		c.spend(s.replica)
		return c.checkTaking(s.replica, record)
	case was != work.Held && s.state == work.Held:
		s.replica.boundPods = c.placesOf(in.UID, record)
		return c.checkBind(in, s.replica, c.holders[record.Holder.UID], was == work.Released)
	case was != work.Held || s.state == work.Held:
		return nil
	}
	c.unclaim(c.pools[s.replica.pool], 1)
	if s.state != work.Cleaning || c.believed(s.replica.harm) {
		c.spend(s.replica)
	}
	if s.state == work.Lost || s.state == work.Evicting {
		return c.checkTaking(s.replica, record)
	}
	return nil
}

// onDrop lowers the floor by a replica that its holder has used up, or that a former leader removes on an old order.
func (c *Checker) onDrop(s *serial, onOldOrder bool) {
	if s.state == work.Held {
		c.unclaim(c.pools[s.replica.pool], 1)
	}
	if s.replica != nil && (s.state == work.Held || s.state == work.Released || onOldOrder) {
		c.spend(s.replica)
	}
	s.state = work.Lost
}

// onShare checks that only a tombstone ends a share.
func (c *Checker) onShare(m *cluster.Cluster, share *work.Share, change apiserver.Change) error {
	removed := change.Removed
	if change.Old != nil && change.Old.GetGeneration() != share.Generation {
		c.reordered[share.UID] = c.now()
	}
	c.revisions[revisionID{share.UID, share.Spec.Revision.Hash}] = share.Spec.Revision.Roles
	if (removed || share.Spec.Closing) && c.tombstones[share.Spec.Shard.UID].IsZero() {
		return Violated(UnknownIsNotEmpty, "%s: Share %s was ended without a tombstone", m.Name, share.Name)
	}
	if !removed {
		return nil
	}
	for _, pod := range m.Pods() {
		if pod.OwnerReferences[0].UID == share.UID && pod.DeletionTimestamp == nil {
			if err := c.checkRemoval(m, pod); err != nil {
				return err
			}
		}
	}
	return nil
}
