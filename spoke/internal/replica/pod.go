package replica

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Live reports whether a pod is not being deleted.
func Live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

// IsReady reports whether a pod says that it is Ready, and has an address.
func IsReady(pod *corev1.Pod) bool {
	return pod.Status.PodIP != "" && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Restarts sums the restart counts of a pod's containers, init containers included.
func Restarts(pod *corev1.Pod) (n int32) {
	for _, statuses := range containers(pod) {
		for i := range statuses {
			n += statuses[i].RestartCount
		}
	}
	return n
}

func containers(pod *corev1.Pod) [2][]corev1.ContainerStatus {
	return [2][]corev1.ContainerStatus{pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses}
}

// Stuck returns the reason and the scheduler's or kubelet's message if a pod cannot be scheduled or cannot start.
// A pod that is merely slow has none.
func Stuck(pod *corev1.Pod) (reason, message string) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && pod.Spec.NodeName == "" {
			return atoll.ReasonUnschedulable, c.Message
		}
	}
	for _, statuses := range containers(pod) {
		for i := range statuses {
			waiting := statuses[i].State.Waiting
			if waiting == nil {
				continue
			}
			switch waiting.Reason {
			case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
				return atoll.ReasonImagePullFailed, "image " + statuses[i].Image + " cannot be pulled"
			case "CreateContainerConfigError":
				return atoll.ReasonMissingDependency, waiting.Message
			}
		}
	}
	return "", ""
}

// Describe says how a pod failed: by the container that ended last, or else by the pod's own reason or the cause.
func Describe(name string, pod *corev1.Pod, cause string, now time.Time) *work.Failure {
	failure := &work.Failure{At: work.MillisOf(now), Pod: name, Reason: cause}
	if pod == nil || cause != string(Failed) && cause != string(Restart) {
		return failure
	}
	var last *corev1.ContainerStateTerminated
	for _, statuses := range containers(pod) {
		for i := range statuses {
			status := &statuses[i]
			ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
			if ended == nil || ended.ExitCode == 0 && status.RestartCount == 0 {
				continue
			}
			if last == nil || last.FinishedAt.Before(&ended.FinishedAt) {
				last, failure.Container, failure.ExitCode = ended, status.Name, ended.ExitCode
				failure.Reason = cmp.Or(ended.Reason, cause)
			}
		}
	}
	failure.Reason = names.Clip(cmp.Or(pod.Status.Reason, failure.Reason), 128)
	return failure
}
