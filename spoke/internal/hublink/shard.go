// Package hublink is the agent's side of the hub. It copies each PoolShard to a Share and reports on it, tells the hub what
// is free, and renews the Lease. Only a tombstone closes a Share: a PoolShard that is merely missing changes nothing.
package hublink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/podsecurity"
	"github.com/atoll-dev/atoll/spoke/internal/claims"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	"github.com/atoll-dev/atoll/spoke/internal/share"
)

// Link follows the PoolShards of a member.
type Link struct {
	// Feeds lists every table of the hub's that the agent uses, watched or not.
	Feeds []control.Feed
	// Undelivered says which of a share's dependencies are not as the hub has them, and whether that is known yet. It may be
	// replaced before the loops run, by one who then calls Wake for each change.
	Undelivered func(*work.Share) (fault *work.Fault, known bool)

	member    *cluster.Member
	hub       *cluster.Hub
	ledgers   *ledger.Ledgers
	shares    *share.Keeper
	claims    *claims.Server
	heartbeat *Heartbeat
	loop      *control.Loop
	// reportedAt is when a share's status was last written to the hub.
	reportedAt *cluster.PerShare[atomic.Pointer[time.Time]]
}

// New returns a member's Link.
func New(loops *control.Loops, hub *cluster.Hub, heartbeat *Heartbeat, ledgers *ledger.Ledgers, shares *share.Keeper, counts *claims.Server) *Link {
	m := heartbeat.member
	l := &Link{
		member: m, hub: hub, ledgers: ledgers, shares: shares, claims: counts, heartbeat: heartbeat,
		reportedAt:  cluster.NewPerShare[atomic.Pointer[time.Time]](m, nil),
		Undelivered: func(*work.Share) (*work.Fault, bool) { return nil, true },
	}
	l.Feeds = []control.Feed{hub.Shards, hub.Routes, hub.Parcels, heartbeat.leases, newReporter(loops, m, hub, heartbeat, shares).reports}
	l.loop = loops.Add("link", cluster.Workers, l.pass)

	hub.Shards.OnChange(func(old, cur *work.PoolShard) {
		shard := cmp.Or(cur, old)
		if l.loop.Wake(control.KeyOf(shard)); cluster.Replaced(old, cur) {
			l.wakePool(shard.Spec.Pool.Namespace, shard.Spec.Pool.Name)
		}
	})
	m.Shares.OnChange(func(old, cur *work.Share) {
		if obj := cmp.Or(cur, old); cluster.SpecChanged(old, cur) {
			l.Wake(obj)
			l.wakePool(obj.Namespace, obj.Spec.Pool.Name)
		}
	})
	m.OnAdmission(func(namespace string) {
		for _, shard := range hub.Shards.List() {
			if shard.Spec.Pool.Namespace == namespace {
				l.loop.Wake(control.KeyOf(shard))
			}
		}
	})
	m.Namespaces.OnChange(func(old, cur *corev1.Namespace) {
		if old != nil && cur != nil && podsecurity.Enforced(old.Labels) != podsecurity.Enforced(cur.Labels) {
			for _, share := range m.SharesOfNamespace.Get(cur.Name) {
				l.Wake(share)
			}
		}
	})
	shares.OnSummary(func(obj *work.Share, old, cur *share.Summary) {
		if !reflect.DeepEqual(old, cur) {
			l.Wake(obj)
		}
	})
	counts.OnCounts(l.Wake)
	heartbeat.OnContact(func() {
		for _, shard := range hub.Shards.List() {
			l.loop.Wake(control.KeyOf(shard))
		}
	})
	return l
}

// Wake asks for a share to be compared with its PoolShard, and reported on.
func (l *Link) Wake(share *work.Share) {
	for _, shard := range l.hub.ShardsOfShare.Get(string(share.Spec.Shard.UID)) {
		l.loop.Wake(control.KeyOf(shard))
	}
}

// wakePool wakes the link of each share that bears a Pool's name, since one may have to outrank an orphan.
func (l *Link) wakePool(namespace, name string) {
	for _, share := range l.member.SharesOfPool.Get(cluster.PoolKey(namespace, name)) {
		l.Wake(share)
	}
}

func (l *Link) pass(ctx context.Context, key control.Key) (time.Time, error) {
	if !l.heartbeat.Holds() {
		return time.Time{}, nil
	}
	var shard *work.PoolShard
	var share *work.Share
	err := control.Confirm(ctx, l.member.Env, []control.Feed{l.member.Shares, l.hub.Shards}, func(control.Facts) []control.Fact {
		if shard = l.hub.Shards.Get(key); shard == nil || shard.Spec.Removes != "" && shard.DeletionTimestamp == nil {
			shard = nil
		} else if share = l.member.Shares.Get(l.member.ShareKeyOf(shard)); share == nil {
			return []control.Fact{control.FactOf[*work.Share](l.member.ShareKeyOf(shard), "")}
		} else if shard.UID == share.Spec.Shard.UID && shard.Generation < share.Spec.Shard.Generation {
			// The order is older than the stored one. The hub may have been restored, but more likely the cache is behind.
			return []control.Fact{control.FactOf[*work.PoolShard](key, fmt.Sprint(shard.UID, shard.Generation))}
		}
		return nil
	})
	switch {
	case err != nil, shard == nil, share != nil && share.DeletionTimestamp != nil:
		return time.Time{}, err
	case share == nil:
		return time.Time{}, l.begin(ctx, shard)
	}

	unused, err := l.unusedRevisions(ctx, share)
	spec := nextSpec(shard, share, unused)
	if spec.Rank = l.rank(share); !control.Same(&spec, &share.Spec) {
		share = share.DeepCopy()
		share.Spec = spec
		return time.Time{}, errors.Join(err, control.Wrap(l.member.Shares.Save(ctx, control.Untrack(share)), "store the order in Share %s", share.Name))
	}
	wakeAt, reportErr := l.report(ctx, shard, share)
	return wakeAt, errors.Join(err, reportErr)
}

