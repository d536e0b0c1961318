package replica

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// DefaultContainer is the annotation that names a pod's main container. Its other containers are then sidecars.
const DefaultContainer = "kubectl.kubernetes.io/default-container"

// cutShort reports whether a pod that has Succeeded was ended from outside. The kubelet gives a pod that phase whenever
// its containers exit with 0, also on the SIGTERM of an eviction or of the node's shutdown.
func cutShort(pod *corev1.Pod) bool {
	return pod.Spec.RestartPolicy == corev1.RestartPolicyAlways || pod.Status.Reason != "" ||
		slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
		})
}

// MayHideEviction reports whether a pod seems to have finished, and has a limit on its local storage. An eviction for
// going over such a limit may leave nothing but an Event.
func MayHideEviction(pod *corev1.Pod) bool {
	if pod.Status.Phase != corev1.PodSucceeded || cutShort(pod) {
		return false
	}
	// A cached pod has its whole request as Overhead, and a limit implies a request.
	_, requested := pod.Spec.Overhead[corev1.ResourceEphemeralStorage]
	return requested || slices.ContainsFunc(pod.Spec.Volumes, SizeLimited)
}

// SizeLimited reports whether a volume is an emptyDir with a limit.
func SizeLimited(v corev1.Volume) bool { return v.EmptyDir != nil && v.EmptyDir.SizeLimit != nil }

// progress is how far the ordinary containers of a running pod have got.
type progress uint8

const (
	// working has no container that has ended for good.
	working progress = iota
	// broken has one that has failed for good.
	broken
	// partlyDone has some that have succeeded, and is not known to be done.
	partlyDone
	// done has only sidecars left.
	done
)

// progressOf reads the containers of a pod. The work is its default container if it names one, and otherwise the
// containers of its template, which may be nil. So a container that admission adds is a sidecar.
func progressOf(pod *corev1.Pod, template *corev1.PodTemplateSpec) progress {
	var declared []corev1.Container
	if template != nil {
		declared = template.Spec.Containers
	}
	var succeeded []string
	state := working
	for i := range pod.Status.ContainerStatuses {
		switch s := &pod.Status.ContainerStatuses[i]; {
		case s.State.Terminated == nil || restarts(pod, declared, s):
		case s.State.Terminated.ExitCode != 0:
			state = broken
		default:
			succeeded = append(succeeded, s.Name)
		}
	}
	if len(succeeded) == 0 {
		return state
	}
	workDone := slices.Contains(succeeded, pod.Annotations[DefaultContainer]) ||
		template != nil && !slices.ContainsFunc(declared, func(c corev1.Container) bool { return !slices.Contains(succeeded, c.Name) })
	// With no container left, only the phase that follows tells a completion from an eviction.
	sidecarRuns := slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil })
	switch {
	case workDone && sidecarRuns:
		return done
	case state == broken:
		return broken
	default:
		return partlyDone
	}
}

// restarts reports whether the kubelet may start a container again that has exited.
func restarts(pod *corev1.Pod, declared []corev1.Container, s *corev1.ContainerStatus) bool {
	policy := pod.Spec.RestartPolicy
	for i := range declared {
		if c := &declared[i]; c.Name == s.Name && c.RestartPolicy != nil {
			if len(c.RestartPolicyRules) > 0 {
				return true
			}
			policy = corev1.RestartPolicy(*c.RestartPolicy)
		}
	}
	return policy != corev1.RestartPolicyNever && (policy != corev1.RestartPolicyOnFailure || s.State.Terminated.ExitCode != 0)
}

// restReady reports whether each container of a pod is ready or has succeeded. The pod itself is then never Ready again.
func restReady(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return !s.Ready && (s.State.Terminated == nil || s.State.Terminated.ExitCode != 0)
	})
}

// RunsOn reports whether a pod has neither ended nor been told to stop.
func RunsOn(pod *corev1.Pod) bool { return Live(pod) && !Ended(pod) }
