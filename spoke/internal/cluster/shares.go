package cluster

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// source returns the UID that a PoolShard's share is known by: its own, or that of the orphan that it removes.
func source(shard *work.PoolShard) types.UID { return cmp.Or(shard.Spec.Removes, shard.UID) }

// ShareKey returns the key of the Share that copies the PoolShard with a UID. A Share is named after its first PoolShard, and
// keeps that name when a restored Pool takes it over.
func (m *Member) ShareKey(pool work.PoolRef, shard types.UID) control.Key {
	for _, share := range m.SharesOfPool.Get(PoolKey(pool.Namespace, pool.Name)) {
		if share.Spec.Shard.UID == shard {
			return control.KeyOf(share)
		}
	}
	return control.Key{Namespace: pool.Namespace, Name: names.Unique(pool.Name, shard)}
}

// ShareKeyOf returns the key of the Share that a PoolShard is about, or is to take over.
func (m *Member) ShareKeyOf(shard *work.PoolShard) control.Key {
	for _, share := range m.SharesOfPool.Get(PoolKey(shard.Spec.Pool.Namespace, shard.Spec.Pool.Name)) {
		if shard.Spec.Restores != "" && share.Spec.Pool.UID == shard.Spec.Restores && !share.Spec.Closing {
			return control.KeyOf(share)
		}
	}
	return m.ShareKey(shard.Spec.Pool, source(shard))
}

// Share returns a Share, or nil if there is none or it is being deleted.
func (m *Member) Share(key control.Key) *work.Share {
	if share := m.Shares.Get(key); share != nil && share.DeletionTimestamp == nil {
		return share
	}
	return nil
}

// Siblings returns the shares that bear the name of a share's Pool. There are several after a Pool or the hub was replaced.
func (m *Member) Siblings(share *work.Share) []*work.Share {
	return m.SharesOfPool.Get(PoolKey(share.Namespace, share.Spec.Pool.Name))
}

// Precedence orders siblings by their right to new Claims, the least first: closing ones, then by rank, and then by age.
func Precedence(a, b *work.Share) int {
	closing := control.OneIf(b.Spec.Closing) - control.OneIf(a.Spec.Closing)
	return cmp.Or(closing, cmp.Compare(a.Spec.Rank, b.Spec.Rank), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// PerShare holds one package's state for each Share. It goes with the Share, and one of the same name inherits nothing.
type PerShare[T any] struct {
	member *Member
	create func(*work.Share) *T

	mu     sync.Mutex
	states map[types.UID]*T
}

// NewPerShare returns a PerShare whose states come from create, or are zero if that is nil.
func NewPerShare[T any](m *Member, create func(*work.Share) *T) *PerShare[T] {
	if create == nil {
		create = func(*work.Share) *T { return new(T) }
	}
	p := &PerShare[T]{member: m, create: create, states: map[types.UID]*T{}}
	m.Shares.OnChange(func(old, cur *work.Share) {
		if old != nil && Replaced(old, cur) {
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.states, old.UID)
		}
	})
	return p
}

// Of returns a Share's state. If the Share has gone meanwhile, that is a new one which is not kept.
func (p *PerShare[T]) Of(share *work.Share) *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := p.states[share.UID]
	if state == nil {
		if state = p.create(share); !Replaced(share, p.member.Shares.Get(control.KeyOf(share))) {
			p.states[share.UID] = state
		}
	}
	return state
}

// World returns a snapshot of a share's surroundings, with the pods of some replicas.
func (m *Member) World(share *work.Share, records ...*work.Replica) *replica.World {
	pods := make(map[int64][]*corev1.Pod, len(records))
	for _, r := range records {
		pods[r.Serial] = m.podsOfReplica.Get(replicaKey(string(share.UID), r.Serial))
	}
	return m.world(share, pods)
}

// WholeWorld is World with all the share's pods.
func (m *Member) WholeWorld(share *work.Share) *replica.World {
	all, nodes := m.PodsOfShare.Get(string(share.UID)), m.NodeHealth.ByName()
	pods := make(map[int64][]*corev1.Pod, len(all))
	for i, pod := range all {
		if ref, ok := replica.RefOf(pod); ok && pods[ref.Serial] == nil {
			pods[ref.Serial] = all[i : i+1 : i+1]
		} else if ok {
			pods[ref.Serial] = append(pods[ref.Serial], pod)
		}
		if name := pod.Spec.NodeName; name != "" && !nodes[name].Ready {
			m.NodeHealth.update(name) // The table may have news of the node that its handler has yet to pass on.
		}
	}
	return m.world(share, pods)
}

func (m *Member) world(share *work.Share, pods map[int64][]*corev1.Pod) *replica.World {
	w := &replica.World{
		Share: share, Namer: replica.NewNamer(share), Layouts: m.layouts.Of(share).decode(share),
		Pods: pods, Nodes: m.NodeHealth.ByName(), Now: m.Env.Clock.Now(),
	}
	if silences := m.Silences(); share.Spec.Failover.GetNodeSuspicionPeriod() > 0 {
		w.Suspects, w.Deaths = silences.Of(share).Nodes, silences.Deaths
	}
	return w
}

type layoutCache struct {
	mu         sync.Mutex
	generation int64
	byHash     map[string]*revision.Layout
}

// decode returns the layouts of the revisions that a Share stores. One that does not decode is left out.
func (c *layoutCache) decode(share *work.Share) map[string]*revision.Layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.generation == share.Generation && c.byHash != nil {
		return c.byHash
	}
	byHash := map[string]*revision.Layout{}
	for _, stored := range append(slices.Clone(share.Spec.Previous), share.Spec.Revision) {
		if layout := c.byHash[stored.Hash]; layout != nil && reflect.DeepEqual(layout.Revision, stored) {
			byHash[stored.Hash] = layout
		} else if layout, err := revision.Decode(stored); err == nil {
			byHash[stored.Hash] = layout
		}
	}
	c.generation, c.byHash = share.Generation, byHash
	return byHash
}