// unusedRevisions returns the earlier revisions that a Share need not store. Such a revision can gain no replicas, so it
// is enough that a pass under this order found none, and that the stored Ledger agrees: this process may be a former leader.
func (l *Link) unusedRevisions(ctx context.Context, share *work.Share) (sets.Set[string], error) {
	summary, unused := l.shares.Summary(share), sets.New[string]()
	for _, r := range share.Spec.Previous {
		if summary.Generation == share.Generation && summary.Revisions != nil && !summary.Revisions.Has(r.Hash) {
			unused.Insert(r.Hash)
		}
	}
	if unused.Len() == 0 {
		return nil, nil
	}
	book, err := l.ledgers.Of(share).Read(ctx)
	if err != nil {
		return nil, err
	}
	for r := range book.All() {
		unused.Delete(r.Revision)
	}
	return unused, nil
}

// rank returns the rank that puts a share above the orphans of the same name, whenever they were copied.
func (l *Link) rank(share *work.Share) int64 {
	rank := share.Spec.Rank
	for _, other := range l.member.Siblings(share) {
		if !share.Spec.Closing && l.hub.Orphan(other) && cluster.Precedence(other, share) > 0 {
			rank = max(rank, other.Spec.Rank+1)
		}
	}
	return rank
}

// begin creates the Share of a PoolShard that has none, or else reports why it is to have none.
func (l *Link) begin(ctx context.Context, shard *work.PoolShard) (err error) {
	m, key := l.member, l.member.ShareKeyOf(shard)
	status := &work.PoolShardStatus{ObservedGeneration: shard.Generation, Removed: shard.DeletionTimestamp != nil}
	if !status.Removed {
		status.Obstacle = m.NotAdmitted(key.Namespace)
	} else if shard.Spec.Removes == disownedUID(shard.Spec.Pool) && m.NotAdmitted(key.Namespace) == nil {
		if err := l.removeDisowned(ctx, shard.Spec.Pool); err != nil {
			return err
		}
	}
	if status.Removed || status.Obstacle != nil {
		return l.writeStatus(ctx, shard, status)
	}
	if m.Namespaces.Get(control.Key{Name: key.Namespace}) == nil {
		err = client.IgnoreAlreadyExists(m.Namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: key.Namespace, Labels: podsecurity.Of(shard.Spec.PodSecurity), Annotations: map[string]string{work.AnnotationCreated: "true"},
		}}))
	}
	if err == nil {
		share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
		share.Spec = nextSpec(shard, share, nil)
		err = m.Shares.Create(ctx, share)
	}
	if err == nil && shard.Status.ObservedGeneration > 0 {
		return l.removeDisownedPages(ctx, key.Namespace) // The PoolShard has had a Share before.
	}
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		status.Obstacle = cluster.NewObstacle(atoll.ReasonPodRefused, "the share cannot be set up: "+err.Error(), 0)
		err = errors.Join(err, l.writeStatus(ctx, shard, status))
	}
	return control.Wrap(err, "set up Share %s", key)
}

// maxStoredTemplates bounds the bytes of templates in a Share, to keep it under etcd's object size.
const maxStoredTemplates = 768 << 10

// nextSpec returns what a Share should say, given its PoolShard and the earlier revisions that no replica uses.
func nextSpec(shard *work.PoolShard, share *work.Share, unused sets.Set[string]) work.ShareSpec {
	spec := nextOrder(shard, share, unused)
	spec.Pods = 0
	for _, role := range spec.Revision.Roles {
		spec.Pods += spec.Replicas * role.GetInstances() * (1 + role.Workers)
	}
	return spec
}

func nextOrder(shard *work.PoolShard, share *work.Share, unused sets.Set[string]) work.ShareSpec {
	spec := *share.Spec.DeepCopy()
	spec.Closing = spec.Closing || shard.DeletionTimestamp != nil
	if shard.Spec.Removes != "" {
		return spec
	}
	shard.Spec.Order.DeepCopyInto(&spec.Order)
	spec.Shard = work.ShardRef{Name: shard.Name, UID: shard.UID, Generation: shard.Generation}

	spec.Previous = slices.DeleteFunc(spec.Previous, func(r work.Revision) bool { return unused.Has(r.Hash) })
	outgoing := share.Spec.Revision
	if outgoing.Hash == spec.Revision.Hash {
		return spec
	}
	previous := slices.DeleteFunc(slices.Clone(spec.Previous), func(r work.Revision) bool { return r.Hash == spec.Revision.Hash })
	if replica.NeedsTemplates(&outgoing) {
		previous = append(previous, outgoing)
	}
	if templateBytes(append(previous, spec.Revision)) > maxStoredTemplates {
		outgoing.DeepCopyInto(&spec.Revision)
	} else {
		spec.Previous = previous
	}
	return *spec.DeepCopy()
}

func templateBytes(revisions []work.Revision) (n int) {
	for _, r := range revisions {
		for _, role := range r.Roles {
			for _, volume := range role.VolumeClaimTemplates {
				n += len(volume.Raw)
			}
			if n += len(role.Template.Raw); role.WorkerTemplate != nil {
				n += len(role.WorkerTemplate.Raw)
			}
		}
	}
	return n
}
