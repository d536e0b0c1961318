package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// What real clusters do to pods and nodes besides running and losing them.

var (
	sandboxTaint = corev1.Taint{Key: "runtime", Value: "sandbox", Effect: corev1.TaintEffectNoSchedule}
	removalTaint = corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}
)

// sandbox does to a pod what admission does for a RuntimeClass.
func sandbox(pod *corev1.Pod) {
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: sandboxTaint.Key, Operator: corev1.TolerationOpExists})
	pod.Spec.Overhead = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}
}

// startDelay is mostly short, and now and then that of an image pull.
func (c *Cluster) startDelay() time.Duration {
	if c.Pulling && c.dice.Chance(0.05) {
		return c.dice.Delay(5*time.Second, 30*time.Second)
	}
	return c.dice.Delay(20*time.Millisecond, 5*time.Second)
}

// EvictByKubelet ends a running pod for the node's sake. Its server exits with 0, so it has Succeeded.
func (c *Cluster) EvictByKubelet(pod *corev1.Pod) {
	c.exit(pod, 0, func(s *corev1.PodStatus) {
		c.setCondition(s, corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet)
	})
}

// TaintAway marks a node for removal, as an autoscaler does, without cordoning it.
func (c *Cluster) TaintAway(name string) {
	c.editNode(name, func(n *corev1.Node) {
		if !slices.Contains(n.Spec.Taints, removalTaint) {
			n.Spec.Taints = append(n.Spec.Taints, removalTaint)
		}
	})
}

// JoinNode adds a node that is NotReady at first, and returns what makes it Ready.
func (c *Cluster) JoinNode(cpus int) (ready func()) {
	name := c.addNode(cpus, corev1.ConditionFalse)
	return func() {
		if n := c.node(name); n != nil && !c.dead[name] && !NodeReady(n) {
			c.setNode(name, corev1.ConditionTrue, n.Status.Allocatable)
		}
	}
}

// Disrupted reports whether a pod's kubelet has evicted it.
func Disrupted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
}
