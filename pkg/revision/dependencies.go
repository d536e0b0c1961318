package revision

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// everywhere holds the objects that Kubernetes makes in each namespace of each cluster.
var everywhere = []atoll.Dependency{{Kind: atoll.KindServiceAccount, Name: "default"}, {Kind: atoll.KindConfigMap, Name: "kube-root-ca.crt"}}

// dependencies collects objects, each once.
type dependencies []atoll.Dependency

func (d *dependencies) add(kind atoll.DependencyKind, name string) {
	if found := (atoll.Dependency{Kind: kind, Name: name}); name != "" && !slices.Contains(everywhere, found) && !slices.Contains(*d, found) {
		*d = append(*d, found)
	}
}

// Dependencies returns the ConfigMaps, Secrets and ServiceAccounts that pods name.
func Dependencies(pods ...*corev1.PodSpec) []atoll.Dependency {
	var d dependencies
	for _, pod := range pods {
		d.add(atoll.KindServiceAccount, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount))
		for _, secret := range pod.ImagePullSecrets {
			d.add(atoll.KindSecret, secret.Name)
		}
		for i := range pod.Volumes {
			if pod.Volumes[i].Name != DataVolume {
				d.ofVolume(&pod.Volumes[i].VolumeSource)
			}
		}
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				d.ofContainer(&containers[i])
			}
		}
	}
	return d
}

func (d *dependencies) ofVolume(v *corev1.VolumeSource) {
	switch {
	case v.ConfigMap != nil:
		d.add(atoll.KindConfigMap, v.ConfigMap.Name)
	case v.Secret != nil:
		d.add(atoll.KindSecret, v.Secret.SecretName)
	case v.CSI != nil && v.CSI.NodePublishSecretRef != nil:
		d.add(atoll.KindSecret, v.CSI.NodePublishSecretRef.Name)
	case v.ISCSI != nil && v.ISCSI.SecretRef != nil:
		d.add(atoll.KindSecret, v.ISCSI.SecretRef.Name)
	case v.FlexVolume != nil && v.FlexVolume.SecretRef != nil:
		d.add(atoll.KindSecret, v.FlexVolume.SecretRef.Name)
	case v.AzureFile != nil:
		d.add(atoll.KindSecret, v.AzureFile.SecretName)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if source.ConfigMap != nil {
				d.add(atoll.KindConfigMap, source.ConfigMap.Name)
			} else if source.Secret != nil {
				d.add(atoll.KindSecret, source.Secret.Name)
			}
		}
	}
}

func (d *dependencies) ofContainer(c *corev1.Container) {
	for _, source := range c.EnvFrom {
		if source.ConfigMapRef != nil {
			d.add(atoll.KindConfigMap, source.ConfigMapRef.Name)
		} else if source.SecretRef != nil {
			d.add(atoll.KindSecret, source.SecretRef.Name)
		}
	}
	for _, variable := range c.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.ConfigMapKeyRef != nil:
			d.add(atoll.KindConfigMap, from.ConfigMapKeyRef.Name)
		case from.SecretKeyRef != nil:
			d.add(atoll.KindSecret, from.SecretKeyRef.Name)
		}
	}
}
