package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// removalTaints are what autoscalers and cloud providers put on a node that is about to go. Cluster-autoscaler's
// DeletionCandidate is not among them, since it stays on any node that is little used.
var removalTaints = []string{
	"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler",
	corev1.TaintNodeOutOfService, "node.cloudprovider.kubernetes.io/shutdown", "cloud.google.com/impending-node-termination",
	"aws-node-termination-handler/spot-itn", "aws-node-termination-handler/asg-lifecycle-termination",
	"aws-node-termination-handler/scheduled-maintenance",
}

// Cordon reports whether a node is cordoned or about to be removed, and returns the taint that keeps new pods off it, if any.
func Cordon(node *corev1.Node) (cordoned bool, bar work.Taint) {
	if node.Spec.Unschedulable {
		return true, work.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}
	}
	cordoned = node.DeletionTimestamp != nil
	for _, taint := range node.Spec.Taints {
		if !slices.Contains(removalTaints, taint.Key) {
			continue
		}
		if cordoned = true; taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return true, work.Taint{Key: taint.Key, Effect: taint.Effect}
		}
	}
	return cordoned, work.Taint{}
}

func cordonChanged(old, cur *corev1.Node) bool {
	was, oldBar := Cordon(old)
	is, bar := Cordon(cur)
	return was != is || oldBar != bar
}

// Repelling returns the taints that keep pods away, in a fixed order.
func Repelling(all []corev1.Taint) (taints []work.Taint) {
	for _, t := range all {
		if t.Effect == corev1.TaintEffectNoSchedule || t.Effect == corev1.TaintEffectNoExecute {
			taints = append(taints, work.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
		}
	}
	slices.SortFunc(taints, func(a, b work.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect), cmp.Compare(a.Value, b.Value))
	})
	return taints
}
