package cluster

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// BrokenImage starts and never becomes Ready.
const BrokenImage = "broken"

// syncAfter has the pod's kubelet, if it is alive then, start the pod, make it Ready or finish its deletion.
func (c *Cluster) syncAfter(delay time.Duration, of *corev1.Pod) {
	c.clock.After(delay, func() {
		pod, _ := c.live[of.UID].(*corev1.Pod)
		switch {
		case pod == nil || c.stopped(pod.Spec.NodeName) || c.stuck[pod.UID]:
		case pod.DeletionTimestamp != nil:
			c.RemovePod(pod)
		case c.Rejecting && pod.Status.Phase != corev1.PodRunning && !finished(pod):
			c.setStatus(pod, func(s *corev1.PodStatus) { s.Phase, s.Reason = corev1.PodFailed, "OutOfpods" })
		case !finished(pod):
			c.setStatus(pod, func(s *corev1.PodStatus) { c.run(pod, s) })
		}
	})
}

func (c *Cluster) run(pod *corev1.Pod, s *corev1.PodStatus) {
	container := &pod.Spec.Containers[0]
	if s.Phase != corev1.PodRunning {
		c.serial++
		s.Phase, s.PodIP = corev1.PodRunning, fmt.Sprintf("10.0.%d.%d", c.serial/256, c.serial%256)
		s.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name}}
	}
	ready := container.Image != BrokenImage && !c.ailing[pod.UID]
	s.ContainerStatuses[0].Ready = ready
	s.ContainerStatuses[0].State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	c.setCondition(s, corev1.PodReady, ready, "")
}

func (c *Cluster) setStatus(pod *corev1.Pod, change func(*corev1.PodStatus)) {
	next := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Status: *pod.Status.DeepCopy(),
	}
	change(&next.Status)
	_, err := c.Server.UpdateStatus(next)
	must(err)
}

func (c *Cluster) setCondition(s *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason string) {
	next := corev1.PodCondition{
		Type: kind, Status: corev1.ConditionFalse, Reason: reason,
		LastTransitionTime: metav1.NewTime(c.clock.Now().Truncate(time.Second)),
	}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(s.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		s.Conditions = append(s.Conditions, next)
	case s.Conditions[i].Status != next.Status:
		s.Conditions[i] = next
	}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Serving reports whether a pod is Ready, is not being deleted, and is on a Ready node.
func (c *Cluster) Serving(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	}) && NodeReady(c.node(pod.Spec.NodeName))
}

// RemovePod deletes a pod with no grace period.
func (c *Cluster) RemovePod(pod *corev1.Pod) {
	must(c.Server.Delete(pod, client.GracePeriodSeconds(0)))
}

// EvictPod deletes a pod gracefully. A stuck one stays Terminating, and Ready, for ever.
func (c *Cluster) EvictPod(pod *corev1.Pod, stuck bool) {
	c.stuck[pod.UID] = c.stuck[pod.UID] || stuck
	must(c.Server.Delete(pod))
}

// ExitPod ends a running pod's container for good.
func (c *Cluster) ExitPod(pod *corev1.Pod, code int32) { c.exit(pod, code, func(*corev1.PodStatus) {}) }

func (c *Cluster) exit(pod *corev1.Pod, code int32, also func(*corev1.PodStatus)) {
	if pod.Status.Phase != corev1.PodRunning || c.stopped(pod.Spec.NodeName) {
		return
	}
	c.setStatus(pod, func(s *corev1.PodStatus) {
		if s.Phase = corev1.PodSucceeded; code != 0 {
			s.Phase = corev1.PodFailed
		}
		s.ContainerStatuses[0].Ready = false
		s.ContainerStatuses[0].State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code}}
		c.setCondition(s, corev1.PodReady, false, "")
		also(s)
	})
}

// Ail makes a running pod unready for a while, after a restart of its container if asked.
func (c *Cluster) Ail(pod *corev1.Pod, restart bool, lasting time.Duration) {
	if pod.Status.Phase != corev1.PodRunning || c.stopped(pod.Spec.NodeName) {
		return
	}
	c.ailing[pod.UID] = true
	c.setStatus(pod, func(s *corev1.PodStatus) {
		if restart {
			s.ContainerStatuses[0].RestartCount++
			s.ContainerStatuses[0].LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		}
		c.run(pod, s)
	})
	c.clock.After(lasting, func() {
		delete(c.ailing, pod.UID)
		c.syncAfter(0, pod)
	})
}
