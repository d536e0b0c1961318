package replica

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Snag is what keeps a pod from starting. The zero value is none: the pod is at worst slow.
type Snag struct {
	// Reason is that of the obstacle that it comes to, and Message is the scheduler's or the kubelet's.
	Reason, Message string
	Wait            Wait
	// Silent is set if nothing has been said of the pod, so that the Snag counts from its creation.
	Silent bool
}

// Wait says how long a Snag may last before anything is done about it.
type Wait uint8

// The waits.
const (
	// Prompt is for what will not mend itself.
	Prompt Wait = iota
	// ForRoom is for a pod that fits on no node. It is long where nodes may come.
	ForRoom
	// ForScheduler is for a pod that is held back, perhaps until nodes have come.
	ForScheduler
	// ForRetry is for what the kubelet often gets past at its next try.
	ForRetry
	// ForWork is for something that is under way, such as a disk being made.
	ForWork
)

// Patience returns how long the Snag may last on a share's member.
func (s Snag) Patience(share *work.Share) time.Duration {
	switch {
	case s.Wait == ForWork, share.Spec.Elastic && (s.Wait == ForRoom || s.Wait == ForScheduler):
		return 5 * time.Minute
	case s.Wait == ForScheduler, s.Wait == ForRetry:
		return 20 * time.Second
	default:
		return 5 * time.Second
	}
}

// sign is something that the scheduler or the kubelet says: a reason, and words in the message that goes with it.
type sign struct {
	reason, says string
	obstacle     string
	wait         Wait
}

// signs has every reason by which Kubernetes says that a pod does not start. The first that fits applies. A reason that
// is not listed, such as ContainerCreating or PodInitializing, is no Snag. A pod that the kubelet rejects has the phase
// Failed, whatever the reason, and counts as a false start.
var signs = []sign{
	// The condition PodScheduled.
	{corev1.PodReasonUnschedulable, "waiting for ephemeral volume controller", atoll.ReasonUnschedulable, ForWork},
	{corev1.PodReasonUnschedulable, "unbound immediate PersistentVolumeClaims", atoll.ReasonUnschedulable, ForWork},
	{corev1.PodReasonUnschedulable, "ResourceClaim not created yet", atoll.ReasonUnschedulable, ForWork},
	{corev1.PodReasonUnschedulable, "", atoll.ReasonUnschedulable, ForRoom},
	{corev1.PodReasonSchedulingGated, "", atoll.ReasonNotScheduled, ForScheduler},
	{corev1.PodReasonSchedulerError, "", atoll.ReasonNotScheduled, ForWork},
	// A container that waits.
	{"ErrImagePull", "", atoll.ReasonImagePullFailed, Prompt},
	{"ImagePullBackOff", "", atoll.ReasonImagePullFailed, Prompt},
	{"InvalidImageName", "", atoll.ReasonImagePullFailed, Prompt},
	{"ErrImageNeverPull", "", atoll.ReasonImagePullFailed, Prompt},
	{"SignatureValidationFailed", "", atoll.ReasonImagePullFailed, Prompt},
	{"RegistryUnavailable", "", atoll.ReasonImagePullFailed, ForRetry},
	{"ImageInspectError", "", atoll.ReasonImagePullFailed, ForRetry},
	{"CreateContainerConfigError", "not found", atoll.ReasonMissingDependency, Prompt},
	{"CreateContainerConfigError", "couldn't find key", atoll.ReasonMissingDependency, Prompt},
	{"CreateContainerConfigError", "", atoll.ReasonStartFailed, ForRetry},
	{"CreateContainerError", "", atoll.ReasonStartFailed, ForRetry},
	{"RunContainerError", "", atoll.ReasonStartFailed, ForRetry},
	{"PreCreateHookError", "", atoll.ReasonStartFailed, ForRetry},
	{"PreStartHookError", "", atoll.ReasonStartFailed, ForRetry},
	{"PostStartHookError", "", atoll.ReasonStartFailed, ForRetry},
	// An Event, which is all that tells why a pod has no sandbox.
	{"FailedMount", "not found", atoll.ReasonMissingDependency, Prompt},
	{"FailedMount", "", atoll.ReasonStartFailed, ForWork},
	{"FailedAttachVolume", "", atoll.ReasonStartFailed, ForWork},
	{"FailedMapVolume", "", atoll.ReasonStartFailed, ForWork},
	{"FailedPrepareDynamicResources", "", atoll.ReasonStartFailed, ForWork},
	{"FailedCreatePodSandBox", "", atoll.ReasonStartFailed, ForRetry},
	{"FailedCreatePodContainer", "", atoll.ReasonStartFailed, ForRetry},
	{"NetworkNotReady", "", atoll.ReasonStartFailed, ForRetry},
}

func snagOf(reason, message string) Snag {
	for _, s := range signs {
		if s.reason == reason && strings.Contains(message, s.says) {
			return Snag{Reason: s.obstacle, Message: cmp.Or(message, reason), Wait: s.wait}
		}
	}
	return Snag{}
}

// Stuck returns the Snag that a pod's status shows.
func Stuck(pod *corev1.Pod) Snag {
	if pod.Spec.NodeName == "" {
		return unscheduled(pod)
	}
	for _, statuses := range containers(pod) {
		for i := range statuses {
			waiting := statuses[i].State.Waiting
			if waiting == nil {
				continue
			}
			switch snag := snagOf(waiting.Reason, waiting.Message); snag.Reason {
			case "":
			case atoll.ReasonImagePullFailed:
				snag.Message = "image " + statuses[i].Image + " cannot be pulled"
				return snag
			case atoll.ReasonStartFailed:
				snag.Message = "container " + statuses[i].Name + " has " + waiting.Reason + ": " + waiting.Message
				return snag
			default:
				return snag
			}
		}
	}
	return Snag{}
}

func unscheduled(pod *corev1.Pod) Snag {
	for _, c := range pod.Status.Conditions {
		if snag := snagOf(c.Reason, c.Message); c.Type == corev1.PodScheduled && snag.Reason != "" {
			if c.Reason == corev1.PodReasonSchedulingGated && pod.Labels[KueueQueue] != "" {
				return gated(pod)
			}
			if pod.Status.NominatedNodeName != "" {
				snag.Wait = ForWork // The pods that it has preempted are stopping.
			}
			return snag
		}
	}
	// A scheduler also says nothing while it has a backlog, or waits for a disk that is made for the node that it chose.
	scheduler := cmp.Or(pod.Spec.SchedulerName, corev1.DefaultSchedulerName)
	snag := Snag{Reason: atoll.ReasonNotScheduled, Message: "the scheduler " + scheduler + " has not taken the pod up", Wait: ForScheduler, Silent: true}
	if scheduler == corev1.DefaultSchedulerName || slices.ContainsFunc(pod.Spec.Volumes, Provisioned) {
		snag.Wait = ForWork
	}
	return snag
}

// Provisioned reports whether a volume may have to be made before its pod is bound.
func Provisioned(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }

// Diagnose returns the Snag that a pod's Events show. A pod that has got as far as its images is past them all.
func Diagnose(events []corev1.Event) (found Snag) {
	var latest time.Time
	for i := range events {
		e := &events[i]
		if slices.Contains([]string{"Pulling", "Pulled", "Created", "Started"}, e.Reason) {
			return Snag{}
		}
		if snag := snagOf(e.Reason, e.Message); snag.Reason != "" && !e.LastTimestamp.Time.Before(latest) {
			found, latest = snag, e.LastTimestamp.Time
		}
	}
	return found
}
