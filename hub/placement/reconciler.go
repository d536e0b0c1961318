package placement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/lineage"
)

const writeLimit = 16

// RoomPace is how often a Pool that has all its replicas placed looks at a change in a member's room.
const RoomPace = 2 * time.Second

// Reconciler places a Pool.
type Reconciler struct {
	*state.Hub
	gate Gate

	// mu makes plans one at a time, so that each sees the room that the others have taken. It is not held for writes.
	mu sync.Mutex
	// writing holds, by member, the PoolShards that have been planned and are being written.
	writing map[string][]*work.PoolShard

	// remembering guards pools, and what each of them has compiled.
	remembering sync.RWMutex
	pools       map[control.Key]*memory
}

// memory is what is kept of a Pool between passes.
type memory struct {
	uid        types.UID
	generation int64
	compiled   *Compiled
	history    sizing.History
	// untold holds moves that were made and have not reached the Pool's status.
	untold []atoll.Move
}

// New returns a Reconciler. The gate may be nil.
func New(hub *state.Hub, gate Gate) *Reconciler {
	return &Reconciler{Hub: hub, gate: gate, pools: map[control.Key]*memory{}, writing: map[string][]*work.PoolShard{}}
}

// Reconcile is a control.Pass.
func (r *Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	var adoptErr error
	if pool := r.Pools.Get(key); pool != nil && pool.DeletionTimestamp == nil {
		adoptErr = r.adopt(ctx, pool)
	}

	var (
		pool *atoll.Pool
		mem  *memory
		plan Plan
	)
	confirmErr := r.Confirm(ctx, func(confirmed control.Facts) []control.Fact {
		r.releaseRoom(&plan)
		pool = r.Pools.Get(key)
		if mem = r.recall(key, pool); pool == nil {
			return nil
		}
		plan = r.plan(Snapshot{Pool: pool, Compiled: mem.compiled, History: mem.history, Confirmed: confirmed})
		return plan.Doubts
	})
	if pool == nil {
		return time.Time{}, nil
	}
	mem.history = plan.History
	applyErr := errors.Join(confirmErr, r.apply(ctx, &plan))
	if applyErr != nil && !control.Behind(applyErr) {
		r.Env.Event(pool, corev1.EventTypeWarning, "PlacementFailed", applyErr.Error())
	}
	if pool.DeletionTimestamp != nil && applyErr == nil && r.vacated(pool) {
		if !controllerutil.ContainsFinalizer(pool, atoll.Finalizer) {
			return time.Time{}, nil
		}
		return time.Time{}, r.Pools.Edit(ctx, pool, func(p *atoll.Pool) { controllerutil.RemoveFinalizer(p, atoll.Finalizer) })
	}
	return plan.WakeAt, errors.Join(adoptErr, applyErr, r.report(ctx, pool, mem, &plan))
}

// adopt gives a Pool its finalizer and its identity. One that has shares is not taken for restored when an old copy of it is applied.
func (r *Reconciler) adopt(ctx context.Context, pool *atoll.Pool) error {
	mark := !lineage.Marked(pool) && (!lineage.Restored(pool) || lineage.Restores(pool) == "" && len(r.shards(pool)) > 0)
	if !mark && controllerutil.ContainsFinalizer(pool, atoll.Finalizer) {
		return nil
	}
	return r.Pools.Edit(ctx, pool, func(p *atoll.Pool) {
		if controllerutil.AddFinalizer(p, atoll.Finalizer); mark {
			lineage.Mark(p)
		}
	})
}

// recall returns a Pool's memory, brought up to its generation. For no Pool it forgets.
func (r *Reconciler) recall(key control.Key, pool *atoll.Pool) *memory {
	r.remembering.Lock()
	mem := r.pools[key]
	if pool == nil {
		delete(r.pools, key)
	} else if mem == nil || mem.uid != pool.UID {
		mem = &memory{uid: pool.UID, history: sizing.Resume(pool.Status.DesiredReplicas)}
		r.pools[key] = mem
	}
	r.remembering.Unlock()
	if pool != nil && (mem.compiled == nil || mem.generation != pool.Generation) {
		compiled := Compile(pool)
		r.remembering.Lock()
		defer r.remembering.Unlock()
		mem.generation, mem.compiled = pool.Generation, compiled
	}
	return mem
}

