package cluster

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// For returns the state of the nodes as the pods of a layout find it. With a nil layout, every node counts.
func (h *NodeHealth) For(layout *revision.Layout, suspects sets.Set[string]) Nodes {
	nodes := h.Overall()
	if nodes.Ready == nodes.Total && suspects.Len() == 0 {
		return nodes
	}
	all, health := h.table.List(), h.ByName()
	if layout == nil {
		nodes.Silent = outage(all, health, suspects).Silent
		return nodes
	}
	for i := range layout.Shapes {
		suitable := slices.DeleteFunc(slices.Clone(all), func(node *corev1.Node) bool { return !suits(&layout.Shapes[i], node) })
		if found := outage(suitable, health, suspects); len(found.Silent) > 0 {
			nodes.Silent = found.Silent
		} else if len(found.Failed) > 0 {
			nodes.Failed, nodes.OutageSince = found.Failed, control.Earliest(nodes.OutageSince, found.OutageSince)
			break
		}
	}
	return nodes
}

// outage returns which of some nodes have failed, when the last did, and which are silent. It returns nothing if one is well.
func outage(nodes []*corev1.Node, health map[string]replica.Node, suspects sets.Set[string]) (found Nodes) {
	for _, node := range nodes {
		switch state := health[node.Name]; {
		case !state.Seen || state.Joining:
		case !state.Ready:
			found.Failed, found.OutageSince = append(found.Failed, node.Name), control.Latest(found.OutageSince, state.NotReadySince)
		case suspects.Has(node.Name):
			found.Silent = append(found.Silent, node.Name)
		default:
			return Nodes{}
		}
	}
	return found
}

// suits reports whether a node would take a shape's pods if it were well, and had room.
func suits(shape *revision.Shape, node *corev1.Node) bool {
	group := work.NodeGroup{Labels: make(map[string]atoll.LabelValue, len(node.Labels))}
	for key, value := range node.Labels {
		group.Labels[key] = atoll.LabelValue(value)
	}
	group.Taints = slices.DeleteFunc(Repelling(node.Spec.Taints), func(t work.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") || slices.Contains(removalTaints, t.Key)
	})
	return room.MayRun(shape, &group, nil)
}
