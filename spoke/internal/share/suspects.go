package share

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// fleeing reports whether an idle replica is to be replaced for being on a suspected node. If no other node suits it, it
// stays until the hub has found it another member.
func (p *plan) fleeing(e *entry) bool {
	return e.Suspected && !p.nodes.Unusable() && e.CanLeaveSuspects()
}

// unbar replaces the pods that wait for a node while they are forbidden one that is well again, since a pod's affinity cannot be
// changed. Such a pod has never run, so this is no failure and takes no other pod with it.
func (p *plan) unbar(e *entry) {
	if e.Layout == nil || !slices.ContainsFunc(e.Pods, p.world.NeedlesslyBarred) {
		return
	}
	r := e.Record.DeepCopy()
	for i, pod := range e.Pods {
		if p.world.NeedlesslyBarred(pod) {
			r.Pods[i] = work.Pod{Attempt: r.Pods[i].Attempt + 1, Joining: r.Pods[i].Joining}
		}
	}
	e.View, e.tentative = p.world.View(r), true
}

// silentNodes begins the message of pods that fit nowhere while they are kept off suspected nodes.
const silentNodes = "a node has stopped renewing its Lease"

// blameSuspects adds the suspected nodes to the scheduler's reason why a pod fits nowhere, which names only an affinity.
func (h hindrance) blameSuspects(suspects sets.Set[string]) hindrance {
	if h.Reason == atoll.ReasonUnschedulable && suspects.Len() > 0 {
		h.Message = fmt.Sprintf("%s (%s), and no other takes the pod: %s", silentNodes, anyOf(sets.List(suspects)), h.Message)
	}
	return h
}
