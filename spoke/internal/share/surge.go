package share

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Pods are created and deleted by separate loops. So that maxSurge holds for pods, a replica that a rollout has removed
// keeps its place in the budget until its pods are being deleted.

func (p *plan) countLingering() {
	order := &p.world.Share.Spec
	if order.Budget == (work.Budget{}) {
		return
	}
	staying := sets.New[int64]()
	for _, e := range p.entries {
		if !e.dropped {
			staying.Insert(e.Record.Serial)
		}
	}
	outdated := func(pod *corev1.Pod) bool {
		return replica.Live(pod) && pod.Labels[atoll.LabelRevision] != order.Revision.Hash
	}
	for serial, pods := range p.world.Pods {
		if !staying.Has(serial) && slices.ContainsFunc(pods, outdated) {
			p.lingering++
		}
	}
}

// awaitingRoom returns the new replicas that are not to be built while others linger.
func (p *plan) awaitingRoom() sets.Set[int64] {
	waiting := sets.New[int64]()
	for _, e := range slices.Backward(p.entries) {
		if len(waiting) == p.lingering {
			break
		}
		if e.idle() && len(p.world.Pods[e.Record.Serial]) == 0 {
			waiting.Insert(e.Record.Serial)
		}
	}
	return waiting
}
