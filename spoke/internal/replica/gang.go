package replica

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
	"github.com/atoll-dev/atoll/pkg/revision"
)

const (
	volcano = "volcano"
	kueue   = "kueue.x-k8s.io/"
	// KueueManaged is the label, and the finalizer, that Kueue gives the pods that it has taken up.
	KueueManaged = kueue + "managed"
	// KueueQueue is the label that names a pod's LocalQueue.
	KueueQueue = kueue + "queue-name"
	kueueGroup = kueue + "pod-group-name"
)

// addGang makes a pod one of its replica's gang.
func addGang(pod *corev1.Pod, layout *revision.Layout, replica string) {
	switch gang := layout.Revision.Gang; gang.GetScheduler() {
	case atoll.GangVolcano:
		pod.Annotations["scheduling.k8s.io/group-name"] = replica
		// Volcano can be given another name, but the default scheduler would ignore the gang.
		if name := pod.Spec.SchedulerName; name == "" || name == corev1.DefaultSchedulerName {
			pod.Spec.SchedulerName = volcano
		}
	case atoll.GangKueue:
		pod.Labels[KueueQueue], pod.Labels[kueueGroup] = gang.Queue, replica
		pod.Annotations[kueue+"pod-group-total-count"], pod.Annotations[kueue+"pod-group-serving"] = strconv.Itoa(len(layout.Places)), "true"
		if firstWave(layout) < len(layout.Places) {
			pod.Annotations[kueue+"pod-group-fast-admission"] = "true"
		}
		// Kueue would add its gate itself. But where it is missing, the pods would then start one by one, and nobody would know.
		if gate := (corev1.PodSchedulingGate{Name: kueue + "admission"}); !slices.Contains(pod.Spec.SchedulingGates, gate) {
			pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, gate)
		}
	}
}

// firstWave counts the pods that wait for no other role.
func firstWave(layout *revision.Layout) (pods int) {
	for _, role := range layout.Roles {
		if len(role.StartsAfter) == 0 {
			pods += role.Instances * role.Size
		}
	}
	return pods
}

// gated returns the Snag of a pod that waits for Kueue.
func gated(pod *corev1.Pod) Snag {
	if pod.Labels[KueueManaged] == "" {
		return Snag{Reason: atoll.ReasonNotScheduled, Message: "Kueue has not taken the pod up", Wait: ForScheduler}
	}
	return Snag{Reason: atoll.ReasonUnschedulable, Message: "it waits in Kueue's queue " + pod.Labels[KueueQueue], Wait: ForScheduler}
}

// PodGroup is what Atoll sets of Volcano's kind of that name.
type PodGroup struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         struct {
		MinMember    int                 `json:"minMember"`
		MinResources corev1.ResourceList `json:"minResources,omitempty"`
		Queue        string              `json:"queue,omitempty"`
	} `json:"spec"`
}

// BuildPodGroup returns a replica's PodGroup. It belongs to the replica's Service and goes with that, so the agent need not
// watch a kind that a member may lack. Only the first wave must be scheduled at once, but the queue must have room for all.
func BuildPodGroup(service *corev1.Service, layout *revision.Layout) *PodGroup {
	group := &PodGroup{}
	group.APIVersion, group.Kind = "scheduling.volcano.sh/v1beta1", "PodGroup"
	group.Namespace, group.Name, group.Labels = service.Namespace, service.Name, service.Labels
	group.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}}
	group.Spec.MinMember, group.Spec.Queue, group.Spec.MinResources = firstWave(layout), layout.Revision.Gang.Queue, corev1.ResourceList{}
	for _, shape := range layout.Shapes {
		for _, request := range shape.Requests {
			sum := group.Spec.MinResources[request.Name]
			sum.Add(resources.Quantity(request.Name, request.Amount*int64(shape.Pods)))
			group.Spec.MinResources[request.Name] = sum
		}
	}
	return group
}

// NeedsService reports whether the replicas of a revision have a Service.
func NeedsService(r *work.Revision) bool {
	return r.Grouped || r.Gang.GetScheduler() == atoll.GangVolcano
}
