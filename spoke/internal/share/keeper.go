package share

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

// Keeper keeps a Share.
type Keeper struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Keeper) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := r.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	book, ledgerErr := space.Ledger.Open(ctx)
	if book == nil {
		book = &ledger.Book{}
	}
	if err := r.confirmRevisions(ctx, share, space, book); err != nil {
		return time.Time{}, err
	}
	pods, err := r.confirmStrays(ctx, share, book)
	if err != nil {
		return time.Time{}, err
	}
	share, current := r.Share(key)
	if current != space {
		return time.Time{}, nil
	}
	s := r.read(share, space, book, pods)
	confirmErr := r.confirmAbsences(ctx, s)

	p := decide(s)
	if ledgerErr == nil {
		ledgerErr = space.Ledger.CommitEach(ctx, p.changes())
	}
	committed := space.Ledger.Book()
	r.publish(share, space, p, committed, ledgerErr)
	r.tell(ctx, share, p, committed)
	r.Warn(share, "LedgerFailed", ledgerErr)
	return p.wakeAt, errors.Join(ledgerErr, confirmErr)
}

func (r Keeper) read(share *work.Share, space *cluster.Workspace, book *ledger.Book, pods map[int64][]*corev1.Pod) *snapshot {
	s := &snapshot{
		world: r.World(share, space), book: book,
		pods: pods, services: r.ServicesOfShare.Get(string(share.UID)),
		demands: r.Demands(share), nodes: r.NodeHealth.Overall(), admission: r.Admission(share.Namespace),
		memory: space.Memory.Get(), refusal: space.Refusal.Get(), unmountable: space.Unmountable.Get(),
	}
	s.world.Pods = func(serial int64) []*corev1.Pod { return s.pods[serial] }
	s.memory.Status = cmp.Or(s.memory.Status, &share.Status)
	if book.Term > 0 {
		s.memory.BlindSerial = 0
	} else if s.memory.BlindSerial == 0 {
		s.memory.BlindSerial = blindSerial(share, s.world.Now)
	}
	return s
}

// publish hands the results of a pass to the loops that act on them.
func (r Keeper) publish(share *work.Share, space *cluster.Workspace, p *plan, committed *ledger.Book, ledgerErr error) {
	chores := p.chores(committed, ledgerErr == nil)
	outage := ledgerErr
	if control.Behind(outage) && p.book.Open {
		outage = nil // The retry comes at once.
	}
	summary, memory := p.summarize(outage)
	summary.Empty = summary.Empty && ledgerErr == nil
	space.Memory.Swap(memory)
	oldChores, old := space.Chores.Swap(chores), space.Summary.Swap(summary)

	wake := func(loop *control.Loop, needed bool) {
		if needed {
			loop.Wake(space.Key)
		}
	}
	wake(r.Loops.Builder, len(chores.Build)+len(chores.Services) > 0 || p.refusal.Reason != "" || (chores.Suspect == nil) != (oldChores.Suspect == nil))
	wake(r.Loops.Marker, len(chores.Mark) > 0)
	wake(r.Loops.Reaper, len(chores.Delete)+len(chores.Unpublish)+len(chores.Unserved) > 0 || share.Spec.Closing || hasEmptyPage(committed))
	wake(r.Loops.Recorder, !reflect.DeepEqual(*memory.Status, share.Status))
	// A replica can become bindable without a write to the Ledger, as when its node is uncordoned.
	wake(r.Loops.Allocator, summary.Status.Waiting > 0 && summary.Status.Available > 0 || !reflect.DeepEqual(old.Status.Obstacle, summary.Status.Obstacle))
	if !reflect.DeepEqual(old, summary) {
		for _, shard := range r.ShardsOfShare.Get(string(share.Spec.Shard.UID)) {
			r.Loops.Link.Wake(control.KeyOf(shard))
		}
		if r.ShardsOfShare.Len(string(share.Spec.Shard.UID)) == 0 {
			r.Loops.Report.WakeAfter(r.AgentKey(), time.Second)
		}
	}
}

func hasEmptyPage(book *ledger.Book) bool {
	for i := 0; book != nil && i < len(book.Pages)-1; i++ {
		if len(book.Pages[i].Spec.Replicas) == 0 {
			return true
		}
	}
	return false
}

// tell logs each loss that this pass got into the Ledger, so once each.
func (r Keeper) tell(ctx context.Context, share *work.Share, p *plan, committed *ledger.Book) {
	for _, l := range p.losses {
		if committed == nil || !recorded(l, committed) {
			continue
		}
		name, reason, verb := p.world.Namer.Replica(l.serial), "ReplicaRepaired", "is being repaired"
		if l.whole {
			reason, verb = "ReplicaLost", "is lost"
		}
		r.Metrics.Recovered(l.cause, l.whole)
		log.FromContext(ctx).Info("A replica "+verb, "replica", name, "cause", l.cause, "detail", l.message)
		r.Env.Event(share, corev1.EventTypeWarning, reason, fmt.Sprintf("replica %s %s: %s", name, verb, l.message))
	}
}

func recorded(l loss, book *ledger.Book) bool {
	if l.whole {
		return book.Removed(l.serial)
	}
	now := book.Find(l.serial)
	return now != nil && now.Cause == l.message && (l.stored == nil || l.stored.Cause != l.message)
}

// Recorder stores what the keeper must remember across a restart in the Share's status. It is a loop of its own, so
// that a failed write never delays a repair.
type Recorder struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Recorder) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := r.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	status := space.Memory.Get().Status
	if status == nil || reflect.DeepEqual(*status, share.Status) {
		return time.Time{}, nil
	}
	share = share.DeepCopy()
	status.DeepCopyInto(&share.Status)
	return time.Time{}, r.Shares.SaveStatus(ctx, share)
}
