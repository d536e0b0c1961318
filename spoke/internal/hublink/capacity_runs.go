package hublink

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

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
