package share

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const (
	// stockedPace is added to the keeper's pace while a share has many idle replicas and no Claim waits, so that the changes
	// to several of them share a write of the Ledger.
	stockedPace = 100 * time.Millisecond
	many        = 32
	// nodePace lets nodes that fail together be dealt with in one pass.
	nodePace = 20 * time.Millisecond
	// recordPace keeps two leaders that disagree on a Share's status from taking turns as fast as they can.
	recordPace = time.Second
)

func (k *Keeper) watch() {
	m := k.member
	m.OnPod(k.podChanged)
	m.OnNodeHealth(func(share *work.Share, _ string) { k.keeper.WakeAfter(control.KeyOf(share), nodePace) })
	m.OnSilences(func() { m.EachShare(k.Wake) })
	m.OnAdmission(func(namespace string) {
		m.EachShare(func(share *work.Share) {
			if share.Namespace == namespace {
				k.Wake(share)
				k.prober.Wake(control.KeyOf(share))
			}
		})
	})
	watchParts(k, m.Services)
	watchParts(k, m.Volumes)
	watchParts(k, m.Data)
	m.Shares.OnChange(func(old, cur *work.Share) {
		if cluster.SpecChanged(old, cur) {
			k.Wake(cmp.Or(cur, old))
			k.prober.Wake(control.KeyOf(cmp.Or(cur, old)))
		} else {
			k.recorder.WakeAfter(control.KeyOf(cur), recordPace)
		}
	})
	k.ledgers.OnChange(k.ledgerChanged)
}

func watchParts[T control.Object](k *Keeper, table *control.Table[T]) {
	table.OnChange(func(old, cur T) {
		if share := k.member.Owner(cmp.Or(cur, old)); share != nil {
			k.nudge(share)
		}
	})
}

// Wake asks for a pass of the keeper now.
func (k *Keeper) Wake(share *work.Share) { k.keeper.Wake(control.KeyOf(share)) }

// ClaimsWait says whether Claims are waiting for a share's replicas.
func (k *Keeper) ClaimsWait(share *work.Share, waiting bool) {
	if before := k.states.Of(share).claimsWait.Swap(waiting); waiting && !before {
		k.nudge(share)
	}
}

// nudge wakes the keeper for a change that is no failure.
func (k *Keeper) nudge(share *work.Share) { k.nudgeFor(share, 0) }

// nudgeFor is nudge for a write in which Claims took some replicas.
func (k *Keeper) nudgeFor(share *work.Share, taken int) {
	k.keeper.WakeAfter(control.KeyOf(share), k.member.Pace(share)+slack(&k.Summary(share).Status, taken, k.states.Of(share).claimsWait.Load()))
}

// slack returns how much longer than its pace the keeper may wait.
func slack(last *work.PoolShardStatus, taken int, claimsWait bool) time.Duration {
	if idle := int(last.Starting + last.Available); claimsWait || idle < many || 10*taken > idle {
		return 0
	}
	return stockedPace
}

func (k *Keeper) podChanged(share *work.Share, pod, old, cur *corev1.Pod) {
	if old != nil && cur != nil && old.Labels[atoll.LabelBusy] != cur.Labels[atoll.LabelBusy] {
		k.Wake(share)
	} else if cluster.PodStateChanged(old, cur) {
		if record := k.ledgers.Of(share).Book().RecordOf(pod); record != nil && record.State != work.Lost && failed(old, cur) {
			k.Wake(share)
		} else {
			k.nudge(share)
		}
	} else if old.Spec.NodeName != cur.Spec.NodeName || old.Annotations[work.AnnotationPlace] != cur.Annotations[work.AnnotationPlace] ||
		replica.Busy(old) != replica.Busy(cur) || relabelled(old, cur, atoll.LabelEntry, atoll.LabelAvailable, atoll.LabelRevision, replica.KueueManaged) ||
		!slices.Equal(old.Finalizers, cur.Finalizers) {
		k.nudge(share)
	}
}

func relabelled(old, cur *corev1.Pod, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return old.Labels[key] != cur.Labels[key] })
}

// failed reports whether a change to a pod is one that a repair follows, or that takes its instance out of service.
func failed(old, cur *corev1.Pod) bool {
	return old != nil && (cur == nil || replica.Live(old) && !replica.Live(cur) ||
		old.Labels[atoll.LabelAvailable] != "" && !replica.IsReady(cur) || replica.Ended(cur) || replica.Restarts(cur) > replica.Restarts(old))
}

// ledgerChanged wakes the keeper, and tells of each recovery that was committed.
func (k *Keeper) ledgerChanged(share *work.Share, changes []ledger.Change) {
	if changes == nil {
		k.Wake(share)
		return
	}
	taken := 0
	for _, c := range changes {
		taken += control.OneIf(c.Action == ledger.Bound)
		if reason := recoveryEvents[c.Action]; reason != "" {
			k.metrics.Recovered(c.Cause, c.Action == ledger.Lost)
			k.member.Env.Event(share, corev1.EventTypeWarning, reason, fmt.Sprintf("replica %s %s: %s", replica.NewNamer(share).Replica(c.Serial), c.Action, c.Detail))
		}
	}
	k.nudgeFor(share, taken)
}

var recoveryEvents = map[ledger.Action]string{ledger.Lost: "ReplicaLost", ledger.Repaired: "ReplicaRepaired"}
