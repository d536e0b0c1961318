package share

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A replica is removed in the Ledger first, and another loop deletes its pods later. So that a limit on extra replicas holds
// for pods, a removed replica keeps its place in a rollout's budget, and in a step of a rebalance, until they are being deleted.

// countLingering counts the removed replicas of which a pod runs on. A rebalance moves no claimed replica, so one that a
// Claim has released is not reported, and costs the hub no write.
func (p *plan) countLingering() {
	order, removed := &p.world.Share.Spec, maps.Clone(p.world.Pods)
	for _, e := range p.entries {
		if !e.dropped {
			delete(removed, e.Record.Serial)
		}
	}
	idle := func(pod *corev1.Pod) bool { return replica.RunsOn(pod) && pod.Labels[atoll.LabelClaimUID] == "" }
	outdated := func(pod *corev1.Pod) bool {
		return replica.RunsOn(pod) && pod.Labels[atoll.LabelRevision] != order.Revision.Hash
	}
	for _, pods := range removed {
		p.removing += control.OneIf(slices.ContainsFunc(pods, idle))
		p.lingering += control.OneIf(order.Budget != work.Budget{} && slices.ContainsFunc(pods, outdated))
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
