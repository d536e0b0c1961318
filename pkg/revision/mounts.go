package revision

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// CheckMounts returns an error for a mount whose volume neither the template nor an override has. The hub does not refuse
// such a template, since a member's admission could add the volume.
func (s *Set) CheckMounts() error {
	for _, role := range s.stacked.roles {
		for _, t := range []*template{role.entry, role.worker} {
			pod, volumes := &t.spec.Spec, slices.Clone(t.spec.Spec.Volumes)
			for _, v := range role.volumes {
				volumes = append(volumes, corev1.Volume{Name: v.claim.Name})
			}
			if err := cmp.Or(checkMounts(t.path+".spec.initContainers", pod.InitContainers, volumes),
				checkMounts(t.path+".spec.containers", pod.Containers, volumes)); err != nil {
				return brief(err)
			}
		}
	}
	return nil
}

func checkMounts(path string, containers []corev1.Container, volumes []corev1.Volume) error {
	for i := range containers {
		for j, mount := range containers[i].VolumeMounts {
			if !slices.ContainsFunc(volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
				return faultf(fmt.Sprintf("%s[%d].volumeMounts[%d].name", path, i, j), "the pod has no volume %q: add it to volumes, or correct the name", mount.Name)
			}
		}
	}
	return nil
}