// plan completes a Snapshot and decides. The room that the Plan takes counts against other Pools until releaseRoom.
func (r *Reconciler) plan(s Snapshot) Plan {
	pool := s.Pool
	if obj := r.Namespaces.Get(control.Key{Name: pool.Namespace}); obj != nil {
		s.Namespace = labels.Merge(obj.Labels, nil)
	}
	s.Delivery = r.Delivery
	s.Waiting, s.Holdings = r.claims(pool)
	own := map[string]*work.PoolShard{}
	for _, shard := range r.shards(pool) {
		own[shard.Namespace] = shard
	}
	// One member that the Pool selects and that refuses it is enough to say why.
	var refuser *Member
	for _, member := range r.AllMembers() {
		m := Member{Member: member, Shard: own[member.Name]}
		if m.Shard == nil && !s.Compiled.concerns(labelsOf(member)) {
			continue
		}
		// Without the finalizer a Member could be deleted at once, and Claims would lose what they held there.
		if s.Compiled.Judge(&m, s.Namespace, r.gate); m.Verdict == Admitted && m.Shard == nil && !controllerutil.ContainsFinalizer(member, atoll.Finalizer) {
			m.Verdict, m.Why = Undecided, "the hub has yet to put its finalizer on the Member"
		}
		if m.Verdict != Refused || m.Shard != nil {
			s.Members = append(s.Members, m)
		} else if refuser == nil {
			refuser = new(m)
		}
	}
	if len(s.Members) == 0 && refuser != nil {
		s.Members = append(s.Members, *refuser)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	s.Now = r.Env.Clock.Now()
	for i := range s.Members {
		m := &s.Members[i]
		m.Health = r.Liveness.Health(m.Member, s.Now)
		if report := r.Reports.Get(state.AgentKey(m.Name)); report != nil {
			m.Report, m.Promised = &report.Report, Promised(&report.Report, r.ordered(m.Name), pool.UID)
		}
	}
	plan := Decide(s)
	for _, shard := range plan.Write {
		r.writing[shard.Namespace] = append(r.writing[shard.Namespace], shard)
	}
	return plan
}

// claims returns the Waiting and the Holdings of a Snapshot, both from one moment.
func (r *Reconciler) claims(pool *atoll.Pool) ([]*atoll.Claim, map[string]int32) {
	waiting := r.WaitingOfPool.Get(control.KeyOf(pool).String())
	if len(waiting) == 0 || !state.Shared(pool) {
		return waiting, nil
	}
	all, holdings := r.ClaimsOfPool.Get(control.KeyOf(pool).String()), map[string]int32{}
	for _, claim := range all {
		holdings[claim.Namespace] += claim.Status.BoundReplicas
	}
	return slices.DeleteFunc(all, func(c *atoll.Claim) bool { return !state.Waits(c) }), holdings
}

func (r *Reconciler) shards(pool *atoll.Pool) []*work.PoolShard {
	return slices.DeleteFunc(r.ShardsOfPool.Get(control.KeyOf(pool).String()), func(s *work.PoolShard) bool {
		return s.Spec.Pool.UID != pool.UID || s.Spec.Removes != ""
	})
}

// ordered returns a member's PoolShards as they will be once those being written are. The caller holds mu.
func (r *Reconciler) ordered(member string) []*work.PoolShard {
	writing := r.writing[member]
	return append(slices.DeleteFunc(r.ShardsOfMember.Get(member), func(stored *work.PoolShard) bool {
		return slices.ContainsFunc(writing, func(w *work.PoolShard) bool { return w.Name == stored.Name })
	}), writing...)
}

// releaseRoom stops counting a Plan's PoolShards apart from the stored ones. No table tells other Pools of the room that
// comes back from one that was not stored, so it wakes them.
func (r *Reconciler) releaseRoom(plan *Plan) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, shard := range plan.Write {
		member := shard.Namespace
		if r.writing[member] = slices.DeleteFunc(r.writing[member], func(w *work.PoolShard) bool { return w == shard }); len(r.writing[member]) == 0 {
			delete(r.writing, member)
		}
		if Promise(shard) == Promise(r.Shards.Get(control.KeyOf(shard))) {
			continue
		}
		for _, other := range r.ShardsOfMember.Get(member) {
			if other.Name != shard.Name {
				r.Loops.Placement.WakeAfter(state.PoolKey(other.Spec.Pool), RoomPace)
			}
		}
	}
}

func (r *Reconciler) apply(ctx context.Context, plan *Plan) error {
	err := control.Each(r.Env, writeLimit, plan.Write, func(shard *work.PoolShard) error {
		write := r.Shards.Save
		if shard.ResourceVersion == "" {
			write = r.Shards.Create
		}
		if err := write(ctx, control.Untrack(shard.DeepCopy())); err != nil {
			return fmt.Errorf("order the share on %s: %w", shard.Namespace, err)
		}
		return nil
	})
	r.releaseRoom(plan)
	return errors.Join(err, control.Each(r.Env, writeLimit, plan.Delete, func(shard *work.PoolShard) error {
		// The condition keeps a former leader from ending a share that has been filled again.
		if err := r.Shards.RemoveUnchanged(ctx, shard); err != nil {
			return fmt.Errorf("end the share on %s: %w", shard.Namespace, err)
		}
		i := slices.IndexFunc(plan.Status.Members, func(m atoll.PoolMember) bool { return m.Name == shard.Namespace })
		log.FromContext(ctx).Info("Ending a share", "member", shard.Namespace, "cause", plan.Status.Members[i].Reason)
		return nil
	}))
}

// vacated reports whether a deleted Pool has no share left but tombstones on silent members, which wait in its place.
func (r *Reconciler) vacated(pool *atoll.Pool) bool {
	return !slices.ContainsFunc(r.shards(pool), func(shard *work.PoolShard) bool {
		_, health := r.Member(shard.Namespace)
		return health.Connected
	})
}
