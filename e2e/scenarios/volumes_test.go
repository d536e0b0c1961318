package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// withVolume gives each pod the volume work, of a class named as the scenario's namespace.
func withVolume(e *h.Env) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) {
		s.VolumeClaimTemplates = []runtime.RawExtension{{Raw: fmt.Appendf(nil,
			`{"metadata":{"name":"work"},"spec":{"accessModes":["ReadWriteOnce"],"storageClassName":%q,"resources":{"requests":{"storage":"1Mi"}}}}`, e.Namespace)}}
	}
}

// volumeOf returns the PersistentVolumeClaim that a pod has as work.
func volumeOf(e *h.Env, m *h.Cluster, pod *corev1.Pod) *corev1.PersistentVolumeClaim {
	e.T.Helper()
	volume := &corev1.PersistentVolumeClaim{}
	i := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == "work" })
	e.Must(m.Get(e.Ctx, e.Key(pod.Spec.Volumes[i].PersistentVolumeClaim.ClaimName), volume))
	return volume
}

// expectVolumeToSurvive deletes a pod of the Claim job, which holds one replica, and returns its replacement.
func expectVolumeToSurvive(e *h.Env) (*h.Cluster, *corev1.Pod) {
	e.T.Helper()
	before := e.GetClaim(e.Hub, "job")
	m, pod := e.PodOf(before.Status.Replicas[0])
	volume := volumeOf(e, m, pod)
	e.Must(m.Delete(e.Ctx, pod))
	after := e.WaitStanding(e.Hub, "job", h.Whole(1, before.Status.LostReplicas+1))
	_, next := e.PodOf(after.Status.Replicas[0])
	e.Must(errors.Join(h.Equal(h.Held(after), h.Held(before)), h.Equal(volumeOf(e, m, next).UID, volume.UID), h.Equal(next.UID == pod.UID, false)))
	return m, next
}

func waitVolumes(e *h.Env, m *h.Cluster, n int) {
	e.T.Helper()
	e.Eventually(fmt.Sprint(n, " volumes"), func() error {
		var volumes corev1.PersistentVolumeClaimList
		return errors.Join(m.List(e.Ctx, &volumes, client.InNamespace(e.Namespace)), h.Equal(len(volumes.Items), n))
	})
}

func TestVolumesOutliveTheirPodsAndGoWithTheReplica(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		shape func(*atoll.PoolSpec)
		pods  int
	}{
		"one pod": {h.Pod(), 1},
		"a group": {groupOf(atoll.RecoveryGroupRecreate, plainRole("main", 1)), 2},
	} {
		t.Run(name, func(t *testing.T) {
			e := h.Shared(t)
			e.Local()
			e.CreatePool("disks", 1, h.On(e.Members[0]), tc.shape, withVolume(e))
			e.WaitPoolReady("disks")
			waitVolumes(e, e.Members[0], tc.pods)
			e.Bind(e.Hub, "job", "disks", 1)
			// The Claim keeps its revision, which the member must go on storing to replace its pod.
			e.EditPool("disks", takingData)
			e.WaitPool("disks", "to have a new revision", func(p *atoll.Pool) error { return h.Equal(p.Status.UpdatedReplicas, 0) })
			m, pod := expectVolumeToSurvive(e)

			used := volumeOf(e, m, pod)
			e.Release(e.Hub, "job")
			e.WaitGone(m, used)
			e.WaitPoolReady("disks")
			waitVolumes(e, m, tc.pods)
			e.Must(e.Hub.Delete(e.Ctx, e.GetPool("disks")))
			waitVolumes(e, m, 0)
		})
	}
}

func TestKubeletsKeepAFileOnAVolumeThroughItsPodsDeletion(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Shared(t)
	m := e.Members[0]
	createForTest(e, m, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: e.Namespace, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Capacity:               corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
		PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/" + e.Namespace, Type: new(corev1.HostPathDirectoryOrCreate)}},
	}})
	// The member has one worker, so the folder is the same for each pod.
	e.CreatePool("disks", 1, h.On(m), withVolume(e), h.Pod(runningScript("exec sleep 1d"), func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "work", MountPath: "/work"}}
	}))
	_, pod := e.PodOf(e.Bind(e.Hub, "job", "disks", 1).Status.Replicas[0])
	expectAnswer(e, m, pod.Name, "echo kept >/work/file", "")
	_, pod = expectVolumeToSurvive(e)
	expectAnswer(e, m, pod.Name, "cat /work/file", "kept")
}
