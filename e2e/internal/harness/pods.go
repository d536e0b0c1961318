package harness

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Pods lists a Pool's pods on a member, by name, Terminating ones included.
func (e *Env) Pods(c *Cluster, pool string) []corev1.Pod {
	e.T.Helper()
	var pods corev1.PodList
	e.Must(c.List(e.Ctx, &pods, client.InNamespace(e.Namespace), client.MatchingLabels{atoll.LabelPool: pool}))
	return pods.Items
}

// ReadyPods lists those of them that are Ready.
func (e *Env) ReadyPods(c *Cluster, pool string) []corev1.Pod {
	e.T.Helper()
	return slices.DeleteFunc(e.Pods(c, pool), func(p corev1.Pod) bool { return !Ready(&p) })
}

// Ready reports whether a pod is Ready and not Terminating.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Any, as a member's count in a spread, leaves that member unread.
const Any = -1

// Spread returns an error unless each member in turn has just that many of a Pool's pods, all Ready. Terminating pods
// are not counted.
func (e *Env) Spread(pool string, want ...int) error {
	e.T.Helper()
	live, ready := slices.Clone(want), slices.Clone(want)
	for i := range want {
		if want[i] == Any {
			continue
		}
		pods := slices.DeleteFunc(e.Pods(e.Members[i], pool), func(p corev1.Pod) bool { return p.DeletionTimestamp != nil })
		live[i] = len(pods)
		ready[i] = len(slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !Ready(&p) }))
	}
	if !slices.Equal(live, want) || !slices.Equal(ready, want) {
		return fmt.Errorf("%s has %v pods, of which %v are Ready; want %v", pool, live, ready, want)
	}
	return nil
}

// WaitSpread waits for a [Env.Spread].
func (e *Env) WaitSpread(pool string, want ...int) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("Pool %s to run as %v", pool, want), func() error { return e.Spread(pool, want...) })
}

// SetPodStatus writes a pod's status as its kubelet would. It needs the local fleet, where nothing undoes that.
func (e *Env) SetPodStatus(c *Cluster, name string, changes ...func(*corev1.PodStatus)) {
	e.T.Helper()
	e.Local()
	e.Must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		pod := &corev1.Pod{}
		if err := c.Get(e.Ctx, e.Key(name), pod); err != nil {
			return err
		}
		apply(&pod.Status, changes)
		return c.Status().Update(e.Ctx, pod)
	}))
}

// Readiness makes a pod pass or fail its readiness probe.
func Readiness(ready bool) func(*corev1.PodStatus) {
	return func(s *corev1.PodStatus) {
		status := corev1.ConditionFalse
		if ready {
			status = corev1.ConditionTrue
		}
		for i := range s.Conditions {
			if c := &s.Conditions[i]; (c.Type == corev1.PodReady || c.Type == corev1.ContainersReady) && c.Status != status {
				c.Status, c.LastTransitionTime = status, metav1.Now()
			}
		}
		for i := range s.ContainerStatuses {
			s.ContainerStatuses[i].Ready = ready
		}
	}
}

// Exited ends a pod: it has Succeeded if the code is 0, and else Failed.
func Exited(code int32, reason string) func(*corev1.PodStatus) {
	return func(s *corev1.PodStatus) {
		Readiness(false)(s)
		s.Phase = corev1.PodFailed
		if code == 0 {
			s.Phase = corev1.PodSucceeded
		}
		for i := range s.ContainerStatuses {
			s.ContainerStatuses[i].State = terminated(code, reason)
		}
	}
}

// Restarted restarts a pod's first container, which is not Ready yet.
func Restarted(s *corev1.PodStatus) {
	Readiness(false)(s)
	c := &s.ContainerStatuses[0]
	c.RestartCount++
	c.LastTerminationState = terminated(1, "Error")
	c.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

// CrashLooping leaves a pod's first container waiting for another restart.
func CrashLooping(s *corev1.PodStatus) {
	Restarted(s)
	s.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
}

func terminated(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, FinishedAt: metav1.Now()}}
}
