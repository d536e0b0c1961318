package share

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A Service chooses the pods that can serve by two labels. The keeper's pass says which pods are to have them, and the
// publisher writes them, apart from the other loops so that no create or delete delays it.

// relabelling is the labels that a pod is to have.
type relabelling struct {
	pod              *corev1.Pod
	entry, available bool
}

// patch returns what a pod lacks of them, or nil.
func (r relabelling) patch(pod *corev1.Pod) (labels cluster.LabelPatch) {
	labels.Want(pod, atoll.LabelEntry, trueIf(r.entry))
	labels.Want(pod, atoll.LabelAvailable, trueIf(r.available))
	return labels
}

func trueIf(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// relabel returns the pods of a replica whose labels are wrong. A single pod has what it was built with, unless its Pool
// delivers a Service. A removal that has not reached the Ledger may never come.
func (p *plan) relabel(e *entry, complete bool) (wrong []relabelling) {
	if e.dropped && complete {
		return nil // Its pods are strays.
	}
	labelled := e.grouped() || p.world.Share.Spec.DeliversService()
	for i, pod := range e.Pods {
		if pod.Object == nil || !replica.Live(pod.Object) {
			continue
		}
		r := relabelling{pod: pod.Object, entry: pod.Object.Labels[atoll.LabelEntry] != ""}
		if labelled && e.Layout != nil {
			r.entry = e.Layout.Places[i].Worker == 0
		}
		r.entry = r.entry || labelled && len(e.Pods) == 1
		if r.available = labelled && replica.Kept(e.Record) && e.Available && e.InstanceReady(i); r.patch(pod.Object) != nil {
			wrong = append(wrong, r)
		}
	}
	return wrong
}

// label writes the labels of the replicas that stay before it withdraws those that go, so that a Service is never left empty.
func (k *Keeper) label(ctx context.Context, share *work.Share, _ *ledger.Store) (time.Time, error) {
	m, c := k.member, &k.states.Of(share).outcome.Load().chores
	err := errors.Join(
		control.Each(m.Env, callLimit, c.relabel, func(r relabelling) error {
			if pod := m.Latest(r.pod); pod != nil && r.patch(pod) != nil {
				return m.PatchPod(ctx, pod, cluster.Metadata{Labels: r.patch(pod)})
			}
			return nil
		}),
		control.Each(m.Env, callLimit, c.withdraw, func(pod *corev1.Pod) error { return k.withdraw(ctx, pod) }),
	)
	m.Warn(share, "LabelFailed", err)
	return time.Time{}, err
}

// withdraw takes a pod that is to be deleted out of its Services.
func (k *Keeper) withdraw(ctx context.Context, pod *corev1.Pod) error {
	if pod = k.member.Latest(pod); pod == nil || pod.Labels[atoll.LabelAvailable] == "" || !replica.Live(pod) {
		return nil
	}
	return k.member.PatchPod(ctx, pod, cluster.Metadata{Labels: map[string]*string{atoll.LabelAvailable: nil}})
}
