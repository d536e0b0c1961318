package replica

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// Annotations that node autoscalers read.
const (
	SafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// IdleMetadata returns the labels and annotations that a pod has from its template while nobody holds it.
func IdleMetadata(template *corev1.PodTemplateSpec) (labels, annotations map[string]string) {
	labels, annotations = map[string]string{}, map[string]string{SafeToEvict: "true"}
	maps.Copy(labels, template.Labels)
	maps.Copy(annotations, template.Annotations)
	return labels, annotations
}

// BuildPod returns the pod for a place in a replica.
func BuildPod(share *work.Share, layout *revision.Layout, ref Ref) *corev1.Pod {
	namer := NewNamer(share)
	name := namer.Replica(ref.Serial)
	place := layout.Places[ref.Place]
	role := layout.Roles[place.Role]

	pod := &corev1.Pod{ObjectMeta: owned(share, namer.Pod(layout, ref)), Spec: *place.Template.Spec.DeepCopy()}
	pod.Finalizers = slices.Clone(place.Template.Finalizers)
	pod.Labels, pod.Annotations = IdleMetadata(place.Template)
	pod.Labels[atoll.LabelPool] = share.Spec.Pool.Name
	pod.Labels[atoll.LabelReplica] = name
	pod.Labels[atoll.LabelRole] = role.Name
	pod.Labels[atoll.LabelRevision] = layout.Revision.Hash
	pod.Annotations[work.AnnotationPlace] = ref.String()
	if !layout.Revision.Grouped {
		return pod
	}

	pod.Labels[work.LabelPublished] = "true"
	pod.Spec.Hostname, pod.Spec.Subdomain = place.Hostname, name
	service := name + "." + share.Namespace + ".svc"
	env := []corev1.EnvVar{
		{Name: "ATOLL_REPLICA", Value: name},
		{Name: "ATOLL_ROLE", Value: role.Name},
		{Name: "ATOLL_INSTANCE_INDEX", Value: strconv.Itoa(place.Instance)},
		{Name: "ATOLL_WORKER_INDEX", Value: strconv.Itoa(place.Worker)},
		{Name: "ATOLL_INSTANCE_SIZE", Value: strconv.Itoa(role.Size)},
		{Name: "ATOLL_ENTRY_ADDRESS", Value: layout.Places[ref.Place-place.Worker].Hostname + "." + service},
		{Name: "ATOLL_SERVICE", Value: service},
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// Ours come first, so that the template's own variables can refer to them, or override them.
			containers[i].Env = slices.Concat(env, containers[i].Env)
		}
	}
	return pod
}

// BuildService returns a group's headless Service. It publishes unready pods, since they need each other to start.
func BuildService(share *work.Share, serial int64) *corev1.Service {
	name := NewNamer(share).Replica(serial)
	service := &corev1.Service{ObjectMeta: owned(share, name), Spec: corev1.ServiceSpec{
		ClusterIP:                corev1.ClusterIPNone,
		PublishNotReadyAddresses: true,
		Selector:                 map[string]string{atoll.LabelReplica: name, work.LabelPublished: "true"},
	}}
	service.Labels = map[string]string{
		atoll.LabelPool: share.Spec.Pool.Name, atoll.LabelReplica: name, work.LabelShare: string(share.UID),
	}
	return service
}

func owned(share *work.Share, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       share.Namespace,
		Name:            name,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(share, work.GroupVersion.WithKind("Share"))},
	}
}
