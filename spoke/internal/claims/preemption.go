package claims

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const evictLimit = 16

// evict deletes the pods of preempted replicas, apart from the allocator so that it holds up no Claim. It then records
// them as lost, which lets their replacements start and wakes the preemptor, whether or not any pod was left to delete.
func (s *Server) evict(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	book, err := store.Open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	byPreemptor := map[types.UID][]*work.Replica{}
	for _, r := range book.Where(func(r *work.Replica) bool { return r.State == work.Evicting }) {
		byPreemptor[r.Reservation.For] = append(byPreemptor[r.Reservation.For], r)
	}
	err = control.Each(s.member.Env, evictLimit, slices.Sorted(maps.Keys(byPreemptor)), func(preemptor types.UID) error {
		victims := byPreemptor[preemptor]
		err := s.deletePods(ctx, s.member.World(share, victims...), victims)
		var evicted []ledger.Change
		for _, r := range victims {
			if err == nil || !slices.ContainsFunc(s.member.World(share, r).Pods[r.Serial], replica.Live) {
				evicted = append(evicted, ledger.Edit(r, func(r *work.Replica) { r.State = work.Lost }))
			}
		}
		return errors.Join(err, store.CommitEach(ctx, evicted))
	})
	s.member.Warn(share, "EvictionFailed", err)
	return time.Time{}, err
}

// deletePods deletes the pods of one preemptor's victims in parallel. The first error stops the calls that have not begun.
func (s *Server) deletePods(ctx context.Context, w *replica.World, victims []*work.Replica) error {
	var pods []*corev1.Pod
	for _, r := range victims {
		pods = append(pods, w.Pods[r.Serial]...)
	}
	var failed atomic.Bool
	return control.Each(s.member.Env, evictLimit, pods, func(pod *corev1.Pod) error {
		if failed.Load() || replica.Busy(pod) {
			return nil
		}
		err := s.member.DeletePod(ctx, pod)
		failed.CompareAndSwap(false, err != nil)
		return err
	})
}

// chooseVictims returns the fewest held replicas, of priorities strictly below the given one, that free need. It returns nil
// if they cannot. They are taken:
//
//  1. from the lowest priority;
//  2. from the holder that was bound last;
//  3. by the holder's UID;
//  4. newest first.
//
// A together holder loses all or nothing. If that frees more than is needed, others are spared, the last taken first.
func chooseVictims(held []*work.Replica, priority int32, need int) []*work.Replica {
	var chosen [][]*work.Replica
	freed := 0
	for _, unit := range units(held, priority) {
		if freed >= need {
			break
		}
		chosen, freed = append(chosen, unit), freed+len(unit)
	}
	if freed < need {
		return nil
	}
	var victims []*work.Replica
	for _, unit := range slices.Backward(chosen) {
		if freed-len(unit) >= need {
			freed -= len(unit)
		} else {
			victims = append(victims, unit...)
		}
	}
	return victims
}

// units returns what can be taken, in order: single replicas, and all of a together holder's.
func units(held []*work.Replica, priority int32) [][]*work.Replica {
	var lower []*work.Replica
	boundAt := map[string]work.Millis{}
	for _, r := range held {
		if r.Holder.Priority < priority {
			lower = append(lower, r)
			boundAt[string(r.Holder.UID)] = max(boundAt[string(r.Holder.UID)], r.Holder.At)
		}
	}
	slices.SortFunc(lower, func(a, b *work.Replica) int {
		return cmp.Or(
			cmp.Compare(a.Holder.Priority, b.Holder.Priority),
			cmp.Compare(boundAt[string(b.Holder.UID)], boundAt[string(a.Holder.UID)]),
			cmp.Compare(a.Holder.UID, b.Holder.UID),
			cmp.Compare(b.Serial, a.Serial),
		)
	})
	var all [][]*work.Replica
	for i, r := range lower {
		if i > 0 && r.Holder.Together && lower[i-1].Holder.UID == r.Holder.UID {
			all[len(all)-1] = append(all[len(all)-1], r)
		} else {
			all = append(all, []*work.Replica{r})
		}
	}
	return all
}
