package replica

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// What has become of a pod is judged by looking only at current state, never at the event that woke the
// caller, so a missed or repeated event changes nothing.

// State is what has become of a pod.
type State uint8

// The states.
const (
	// Starting has not been created, or is Pending.
	Starting State = iota
	Ready
	// Unready is running but not Ready, or cannot be vouched for.
	Unready
	// Restarted has had a container restart since it was last recorded Ready.
	Restarted
	// Finished has succeeded, at least in some of its containers.
	Finished
	// Lost will not come back.
	Lost
)

// Cause says why a pod is Lost or Restarted.
type Cause string

// The causes.
const (
	Deleted      Cause = "Deleted"
	Failed       Cause = "Failed"
	Evicted      Cause = "Evicted"
	NodeNotReady Cause = "NodeNotReady"
	NodeDeleted  Cause = "NodeDeleted"
	Restart      Cause = "ContainerRestarted"
)

// Node is what is known of a pod's node. The zero value is a node that has not been seen.
type Node struct {
	Seen, Ready bool
	// Joining is set for a node that has never been Ready. It has not failed.
	Joining bool
	// Cordoned is set if the node is cordoned or about to be removed. Bar is then the taint that keeps new pods off it, if any.
	Cordoned bool
	Bar      work.Taint
	// Gone is set once the API server has confirmed that there is no such node.
	Gone          bool
	NotReadySince time.Time
}

// Evidence is what is known of one place in a replica.
type Evidence struct {
	// Pod is nil if the cache has none.
	Pod    *corev1.Pod
	Record work.Pod
	// Template is nil if the pod's revision is no longer stored.
	Template *corev1.PodTemplateSpec
	// Gone is set once the API server has confirmed that the recorded pod does not exist.
	Gone      bool
	Node      Node
	NodeGrace time.Duration
	// Forgiving accepts a restart once the pod is Ready again.
	Forgiving bool
}

// Fate is a pod's State, and the details that go with it.
type Fate struct {
	State State
	Cause Cause
	// Partly is set for a Finished pod that may have work left.
	Partly bool
	// Stranded is set for a pod on a node that is NotReady.
	Stranded bool
	// LostAt is when a stranded pod will be Lost.
	LostAt time.Time
}

// Classify returns Finished for a pod that is recorded so, and otherwise the first of these that applies:
//
//  1. No pod: Starting if there never was one, Lost once its absence is confirmed, and until then Unready.
//  2. Another pod under the same name, or a deletionTimestamp: Lost, however long it stays Terminating.
//  3. Failed is Lost. Succeeded is Finished, or Lost if the pod was cut short.
//  4. The work has succeeded, and only sidecars run on: Finished. A container has failed for good: Lost.
//  5. A node that is gone, or NotReady past the grace period: Lost. Within it, or not seen yet: Unready.
//  6. More restarts than recorded: Restarted, unless it is Ready again and that is forgiven.
//  7. Some containers have succeeded and the rest are ready: partly Finished.
//  8. Ready if it says so and has an address, Starting if it is Pending, and otherwise Unready.
func Classify(e Evidence, now time.Time) Fate {
	pod := e.Pod
	switch {
	case e.Record.Finished:
		return Fate{State: Finished}
	case pod == nil && e.Record.UID == "":
		return Fate{State: Starting}
	case pod == nil && !e.Gone:
		return Fate{State: Unready}
	case pod == nil, e.Record.UID != "" && e.Record.UID != pod.UID, pod.DeletionTimestamp != nil:
		return Fate{State: Lost, Cause: Deleted}
	case pod.Status.Phase == corev1.PodFailed:
		return Fate{State: Lost, Cause: Failed}
	case pod.Status.Phase == corev1.PodSucceeded && cutShort(pod):
		return Fate{State: Lost, Cause: Evicted}
	}
	progress := progressOf(pod, e.Template)
	switch {
	case pod.Status.Phase == corev1.PodSucceeded, progress == done:
		return Fate{State: Finished}
	case progress == broken:
		return Fate{State: Lost, Cause: Failed}
	case pod.Spec.NodeName == "", e.Node.Joining:
		return Fate{State: Starting}
	case e.Node.Gone:
		return Fate{State: Lost, Cause: NodeDeleted}
	case !e.Node.Seen:
		return Fate{State: Unready}
	case !e.Node.Ready:
		if lostAt := e.Node.NotReadySince.Add(e.NodeGrace); now.Before(lostAt) {
			return Fate{State: Unready, Stranded: true, LostAt: lostAt}
		}
		return Fate{State: Lost, Cause: NodeNotReady, Stranded: true}
	}
	ready := IsReady(pod)
	switch {
	case Restarts(pod) > e.Record.Restarts && (!ready || !e.Forgiving):
		return Fate{State: Restarted, Cause: Restart}
	case progress == partlyDone && restReady(pod):
		return Fate{State: Finished, Partly: true}
	case ready:
		return Fate{State: Ready}
	case pod.Status.Phase == corev1.PodRunning:
		return Fate{State: Unready}
	default:
		return Fate{State: Starting}
	}
}

// Live reports whether a pod is not being deleted.
func Live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

// Ended reports whether a pod has succeeded or failed, and so takes no room on its node.
func Ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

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

// Describe says how a pod failed: by the container that ended last, or else by the pod's own reason or the cause.
func Describe(name string, pod *corev1.Pod, cause string, now time.Time) *work.Failure {
	failure := &work.Failure{At: work.MillisOf(now), Pod: name, Reason: cause}
	inPart := pod != nil && cause == CauseFinished && pod.Status.Phase != corev1.PodSucceeded
	if pod == nil || cause != string(Failed) && cause != string(Restart) && !inPart {
		return failure
	}
	var last *corev1.ContainerStateTerminated
	for _, statuses := range containers(pod) {
		for i := range statuses {
			status := &statuses[i]
			ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
			if ended == nil || ended.ExitCode == 0 && status.RestartCount == 0 && !inPart {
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
