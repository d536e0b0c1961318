package replica

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// noData is the version of a pod's data until its holder has given it some.
const noData = "none"

// Data returns the name of the Secret that holds the data of a replica's holder.
func (n Namer) Data(serial int64) string { return n.Replica(serial) + "-data" }

// TakesData reports whether a pod, which may be nil, mounts its holder's data.
func TakesData(pod *corev1.Pod) bool {
	return pod != nil && pod.Annotations[work.AnnotationVersion] != ""
}

// BuildData returns the Secret of a replica, with no data.
func BuildData(share *work.Share, serial int64) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: owned(share, NewNamer(share).Data(serial))}
	secret.Labels = partLabels(share, serial)
	return secret
}

// BuildVolumes returns the PersistentVolumeClaims of the pods at a place, whatever their attempt.
func BuildVolumes(share *work.Share, layout *revision.Layout, ref Ref) (volumes []*corev1.PersistentVolumeClaim) {
	for _, template := range layout.VolumesAt(ref.Place) {
		volume := &corev1.PersistentVolumeClaim{ObjectMeta: owned(share, NewNamer(share).volume(layout, ref, template.Name)), Spec: *template.Spec.DeepCopy()}
		volume.Labels, volume.Annotations = labels.Merge(template.Labels, partLabels(share, ref.Serial)), maps.Clone(template.Annotations)
		volumes = append(volumes, volume)
	}
	return volumes
}

func (n Namer) volume(layout *revision.Layout, ref Ref, name string) string {
	return n.place(layout, ref) + "-" + name
}

// addVolumes gives a pod its PersistentVolumeClaims and its replica's Secret, in place of any volumes of those names. The
// Secret is optional, so the pod starts without it and the kubelet adds the files once it is there.
func addVolumes(pod *corev1.Pod, namer Namer, layout *revision.Layout, ref Ref) {
	add := func(name string, source corev1.VolumeSource) {
		pod.Spec.Volumes = append(slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name }), corev1.Volume{Name: name, VolumeSource: source})
	}
	for _, template := range layout.VolumesAt(ref.Place) {
		add(template.Name, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: namer.volume(layout, ref, template.Name)}})
	}
	if layout.Revision.DataPath == "" {
		return
	}
	add(revision.DataVolume, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: namer.Data(ref.Serial), Optional: new(true)}})
	pod.Annotations[work.AnnotationVersion] = noData
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = append(containers[i].VolumeMounts, corev1.VolumeMount{Name: revision.DataVolume, MountPath: layout.Revision.DataPath, ReadOnly: true})
		}
	}
}

// HasVolumes reports whether a replica has volumes that outlive its pods.
func (v *View) HasVolumes() bool { return v.Layout != nil && v.Layout.Revision.HasVolumes() }
