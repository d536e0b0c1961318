package hublink

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	helpers "k8s.io/component-helpers/resource"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

// The hub is told what is free on a member's nodes in a report whose size does not grow with the member.

// The bounds of a MemberReport's schema.
const (
	maxLabels    = 64
	maxTaints    = 16
	maxRuns      = 32
	maxResources = 16
	maxOmitted   = 128
)

// What each part of a summary may take as JSON.
const (
	labelBytes   = 80 << 10
	omittedBytes = 16 << 10
	runBytes     = 80 << 10
	groupBytes   = 176 << 10
	// entryBytes is allowed for the punctuation, field names or number that go with a name.
	entryBytes = 24
)

// node is a Ready, schedulable node.
type node struct {
	*corev1.Node
	taints []work.Taint
	free   []amount
}

type amount struct {
	name  corev1.ResourceName
	value int64
}

// Summarize returns the free resources of the Ready, schedulable nodes, grouped by labels and taints, and the label keys
// that it left out to bound the result. Where it must lose detail on resources or taints, it understates what is free.
func Summarize(nodes []*corev1.Node, pods []*corev1.Pod) (groups []work.NodeGroup, omittedLabels []string) {
	classes, keys, omittedLabels := classify(freeNodes(nodes, pods))
	size := 0
	for _, class := range classes {
		group := work.NodeGroup{
			Labels: labelsOf(class[0], keys), Taints: class[0].taints, Free: runs(class, runBytes/len(classes)),
		}
		if size += sizeOf(&group); size > groupBytes {
			break
		}
		groups = append(groups, group)
	}
	return groups, omittedLabels
}

// freeNodes returns the nodes that can take pods, ordered by name, with what is free on each.
func freeNodes(all []*corev1.Node, pods []*corev1.Pod) []*node {
	var usable []*node
	byName := make(map[string]*node, len(all))
	for _, in := range all {
		n := &node{Node: in, taints: repelling(in.Spec.Taints)}
		if in.Spec.Unschedulable || cluster.ReadyCondition(in).Status != corev1.ConditionTrue || len(n.taints) > maxTaints {
			continue
		}
		n.free = make([]amount, 0, len(in.Status.Allocatable))
		for name, q := range in.Status.Allocatable {
			if value := resources.Amount(name, q); value > 0 {
				n.free = append(n.free, amount{name, value})
			}
		}
		usable, byName[in.Name] = append(usable, n), n
	}
	for _, pod := range pods {
		n := byName[pod.Spec.NodeName]
		if n == nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
			continue
		}
		requests := pod.Spec.Overhead
		if len(pod.Spec.Containers)+len(pod.Spec.InitContainers) > 0 || pod.Spec.Resources != nil {
			requests = helpers.PodRequests(pod, helpers.PodResourcesOptions{UseStatusResources: true})
		}
		for i := range n.free {
			free := &n.free[i]
			if free.name == corev1.ResourcePods {
				free.value = max(free.value-1, 0)
			} else if q, ok := requests[free.name]; ok {
				free.value = max(free.value-resources.Amount(free.name, q), 0)
			}
		}
	}
	slices.SortFunc(usable, func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
	return usable
}

// repelling returns the taints that keep pods away, in a fixed order.
func repelling(all []corev1.Taint) (taints []work.Taint) {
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

// sizeOf is at least the length of a group's JSON.
func sizeOf(g *work.NodeGroup) int {
	size := 2 * entryBytes
	for key, value := range g.Labels {
		size += labelSize(key, string(value))
	}
	for _, t := range g.Taints {
		size += len(t.Key) + len(t.Value) + 2*entryBytes
	}
	for _, run := range g.Free {
		size += 2 * entryBytes
		for name := range run.Resources {
			size += len(name) + entryBytes
		}
	}
	return size
}

func labelSize(key, value string) int { return len(key) + len(value) + len(`"":"",`) }
