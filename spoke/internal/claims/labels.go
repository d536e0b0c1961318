package claims

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// damagedLabels returns the patch that puts back those of Atoll's labels that someone has removed from a pod, changed or
// added, or nil. It leaves a pod that is yet to be recorded or marked. The holder is nil if there is none, or it is unknown.
func damagedLabels(w *replica.World, r *work.Replica, pod *corev1.Pod, holder *claim) (patch cluster.LabelPatch) {
	place := slices.IndexFunc(r.Pods, func(p work.Pod) bool { return p.UID == pod.UID })
	if place < 0 || !replica.Kept(r) || !replica.Live(pod) || mismarked(r, pod) {
		return nil
	}
	want := func(key, value string) { patch.Want(pod, key, value) }
	if layout := w.Layouts[r.Revision]; layout != nil && place < len(layout.Places) {
		for key, value := range replica.OwnLabels(w.Share, layout, w.Namer.Replica(r.Serial), place) {
			want(key, value)
		}
	}
	switch {
	case r.Holder == nil, r.Busy():
		want(atoll.LabelClaim, "")
		want(atoll.LabelClaimUID, "")
	case holder != nil:
		want(atoll.LabelClaim, holder.Ref.Name)
		want(atoll.LabelClaimUID, string(holder.Ref.UID))
	}
	return patch
}
