package claims

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// warn notes what is planned that may cost a Claim a replica that it holds.
func (h *holding) warn(w *replica.World, v *replica.View, member string) {
	for _, pod := range v.Pods {
		if !v.Cordoned || !pod.Scheduled() || pod.State == replica.Lost || pod.State == replica.Finished {
			continue
		}
		name := pod.Object.Spec.NodeName
		reason, state := atoll.ReasonNodeGoing, "is about to be removed"
		if w.Nodes[name].Bar.Key == corev1.TaintNodeUnschedulable {
			reason, state = atoll.ReasonNodeCordoned, "is cordoned, as before a drain"
		}
		if w.Nodes[name].Cordoned {
			h.Warn(&work.Disruption{Reason: reason, Message: fmt.Sprintf("node %s of %s, which runs pod %s, %s: save the work and release the Claim", name, member, pod.Object.Name, state)})
		}
	}
	if order := &w.Share.Spec; order.Draining {
		h.Warn(&work.Disruption{Reason: atoll.ReasonMemberDraining, Message: "member " + member + " is being drained: save the work and release the Claim", At: order.EvictAt})
	}
}
