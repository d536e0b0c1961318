package hublink

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
)

// maxNamedNodes is the most nodes that are told apart by a label that differs on each, such as the hostname.
const maxNamedNodes = 16

// classify sorts nodes into classes with the same taints and labels, the largest first. It takes in one label key after
// another, those with the fewest values first, and omits each that would break a bound.
func classify(nodes []*node) (classes [][]*node, keys, omitted []string) {
	classes = refine([][]*node{nodes}, func(n *node) (string, bool) {
		if len(n.taints) == 0 {
			return "", false
		}
		return fmt.Sprint(n.taints), true
	}, len(nodes))
	if len(classes) > work.MaxNodeGroups {
		// Taints cannot be left out, so the rarest nodes are. That leaves half of the groups for labels.
		classes = largestFirst(classes)[:work.MaxNodeGroups/2]
		nodes = slices.Concat(classes...)
	}

	values := countValues(nodes)
	for _, key := range slices.SortedFunc(maps.Keys(values), func(a, b string) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}) {
		var finer [][]*node
		if values[key] <= maxNamedNodes || values[key] < len(nodes) {
			finer = refine(classes, func(n *node) (string, bool) {
				value, ok := n.Labels[key]
				return value, ok
			}, work.MaxNodeGroups)
		}
		if finer != nil && labelsFit(finer, append(keys, key)) {
			classes, keys = finer, append(keys, key)
		} else {
			omitted = append(omitted, key)
		}
	}
	return largestFirst(classes), keys, bounded(omitted)
}

// countValues returns the number of different values of each label key.
func countValues(nodes []*node) map[string]int {
	counts := map[string]int{}
	seen := map[[2]string]bool{}
	for _, n := range nodes {
		for key, value := range n.Labels {
			if label := [2]string{key, value}; !seen[label] {
				seen[label] = true
				counts[key]++
			}
		}
	}
	return counts
}

// refine splits each class by a property of its nodes. It returns nil if that gives more than limit classes.
func refine(classes [][]*node, property func(*node) (string, bool), limit int) (finer [][]*node) {
	type variant struct {
		value string
		set   bool
	}
	index := map[variant]int{}
	for _, class := range classes {
		clear(index)
		for _, n := range class {
			value, set := property(n)
			i, ok := index[variant{value, set}]
			if !ok {
				if i = len(finer); i == limit {
					return nil
				}
				index[variant{value, set}] = i
				finer = append(finer, nil)
			}
			finer[i] = append(finer[i], n)
		}
	}
	return finer
}

func largestFirst(classes [][]*node) [][]*node {
	slices.SortFunc(classes, func(a, b []*node) int {
		return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a[0].Name, b[0].Name))
	})
	return classes
}

func labelsFit(classes [][]*node, keys []string) bool {
	size := 0
	for _, class := range classes {
		count := 0
		for _, key := range keys {
			if value, ok := class[0].Labels[key]; ok {
				count++
				size += labelSize(key, value)
			}
		}
		if count > maxLabels {
			return false
		}
	}
	return size <= labelBytes
}

func labelsOf(n *node, keys []string) (labels map[string]atoll.LabelValue) {
	for _, key := range keys {
		if value, ok := n.Labels[key]; ok {
			if labels == nil {
				labels = map[string]atoll.LabelValue{}
			}
			labels[key] = atoll.LabelValue(value)
		}
	}
	return labels
}

func bounded(omitted []string) []string {
	size := 0
	for _, key := range omitted {
		size += len(key) + len(`"",`)
	}
	if len(omitted) > maxOmitted || size > omittedBytes {
		return []string{resources.AnyLabel}
	}
	slices.Sort(omitted)
	return omitted
}
