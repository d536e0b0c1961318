package cluster

import (
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Cell holds a value that one loop writes and others read. The value is replaced, never changed.
type Cell[T any] struct {
	mu    sync.Mutex
	value T
}

// Get returns the value.
func (c *Cell[T]) Get() T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value
}

// Swap stores a value and returns the one before.
func (c *Cell[T]) Swap(value T) (old T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old, c.value = c.value, value
	return old
}

// Workspace is what the loops of one Share hand each other. It belongs to the Share's UID.
type Workspace struct {
	Key    control.Key
	Namer  replica.Namer
	Ledger *ledger.Store

	// Summary, Chores and Memory are written by the keeper.
	Summary Cell[Summary]
	Chores  Cell[Chores]
	Memory  Cell[KeeperMemory]
	// Verdicts is written by the allocator, for each Demand that it left short.
	Verdicts Cell[map[types.UID]Verdict]
	// Refusal and Unmountable are written by the builder.
	Refusal, Unmountable Cell[obstacle.Hindrance]
	// ReportedAt is when the link last wrote the Summary to the hub.
	ReportedAt Cell[time.Time]
	// Rush is told of each step in serving a Claim or route.
	Rush Rush

	layouts Cell[decodedLayouts]
}

// Summary is the keeper's last account of a share.
type Summary struct {
	Status work.PoolShardStatus
	// Generation is that of the Share that it was made from, or 0 before the first pass.
	Generation int64
	// Revisions holds the hashes that replicas are built from. It is nil while the Ledger cannot tell.
	Revisions sets.Set[string]
	// Empty is set when the Ledger is open and lists no replica.
	Empty bool
}

// Chores is the work on pods that the keeper leaves to other loops, so that slow calls never delay its next pass.
// A list may be out of date when it is used: removals are final, and creates and marks are checked again.
type Chores struct {
	// Build holds the first of the pods to create.
	Build []Order
	// Services holds the groups that have no Service.
	Services []int64
	// Suspect is a pod that has been scheduled for a while and has no container yet.
	Suspect *corev1.Pod
	// Delete holds pods that belong to no replica, and Unpublish those that a group's Service must stop resolving.
	Delete, Unpublish []*corev1.Pod
	// Unserved holds the Services of groups that are no more.
	Unserved []*corev1.Service
	// Mark holds the replicas whose pods do not show their holder.
	Mark []int64
}

// Order is a pod to create.
type Order struct {
	replica.Ref
	Revision string
}

// KeeperMemory is what the keeper carries from one pass to the next.
type KeeperMemory struct {
	// Status is what the Share's status should be, whether or not it could be written. It is nil before the first pass.
	Status *work.ShareStatus
	// WaitingSince is when each Demand was first seen short.
	WaitingSince map[types.UID]time.Time
	// BlindSerial is where new replicas are numbered from while the Ledger has never been read.
	BlindSerial int64
	// Unstored holds revisions that the API server has confirmed the Share does not store.
	Unstored sets.Set[string]
}

// Verdict says why the allocator left a Demand short.
type Verdict struct {
	claimstatus.Why
	Generation int64
	Name       string
	Routed     bool
}

type decodedLayouts struct {
	generation int64
	byHash     map[string]*revision.Layout
}

// ShareKey returns the key of the Share that copies a PoolShard.
func ShareKey(pool work.PoolRef, shard types.UID) control.Key {
	return control.Key{Namespace: pool.Namespace, Name: names.Unique(pool.Name, shard)}
}

// Share returns a Share and its Workspace, or nil if there is no such Share or it is being deleted.
func (m *Member) Share(key control.Key) (*work.Share, *Workspace) {
	m.mu.Lock()
	defer m.mu.Unlock()
	share := m.Shares.Get(key)
	if share == nil || share.DeletionTimestamp != nil {
		return nil, nil
	}
	space := m.workspaces[share.UID]
	if space == nil {
		space = &Workspace{Key: key, Namer: replica.NewNamer(share)}
		space.Ledger = ledger.NewStore(m.Env, m.Client, share, func(changes []ledger.Change) { m.ledgerChanged(key, changes) })
		m.workspaces[share.UID] = space
	}
	return share, space
}

func (m *Member) dropWorkspace(old, cur *work.Share) {
	if old != nil && (cur == nil || cur.UID != old.UID) {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.workspaces, old.UID)
	}
}

// World returns a share's surroundings, read from the tables as they are needed.
func (m *Member) World(share *work.Share, space *Workspace) *replica.World {
	return &replica.World{
		Share: share, Namer: space.Namer, Layouts: space.decode(share), Node: m.NodeHealth.Node, Now: m.Env.Clock.Now(),
		Pods: func(serial int64) []*corev1.Pod { return m.podsOfReplica.Get(replicaKey(share.UID, serial)) },
	}
}

// decode returns the layouts of the revisions that a Share stores. One that does not decode is left out.
func (w *Workspace) decode(share *work.Share) map[string]*revision.Layout {
	cached := w.layouts.Get()
	if cached.generation == share.Generation && cached.byHash != nil {
		return cached.byHash
	}
	byHash := map[string]*revision.Layout{}
	for _, stored := range append([]work.Revision{share.Spec.Revision}, share.Spec.Previous...) {
		if layout := cached.byHash[stored.Hash]; layout != nil && reflect.DeepEqual(layout.Revision, stored) && byHash[stored.Hash] == nil {
			byHash[stored.Hash] = layout
		} else if layout, err := revision.Decode(stored); err == nil && byHash[stored.Hash] == nil {
			byHash[stored.Hash] = layout
		}
	}
	w.layouts.Swap(decodedLayouts{generation: share.Generation, byHash: byHash})
	return byHash
}
