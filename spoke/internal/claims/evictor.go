package claims

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const evictLimit = 16

// Evictor deletes the pods of preempted replicas, apart from the allocator so that it holds up no Claim. It then records
// them as lost, which lets their replacements start and wakes the preemptor, whether or not any pod was left to delete.
type Evictor struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (e Evictor) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := e.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	book, err := space.Ledger.Open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	byPreemptor := map[types.UID][]*work.Replica{}
	for r := range book.All() {
		if r.State == work.Evicting {
			byPreemptor[r.Reservation.For] = append(byPreemptor[r.Reservation.For], r)
		}
	}
	w := e.World(share, space)
	err = control.Each(e.Env, evictLimit, slices.Sorted(maps.Keys(byPreemptor)), func(preemptor types.UID) error {
		evicted, err := e.evict(ctx, w, byPreemptor[preemptor])
		return errors.Join(err, space.Ledger.CommitEach(ctx, evicted))
	})
	e.Warn(share, "EvictionFailed", err)
	return time.Time{}, err
}

// evict deletes the pods of one preemptor's victims in parallel, and returns the changes for those that have none left.
// A pod that is already gone is evicted. The first real error stops the evictions that have not begun.
func (e Evictor) evict(ctx context.Context, w *replica.World, victims []*work.Replica) ([]ledger.Change, error) {
	type eviction struct {
		serial int64
		pod    *corev1.Pod
		done   bool
	}
	var evictions []*eviction
	for _, r := range victims {
		for _, pod := range w.Pods(r.Serial) {
			if pod.DeletionTimestamp == nil {
				evictions = append(evictions, &eviction{serial: r.Serial, pod: pod})
			}
		}
	}
	var failed atomic.Bool
	err := control.Each(e.Env, evictLimit, evictions, func(ev *eviction) error {
		if failed.Load() {
			return nil
		}
		if err := e.Pods.Remove(ctx, ev.pod); err != nil {
			failed.Store(true)
			return fmt.Errorf("evict pod %s: %w", ev.pod.Name, err)
		}
		ev.done = true
		return nil
	})

	var changes []ledger.Change
	for _, r := range victims {
		if !slices.ContainsFunc(evictions, func(ev *eviction) bool { return ev.serial == r.Serial && !ev.done }) {
			changes = append(changes, ledger.Edit(r, func(r *work.Replica) { r.State = work.Lost }))
		}
	}
	return changes, err
}
