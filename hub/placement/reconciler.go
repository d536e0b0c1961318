package placement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

const writeLimit = 16

// Reconciler places a Pool.
type Reconciler struct {
	*state.Hub
	gate Gate

	// mu makes plans one at a time, so that each sees the room that the others have taken. It is not held for writes.
	mu    sync.Mutex
	pools map[control.Key]*memory
	// writing holds, by member, the PoolShards that have been planned and are being written.
	writing map[string][]*work.PoolShard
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

// Reconcile implements control.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	var adoptErr error
	if pool := r.Pools.Get(key); pool != nil && pool.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(pool, atoll.Finalizer) {
		adoptErr = r.Pools.Edit(ctx, pool, func(p *atoll.Pool) { controllerutil.AddFinalizer(p, atoll.Finalizer) })
	}
	pool := r.Pools.Get(key)
	mem := r.recall(key, pool)
	if pool == nil {
		return time.Time{}, nil
	}

	plan := r.plan(pool, mem)
	applyErr := r.apply(ctx, &plan)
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

// recall returns a Pool's memory, brought up to its generation. For no Pool it forgets.
func (r *Reconciler) recall(key control.Key, pool *atoll.Pool) *memory {
	r.mu.Lock()
	mem := r.pools[key]
	if pool == nil {
		delete(r.pools, key)
	} else if mem == nil || mem.uid != pool.UID {
		mem = &memory{uid: pool.UID, history: sizing.Resume(pool.Status.DesiredReplicas)}
		r.pools[key] = mem
	}
	r.mu.Unlock()
	if pool != nil && (mem.compiled == nil || mem.generation != pool.Generation) {
		mem.generation, mem.compiled = pool.Generation, Compile(pool)
	}
	return mem
}

func (r *Reconciler) plan(pool *atoll.Pool, mem *memory) Plan {
	s := Snapshot{Pool: pool, Compiled: mem.compiled, Gate: r.gate, History: mem.history}
	if namespace := r.Namespaces.Get(control.Key{Name: pool.Namespace}); namespace != nil {
		s.Namespace = labels.Merge(namespace.Labels, nil)
	}
	own := map[string]*work.PoolShard{}
	for _, shard := range r.shards(pool) {
		own[shard.Namespace] = shard
	}
	// One member that the Pool selects and that refuses it is enough to say why.
	var refuser *Member
	for _, member := range r.Members.List() {
		m := Member{Member: member, Shard: own[member.Name]}
		if verdict, _ := s.eligible(&m); verdict != Refused || m.Shard != nil {
			s.Members = append(s.Members, m)
		} else if (refuser == nil || m.Name < refuser.Name) && s.Compiled.Rules.selector.Matches(labels.Set(m.Labels)) {
			refuser = &Member{Member: member}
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
	mem.history = plan.History
	for _, shard := range plan.Write {
		r.writing[shard.Namespace] = append(r.writing[shard.Namespace], shard)
	}
	return plan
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

func (r *Reconciler) apply(ctx context.Context, plan *Plan) error {
	err := control.Each(r.Env, writeLimit, plan.Write, func(shard *work.PoolShard) error {
		if shard.ResourceVersion == "" {
			return r.Shards.Create(ctx, shard.DeepCopy())
		}
		return r.Shards.Save(ctx, shard.DeepCopy())
	})
	r.mu.Lock()
	for _, shard := range plan.Write {
		if r.writing[shard.Namespace] = slices.DeleteFunc(r.writing[shard.Namespace], func(w *work.PoolShard) bool { return w == shard }); len(r.writing[shard.Namespace]) == 0 {
			delete(r.writing, shard.Namespace)
		}
	}
	r.mu.Unlock()
	return errors.Join(err, control.Each(r.Env, writeLimit, plan.Delete, func(shard *work.PoolShard) error {
		key := control.Key{Name: shard.Namespace}
		if live, err := r.Members.Refresh(ctx, key); live == nil || live.UID != plan.judged[key.Name] {
			return err // The plan was made for another Member of this name, and the read wakes the next pass.
		}
		return r.Shards.RemoveUnchanged(ctx, shard) // A former leader must not end a share that has been filled again.
	}))
}

// vacated reports whether a deleted Pool has no share left but tombstones on silent members, which wait in its place.
func (r *Reconciler) vacated(pool *atoll.Pool) bool {
	return !slices.ContainsFunc(r.shards(pool), func(shard *work.PoolShard) bool {
		_, health := r.Member(shard.Namespace)
		return health.Connected
	})
}

func (r *Reconciler) report(ctx context.Context, pool *atoll.Pool, mem *memory, plan *Plan) error {
	ref := work.PoolRef{Name: pool.Name, UID: pool.UID}
	var moved []string
	for _, move := range plan.made(func(member string) *work.PoolShard { return r.Shards.Get(state.ShardKey(ref, member)) }) {
		mem.untold = append(mem.untold, move)
		log.FromContext(ctx).Info("Moving replicas", "replicas", move.Replicas, "from", move.From, "to", move.To, "reason", move.Reason)
		moved = append(moved, fmt.Sprintf("%d replicas move from %s to %s: %s", move.Replicas, move.From, move.To, move.Reason))
	}
	if len(moved) > 0 {
		// Events of one reason on one version of an object are merged, and keep only the first message.
		r.Env.Event(pool, corev1.EventTypeNormal, "Moved", strings.Join(moved, "; "))
	}
	status := &plan.Status
	status.Moves = slices.Concat(pool.Status.Moves, mem.untold)
	status.Moves = status.Moves[max(0, len(status.Moves)-maxMoves):]
	if equality.Semantic.DeepEqual(status, &pool.Status) {
		return nil
	}
	updated := pool.DeepCopy()
	status.DeepCopyInto(&updated.Status)
	if err := r.Pools.SaveStatus(ctx, updated); err != nil {
		mem.untold = mem.untold[max(0, len(mem.untold)-maxMoves):]
		return err
	}
	mem.untold = nil
	r.announce(pool, updated)
	return nil
}

// announce records an Event for each new failure and each new reason why a Pool cannot be what it should.
func (r *Reconciler) announce(old, cur *atoll.Pool) {
	if f := cur.Status.LastFailure; f != nil && !equality.Semantic.DeepEqual(f, old.Status.LastFailure) {
		message := fmt.Sprintf("pod %s on %s: %s", f.Pod, f.Member, f.Reason)
		if f.Container != "" {
			message += fmt.Sprintf(": container %s exited with code %d", f.Container, f.ExitCode)
		}
		r.Env.Event(cur, corev1.EventTypeWarning, "PodFailed", message)
	}
	for _, c := range cur.Status.Conditions {
		bad := c.Type == atoll.ConditionStalled || c.Reason == atoll.ReasonRolloutStalled && c.Type == atoll.ConditionProgressing ||
			c.Type == atoll.ConditionPlaced && c.Reason != atoll.ReasonAllPlaced
		if before := meta.FindStatusCondition(old.Status.Conditions, c.Type); bad && (before == nil || before.Reason != c.Reason) {
			r.Env.Event(cur, corev1.EventTypeWarning, c.Reason, c.Message)
		}
	}
}
