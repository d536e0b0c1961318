package replica

import (
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// A pod that takes work by itself labels itself busy, and goes ahead if it then has no deletionTimestamp and is not marked
// for a Claim. The agent writes either of those only on condition that the pod has not changed. So the pod's own
// resourceVersion decides between the three, whatever the Ledger had in mind.

// Busy reports whether a pod has taken work by itself, and is still at it.
func Busy(pod *corev1.Pod) bool {
	return pod.Labels[atoll.LabelBusy] == "true" && Live(pod) && MayGetBusy(pod)
}

// MayGetBusy reports whether a pod could still take work by itself.
func MayGetBusy(pod *corev1.Pod) bool {
	holder := MarkedHolder(pod)
	return !Ended(pod) && (holder == nil || holder.Busy)
}

// BusyHolder returns the holder of a replica with these pods if one of them is Busy, or else nil. No Claim outranks it.
func BusyHolder(pods []*corev1.Pod, now time.Time) *work.Holder {
	i := slices.IndexFunc(pods, Busy)
	if i < 0 {
		return nil
	}
	return &work.Holder{Busy: true, UID: pods[i].UID, Name: pods[i].Name, Priority: math.MaxInt32, At: work.MillisOf(now)}
}

// Objects returns the pods that the replica's places have.
func (v *View) Objects() (pods []*corev1.Pod) {
	for _, pod := range v.Pods {
		if pod.Object != nil {
			pods = append(pods, pod.Object)
		}
	}
	return pods
}

// Reusable reports whether a used replica may be handed out again. Nothing shows when a kubelet has taken a holder's data
// out of a pod, so one that was given any is not.
func Reusable(order *work.ShareSpec, r *work.Replica) bool {
	return order.Recycle == atoll.RecycleReuse && r.Revision == order.Revision.Hash && !order.Closing && r.State != work.Completed && !r.Private
}

// Clean readies a record that is Reusable for its next holder.
func Clean(r *work.Replica) { r.State, r.Holder, r.Cause, r.Retired = work.Cleaning, nil, "", nil }
