package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

func (c *Cluster) scheduleSoon() {
	if !c.scheduling {
		c.scheduling = true
		c.clock.After(c.dice.Delay(2*time.Millisecond, 300*time.Millisecond), c.schedule)
	}
}

// schedule binds the waiting pods, in random order, each to the node with the most free CPU.
func (c *Cluster) schedule() {
	free, waiting := c.Free(), []*corev1.Pod(nil)
	for _, pod := range c.Pods() {
		if pod.Spec.NodeName == "" {
			waiting = append(waiting, pod)
		}
	}
	c.dice.Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })
	nodes := c.Nodes()
	for _, pod := range waiting {
		best, volume := "", VolumeOf(pod)
		for _, n := range nodes {
			if free[n.Name] > free[best] && cmp.Or(c.homes[volume], n.Name) == n.Name && admits(n, pod) {
				best = n.Name
			}
		}
		if free[best] < cpu(pod) {
			c.setStatus(pod, func(s *corev1.PodStatus) {
				c.setCondition(s, corev1.PodScheduled, false, corev1.PodReasonUnschedulable)
			})
			continue
		}
		if c.LocalVolumes && volume != "" {
			c.homes[volume] = best
		}
		free[best] -= cpu(pod)
		pod = pod.DeepCopy()
		pod.Spec.NodeName = best
		c.setCondition(&pod.Status, corev1.PodScheduled, true, "")
		c.Server.Bind(pod)
		c.syncAfter(c.startDelay(), pod)
	}
	c.scheduling = false
}

// admits reports whether a node meets a pod's required affinity.
func admits(n *corev1.Node, pod *corev1.Pod) bool {
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(n)
	must(err)
	return matches
}

// Free returns the free millicores of each node that can take pods.
func (c *Cluster) Free() map[string]int64 {
	free := map[string]int64{}
	for _, n := range c.Nodes() {
		if NodeReady(n) && !n.Spec.Unschedulable && !slices.Contains(n.Spec.Taints, removalTaint) {
			free[n.Name] = n.Status.Allocatable.Cpu().MilliValue()
		}
	}
	for _, pod := range c.Pods() {
		if _, ok := free[pod.Spec.NodeName]; ok && !finished(pod) {
			free[pod.Spec.NodeName] -= cpu(pod)
		}
	}
	return free
}

func cpu(pod *corev1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() }

// VolumeOf returns the name of a pod's PersistentVolumeClaim, or "".
func VolumeOf(pod *corev1.Pod) string {
	for _, v := range pod.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			return v.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}
