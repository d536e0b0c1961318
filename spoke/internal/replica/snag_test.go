package replica_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func notScheduled(reason, message string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		rt.Unschedule(pod)
		pod.Status.Conditions[0].Reason, pod.Status.Conditions[0].Message = reason, message
	}
}

func TestEachSignHasItsReasonAndPatience(t *testing.T) {
	waiting := func(reason, message string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Spec.NodeName = "node"
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}}
		}
	}
	const short, retry, long = 5 * time.Second, 20 * time.Second, 5 * time.Minute
	for name, tc := range map[string]struct {
		given          func(*corev1.Pod)
		reason         string
		fixed, elastic time.Duration
	}{
		"no room":    {rt.Unschedule, atoll.ReasonUnschedulable, short, long},
		"no disk":    {notScheduled("Unschedulable", "0/4 nodes are available: pod has unbound immediate PersistentVolumeClaims."), atoll.ReasonUnschedulable, long, long},
		"preempting": {func(pod *corev1.Pod) { rt.Unschedule(pod); pod.Status.NominatedNodeName = "node" }, atoll.ReasonUnschedulable, long, long},
		"gated":      {notScheduled("SchedulingGated", ""), atoll.ReasonNotScheduled, retry, long},
		"backlog":    {func(*corev1.Pod) {}, atoll.ReasonNotScheduled, long, long},
		"absent":     {func(pod *corev1.Pod) { pod.Spec.SchedulerName = "other" }, atoll.ReasonNotScheduled, retry, long},
		"binding a disk": {func(pod *corev1.Pod) {
			pod.Spec.SchedulerName, pod.Spec.Volumes = "other", []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
		}, atoll.ReasonNotScheduled, long, long},
		"pulling":      {waiting("ContainerCreating", ""), "", short, short},
		"no image":     {waiting("ImagePullBackOff", ""), atoll.ReasonImagePullFailed, short, short},
		"no ConfigMap": {waiting("CreateContainerConfigError", `configmap "a" not found`), atoll.ReasonMissingDependency, short, short},
		"root":         {waiting("CreateContainerConfigError", "container has runAsNonRoot and image will run as root"), atoll.ReasonStartFailed, retry, retry},
		"no container": {waiting("CreateContainerError", ""), atoll.ReasonStartFailed, retry, retry},
	} {
		pod, share := &corev1.Pod{}, &work.Share{}
		tc.given(pod)
		snag := replica.Stuck(pod)
		fixed := snag.Patience(share)
		if share.Spec.Elastic = true; snag.Reason != tc.reason || fixed != tc.fixed || snag.Patience(share) != tc.elastic {
			t.Errorf("%s: %q after %s, or %s if elastic", name, snag.Reason, fixed, snag.Patience(share))
		}
	}
}

func TestAPodThatIsPullingHasGotPastItsEarlierEvents(t *testing.T) {
	events := []corev1.Event{{Reason: "Scheduled"}, {Reason: "FailedCreatePodSandBox", Message: "no address"}}
	if before, after := replica.Diagnose(events), replica.Diagnose(append(events, corev1.Event{Reason: "Pulling"})); before.Reason != atoll.ReasonStartFailed || after.Reason != "" {
		t.Errorf("got %+v, and then %+v", before, after)
	}
}

func TestAStartupTimeoutKeepsOnlyARealSnag(t *testing.T) {
	for want, end := range map[string]func(*corev1.Pod){atoll.ReasonNotScheduled: notScheduled("SchedulingGated", ""), "": rt.Unready} {
		s := rt.New(rt.Single(), 1)
		s.Share.Spec.Recovery.StartupTimeout = &metav1.Duration{Duration: 10 * time.Second}
		r := s.Add(1)
		r.Proven, r.Since = false, work.MillisOf(rt.Now.Add(-10*time.Second))
		end(s.Pods[0][0])
		if got := decideOn(s, r).Record.Backoff.Reason; got != want {
			t.Errorf("the replacement inherits the reason %q, want %q", got, want)
		}
	}
}

func TestAnIdlePodThatFinishesBacksOffOnlyIfItWasNeverReady(t *testing.T) {
	for name, tc := range map[string]struct {
		proven   bool
		place    work.Pod
		backsOff bool
	}{
		"it was Ready":             {true, work.Pod{}, false},
		"it never was":             {false, work.Pod{}, true},
		"its replacement was":      {true, work.Pod{Attempt: 1, Started: true}, false},
		"its replacement never is": {true, work.Pod{Attempt: 1}, true},
	} {
		s := rt.New(rt.Group(), 1)
		r := s.Add(1)
		pod := s.Pods[0][0]
		r.Proven, r.Pods[0], r.Pods[0].UID = tc.proven, tc.place, pod.UID
		pod.Annotations[work.AnnotationPlace] = replica.Ref{Attempt: tc.place.Attempt}.String()
		succeed(pod)
		if d := decideOn(s, r); d.Outcome != replica.Repair || (d.Record.Backoff != nil) != tc.backsOff {
			t.Errorf("%s: outcome %d, with the backoff %+v", name, d.Outcome, d.Record.Backoff)
		}
	}
}
