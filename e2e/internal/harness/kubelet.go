package harness

import (
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// StartedByHand keeps a template's pods Pending until [Env.StartPods] starts them. It needs the local fleet.
func StartedByHand(t *corev1.PodTemplateSpec) {
	metav1.SetMetaDataLabel(&t.ObjectMeta, fleet.StartLabel, "never")
}

var addresses atomic.Uint32

// StartPods makes pods Ready once they are scheduled, unless they have started already.
func (e *Env) StartPods(c *Cluster, pods ...corev1.Pod) {
	e.T.Helper()
	for _, pod := range pods {
		if pod.Status.Phase != corev1.PodPending {
			continue
		}
		if pod.Spec.NodeName == "" {
			e.Eventually("pod "+pod.Name+" to be scheduled", func() error { return Equal(e.GetPod(c, pod.Name).Spec.NodeName != "", true) })
		}
		e.SetPodStatus(c, pod.Name, func(s *corev1.PodStatus) {
			n := addresses.Add(1)
			s.Phase, s.PodIP, s.PodIPs = corev1.PodRunning, fmt.Sprintf("172.31.%d.%d", n/256, n%256), nil
			s.Conditions = []corev1.PodCondition{{Type: corev1.PodReady}, {Type: corev1.ContainersReady}}
			s.InitContainerStatuses, s.ContainerStatuses = running(pod.Spec.InitContainers), running(pod.Spec.Containers)
		}, Readiness(true))
	}
}

func running(containers []corev1.Container) (statuses []corev1.ContainerStatus) {
	for _, c := range containers {
		statuses = append(statuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
	return statuses
}

// InitRestarted restarts a pod's first init container, and leaves the pod not Ready.
func InitRestarted(s *corev1.PodStatus) {
	Readiness(false)(s)
	s.InitContainerStatuses[0].RestartCount++
	s.InitContainerStatuses[0].LastTerminationState = terminated(2, "Error")
}

// RejectedByKubelet fails a pod as a kubelet does that has no room for it, as after its own restart.
func RejectedByKubelet(s *corev1.PodStatus) {
	*s = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfcpu", Message: "Pod was rejected", QOSClass: s.QOSClass}
}

// EvictedByKubelet ends a pod whose server exits with 0 on SIGTERM.
func EvictedByKubelet(s *corev1.PodStatus) {
	Exited(0, "Completed")(s)
	s.Conditions = append(s.Conditions, corev1.PodCondition{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet})
}

// StoppingIn has a template's pods take some time to stop, which is their grace period. On kind they must ignore SIGTERM too.
func StoppingIn(d time.Duration) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.TerminationGracePeriodSeconds = new(int64(d / time.Second))
		metav1.SetMetaDataAnnotation(&t.ObjectMeta, fleet.StopDelayAnnotation, d.String())
	}
}
