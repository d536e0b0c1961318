package hublink

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	helpers "k8s.io/component-helpers/resource"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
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
		n := &node{Node: in, taints: cluster.Repelling(in.Spec.Taints)}
		if cordoned, _ := cluster.Cordon(in); cordoned || cluster.ReadyCondition(in).Status != corev1.ConditionTrue || len(n.taints) > maxTaints {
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
		if n == nil || replica.Ended(pod) {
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

// extended returns the extended resources that some node has.
func extended(nodes []*corev1.Node) []corev1.ResourceName {
	names := sets.New[corev1.ResourceName]()
	for _, n := range nodes {
		for name, q := range n.Status.Allocatable {
			if resources.Extended(name) && !q.IsZero() {
				names.Insert(name)
			}
		}
	}
	return sets.List(names)[:min(len(names), work.MaxExtended)]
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

// runs describes a class's nodes in about budget bytes, as runs that count the least that any of their nodes has free.
// It starts from one run, and keeps splitting the one that hides the most.
func runs(class []*node, budget int) []work.FreeNodes {
	names := commonResources(class)
	size := 2 * entryBytes
	for _, name := range names {
		size += len(name) + entryBytes
	}
	rows, cells := make([][]int64, len(class)), make([]int64, len(class)*len(names))
	scale := make([]int64, len(names))
	for i, n := range class {
		rows[i] = cells[i*len(names):][:len(names)]
		for _, free := range n.free {
			if r := slices.Index(names, free.name); r >= 0 {
				rows[i][r], scale[r] = free.value, max(scale[r], free.value)
			}
		}
	}

	all := []run{newRun(rows, scale)}
	for len(all) < min(maxRuns, budget/size) {
		worst := 0
		for i := range all {
			if all[i].hidden > all[worst].hidden {
				worst = i
			}
		}
		if all[worst].hidden == 0 {
			break
		}
		low, high := all[worst].split()
		all[worst] = newRun(low, scale)
		all = append(all, newRun(high, scale))
	}

	slices.SortFunc(all, func(a, b run) int { return slices.Compare(b.least, a.least) })
	out := make([]work.FreeNodes, len(all))
	for i, r := range all {
		out[i].Nodes = work.Count(len(r.rows))
		for j, value := range r.least {
			if value > 0 {
				if out[i].Resources == nil {
					out[i].Resources = map[corev1.ResourceName]int64{}
				}
				out[i].Resources[names[j]] = value
			}
		}
	}
	return out
}

// commonResources returns the resources to report: those that nearly every pod needs, then those free on most nodes.
func commonResources(class []*node) []corev1.ResourceName {
	nodes := map[corev1.ResourceName]int{}
	for _, n := range class {
		for _, free := range n.free {
			if free.value > 0 {
				nodes[free.name]++
			}
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
		nodes[name] = len(class) + 1
	}
	names := slices.SortedFunc(maps.Keys(nodes), func(a, b corev1.ResourceName) int {
		return cmp.Or(cmp.Compare(nodes[b], nodes[a]), cmp.Compare(a, b))
	})
	return names[:min(len(names), maxResources)]
}

// run is some nodes, each a row of free amounts.
type run struct {
	rows  [][]int64
	least []int64
	// hidden is the most of any one resource that least leaves out, in whole nodes. Splitting that resource at the
	// middle of its range recovers some of it.
	hidden   float64
	resource int
	middle   int64
}

func newRun(rows [][]int64, scale []int64) run {
	r := run{rows: rows, least: slices.Clone(rows[0])}
	for j := range scale {
		most := rows[0][j]
		for _, row := range rows {
			r.least[j], most = min(r.least[j], row[j]), max(most, row[j])
		}
		if most == r.least[j] {
			continue
		}
		var hidden float64
		for _, row := range rows {
			hidden += float64(row[j] - r.least[j])
		}
		if hidden /= float64(scale[j]); hidden > r.hidden {
			r.hidden, r.resource, r.middle = hidden, j, (r.least[j]+most)/2
		}
	}
	return r
}

func (r *run) split() (low, high [][]int64) {
	n := 0
	for i, row := range r.rows {
		if row[r.resource] <= r.middle {
			r.rows[n], r.rows[i] = row, r.rows[n]
			n++
		}
	}
	return r.rows[:n], r.rows[n:]
}
