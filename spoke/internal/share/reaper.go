package share

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Reaper deletes what the Ledger has recorded as removed, and at last a closing Share itself.
type Reaper struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Reaper) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := r.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	chores := space.Chores.Get()
	err := errors.Join(
		control.Each(r.Env, callLimit, chores.Delete, func(pod *corev1.Pod) error {
			if current := r.Pods.Get(control.KeyOf(pod)); current == nil || current.DeletionTimestamp != nil {
				return nil
			}
			return r.Pods.Remove(ctx, pod)
		}),
		control.Each(r.Env, callLimit, chores.Unpublish, func(pod *corev1.Pod) error {
			return patchMetadata(ctx, r.Member, pod, metadata{Labels: changes{work.LabelPublished: nil}})
		}),
		control.Each(r.Env, callLimit, chores.Unserved, func(service *corev1.Service) error {
			if r.Services.Get(control.KeyOf(service)) == nil {
				return nil
			}
			return r.Services.Remove(ctx, service)
		}),
	)
	r.Warn(share, "DeleteFailed", err)
	return time.Time{}, errors.Join(err, r.tidy(ctx, share, space))
}

// tidy deletes Ledger pages that no pod refers to any more, and a closing Share that has nothing left. It does not wait
// for pods that are Terminating: on a dead node they are so for ever.
func (r Reaper) tidy(ctx context.Context, share *work.Share, space *cluster.Workspace) error {
	var used sets.Set[int64]
	inUse := func() sets.Set[int64] {
		if used == nil {
			used = sets.New[int64]()
			for _, pod := range r.PodsOfShare.Get(string(share.UID)) {
				if ref, ok := replica.RefOf(pod); ok && pod.DeletionTimestamp == nil {
					used.Insert(ledger.PageOf(ref.Serial))
				}
			}
		}
		return used
	}
	anyInUse := func(from, to int64) bool {
		return slices.ContainsFunc(inUse().UnsortedList(), func(page int64) bool { return from <= page && page < to })
	}
	summary := space.Summary.Get()
	finished := share.Spec.Closing && summary.Empty && summary.Generation == share.Generation &&
		inUse().Len() == 0 && len(space.Chores.Get().Unserved) == 0
	if err := space.Ledger.DeletePages(ctx, finished, anyInUse); err != nil {
		r.Nudge(space.Key) // The keeper opens the Ledger again.
		return err
	}
	if book := space.Ledger.Book(); finished && book.Open && len(book.Pages) == 0 {
		return r.Shares.Remove(ctx, share)
	}
	return nil
}
