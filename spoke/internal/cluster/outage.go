package cluster

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// For returns the state of the nodes as the pods of a layout, which may be nil, find it.
func (h *NodeHealth) For(layout *revision.Layout) Nodes {
	nodes := h.Overall()
	if nodes.Ready == nodes.Total || layout == nil {
		return nodes
	}
	all, health := h.table.List(), h.ByName()
	for i := range layout.Shapes {
		if failed, since := outage(&layout.Shapes[i], all, health); len(failed) > 0 {
			nodes.Failed, nodes.OutageSince = failed, control.Earliest(nodes.OutageSince, since)
			break
		}
	}
	return nodes
}

// outage returns the nodes that suit a shape and when the last of them failed, unless one of them is Ready.
func outage(shape *revision.Shape, all []*corev1.Node, health map[string]replica.Node) (failed []string, since time.Time) {
	for _, node := range all {
		switch state := health[node.Name]; {
		case !state.Seen || state.Joining || !suits(shape, node):
		case state.Ready:
			return nil, time.Time{}
		default:
			failed, since = append(failed, node.Name), control.Latest(since, state.NotReadySince)
		}
	}
	return failed, since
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
