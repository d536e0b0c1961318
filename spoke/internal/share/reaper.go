package share

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// reap deletes what the Ledger has recorded as removed, and at last a closing Share itself.
func (k *Keeper) reap(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	m, c := k.member, &k.states.Of(share).outcome.Load().chores
	err := errors.Join(
		control.Each(m.Env, callLimit, slices.Compact(slices.Clone(c.shrunk)), func(c creation) error { return k.applyPodGroup(ctx, m.World(share), c) }),
		control.Each(m.Env, callLimit, c.delete, func(pod *corev1.Pod) error { return errors.Join(k.withdraw(ctx, pod), m.DeletePod(ctx, pod)) }),
		control.Each(m.Env, callLimit, c.unqueue, func(pod *corev1.Pod) error { return k.unqueue(ctx, pod) }),
		control.Each(m.Env, callLimit, c.unpublish, func(pod *corev1.Pod) error {
			return m.PatchPod(ctx, pod, cluster.Metadata{Labels: map[string]*string{work.LabelPublished: nil}})
		}),
		removeParts(ctx, m.Env, m.Services, "Service", c.unserved),
		removeParts(ctx, m.Env, m.Volumes, "PersistentVolumeClaim", c.volumes),
		removeParts(ctx, m.Env, m.Data, "Secret", c.data),
	)
	m.Warn(share, "DeleteFailed", err)

	// What was delivered for a Share goes with it, and a pod that is stopping must not lose its NetworkPolicy or its token.
	var wakeAt time.Time
	stays := share.Spec.Closing && share.Spec.Parcels && m.Delivery && k.hasDependencies(share) && !control.Due(c.stoppingUntil, m.Env.Clock.Now(), &wakeAt)
	return wakeAt, errors.Join(err, k.tidy(ctx, share, store, stays))
}

func (k *Keeper) hasDependencies(share *work.Share) bool {
	return len(share.Spec.Deliver) > 0 || slices.ContainsFunc(k.member.PodsOfShare.Get(string(share.UID)), func(pod *corev1.Pod) bool {
		return len(revision.Dependencies(&pod.Spec)) > 0
	})
}

func removeParts[T control.Object](ctx context.Context, env control.Env, table *control.Table[T], kind string, parts []T) error {
	return control.Each(env, callLimit, parts, func(part T) error {
		var none T
		if current := table.Get(control.KeyOf(part)); current == none || current.GetDeletionTimestamp() != nil {
			return nil
		}
		return control.Wrap(parcel.Discreet(part, table.Remove(ctx, part)), "delete %s %s", kind, part.GetName())
	})
}

// tidy deletes Ledger pages that no pod refers to any more, and a closing Share that has nothing left, unless it is to
// stay. It does not wait for pods that are Terminating: on a dead node they are so for ever.
func (k *Keeper) tidy(ctx context.Context, share *work.Share, store *ledger.Store, stays bool) error {
	usedPages := sync.OnceValue(func() []int64 {
		used := sets.New[int64]()
		for _, pod := range k.member.PodsOfShare.Get(string(share.UID)) {
			if ref, ok := replica.RefOf(pod); ok && replica.Live(pod) {
				used.Insert(ledger.PageOf(ref.Serial))
			}
		}
		return used.UnsortedList()
	})
	inUse := func(from, to int64) bool {
		return slices.ContainsFunc(usedPages(), func(page int64) bool { return from <= page && page < to })
	}
	last := k.states.Of(share).outcome.Load()
	empty := last.summary.Generation == share.Generation && last.summary.Revisions != nil && last.summary.Revisions.Len() == 0
	finished := share.Spec.Closing && empty && len(usedPages()) == 0 && last.chores.leftovers() == 0 && !stays
	if err := store.DeletePages(ctx, inUse); err != nil {
		k.nudge(share) // The keeper opens the Ledger again.
		return err
	}
	if !finished {
		return nil
	}
	// Deleting the Share deletes its pods, and this may be a former leader whose Book lacks what a Claim holds.
	stored, err := store.Read(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(stored.Pages, func(page *work.Ledger) bool { return len(page.Spec.Replicas) > 0 }) {
		store.Doubt(stored.Term)
		k.nudge(share)
		return nil
	}
	return control.Wrap(k.member.Shares.Remove(ctx, share), "delete Share %s", share.Name)
}
