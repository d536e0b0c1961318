package fleet

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// addVolume creates the made-up PersistentVolume to which the stage volume-bind binds the volumes of all replicas.
func (c clusterStart) addVolume(ctx context.Context) error {
	clientset, err := c.Clientset(c.name)
	if err != nil {
		return err
	}
	_, err = clientset.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "atoll-fleet"},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName:       "atoll-fleet",
			AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany},
			Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Pi")},
			PersistentVolumeSource: corev1.PersistentVolumeSource{NFS: &corev1.NFSVolumeSource{Server: "nowhere.invalid", Path: "/"}},
		},
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the PersistentVolume of %s: %w", c.name, err)
	}
	return nil
}
