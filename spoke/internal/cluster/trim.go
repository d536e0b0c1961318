package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/resource"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// The agent watches every pod and node of its member, so it keeps only the fields that it reads.

func identity(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
		DeletionGracePeriodSeconds: m.DeletionGracePeriodSeconds, Finalizers: m.Finalizers,
	}
}

// trimPod keeps, of any pod, its node, its priority and its whole request, as Overhead. Of Atoll's own it also keeps the state.
func trimPod(pod *corev1.Pod) *corev1.Pod {
	out := &corev1.Pod{ObjectMeta: identity(&pod.ObjectMeta)}
	out.Spec.NodeName, out.Spec.Overhead, out.Status.Phase = pod.Spec.NodeName, pod.Spec.Overhead, pod.Status.Phase
	out.Spec.Priority = pod.Spec.Priority
	if len(pod.Spec.Containers) > 0 {
		// While a resize is pending, the scheduler counts the larger of the old request and the new.
		out.Spec.Overhead = resource.PodRequests(pod, resource.PodResourcesOptions{UseStatusResources: true})
	}
	if _, owner := replica.Owner(pod); owner == "" {
		if len(pod.OwnerReferences) == 0 && pod.Annotations[work.AnnotationPlace] != "" {
			out.Labels = only(pod.Labels, atoll.LabelPool, atoll.LabelReplica, atoll.LabelClaimUID) // Someone has taken it out of its share.
		}
		return out
	}
	out.OwnerReferences = pod.OwnerReferences
	out.Labels = only(pod.Labels, atoll.LabelPool, atoll.LabelReplica, atoll.LabelRevision, atoll.LabelRole, work.LabelPublished,
		atoll.LabelClaim, atoll.LabelClaimUID, atoll.LabelBusy, atoll.LabelEntry, atoll.LabelAvailable, replica.KueueQueue, replica.KueueManaged)
	out.Annotations = only(pod.Annotations, work.AnnotationPlace, work.AnnotationHolder, work.AnnotationAddedLabels, work.AnnotationAddedAnnotations,
		work.AnnotationRefusal, work.AnnotationAvoids, work.AnnotationVersion, replica.DefaultContainer, corev1.PodDeletionCost)
	out.Spec.RestartPolicy, out.Spec.SchedulerName = pod.Spec.RestartPolicy, pod.Spec.SchedulerName
	for _, matters := range []func(corev1.Volume) bool{replica.SizeLimited, replica.Provisioned} {
		if i := slices.IndexFunc(pod.Spec.Volumes, matters); i >= 0 {
			out.Spec.Volumes = append(out.Spec.Volumes, pod.Spec.Volumes[i])
		}
	}
	keepDependencies(&out.Spec, &pod.Spec)
	out.Status.Reason, out.Status.PodIP, out.Status.NominatedNodeName = pod.Status.Reason, pod.Status.PodIP, pod.Status.NominatedNodeName
	for _, c := range pod.Status.Conditions {
		if (c.Type == corev1.PodReady || c.Type == corev1.DisruptionTarget) && c.Status == corev1.ConditionTrue ||
			c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			out.Status.Conditions = append(out.Status.Conditions, corev1.PodCondition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
		}
	}
	out.Status.InitContainerStatuses = troubled(pod.Status.InitContainerStatuses, false)
	// Once a container has ended, the pod's Ready condition no longer tells of the others.
	ended := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil })
	out.Status.ContainerStatuses = troubled(pod.Status.ContainerStatuses, ended)
	return out
}

// keepDependencies has a trimmed pod name all that the whole one does, in the fields that take least memory.
func keepDependencies(trimmed, whole *corev1.PodSpec) {
	for _, d := range revision.Dependencies(whole) {
		switch ref := (corev1.LocalObjectReference{Name: d.Name}); d.Kind {
		case atoll.KindServiceAccount:
			trimmed.ServiceAccountName = d.Name
		case atoll.KindSecret:
			trimmed.ImagePullSecrets = append(trimmed.ImagePullSecrets, ref)
		default:
			trimmed.Volumes = append(trimmed.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: ref}}})
		}
	}
}

// troubled keeps the containers that wait, have ended or have restarted. With readiness it keeps all, and whether each is ready.
func troubled(statuses []corev1.ContainerStatus, readiness bool) (out []corev1.ContainerStatus) {
	for i := range statuses {
		s := &statuses[i]
		if readiness || s.RestartCount > 0 || s.State.Waiting != nil || s.State.Terminated != nil {
			out = append(out, corev1.ContainerStatus{
				Name: s.Name, Image: s.Image, RestartCount: s.RestartCount, State: s.State, LastTerminationState: s.LastTerminationState,
				Ready: readiness && s.Ready,
			})
		}
	}
	return out
}

func only(m map[string]string, keys ...string) map[string]string {
	out := map[string]string{}
	for _, key := range keys {
		if value, ok := m[key]; ok {
			out[key] = value
		}
	}
	return out
}

func trimNode(node *corev1.Node) *corev1.Node {
	out := &corev1.Node{ObjectMeta: identity(&node.ObjectMeta)}
	out.Labels = node.Labels
	out.Spec.Unschedulable, out.Spec.Taints, out.Status.Allocatable = node.Spec.Unschedulable, node.Spec.Taints, node.Status.Allocatable
	if c := ReadyCondition(node); c.Type != "" {
		out.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
	}
	return out
}

func trimService(service *corev1.Service) *corev1.Service {
	out := &corev1.Service{ObjectMeta: identity(&service.ObjectMeta)}
	out.OwnerReferences, out.Labels = service.OwnerReferences, only(service.Labels, atoll.LabelPool)
	return out
}

func trimVolume(volume *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	out := &corev1.PersistentVolumeClaim{ObjectMeta: identity(&volume.ObjectMeta)}
	out.OwnerReferences, out.Labels = volume.OwnerReferences, only(volume.Labels, atoll.LabelPool, atoll.LabelReplica)
	return out
}
