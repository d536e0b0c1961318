package revision

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/atoll-dev/atoll/pkg/resources"
)

// Shape is what the pods of one template need from a node, worked out once so that planning need not parse it.
type Shape struct {
	// Pods is how many a replica has, and Place is the first of them.
	Pods, Place int
	Requests    []resources.Request
	// Terms joins the node selector and the required node affinity. A node must meet all requirements of one term.
	// Requirements on a node's fields are left out.
	Terms       []labels.Requirements
	Tolerations []corev1.Toleration
}

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn:           selection.In,
	corev1.NodeSelectorOpNotIn:        selection.NotIn,
	corev1.NodeSelectorOpExists:       selection.Exists,
	corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt:           selection.GreaterThan,
	corev1.NodeSelectorOpLt:           selection.LessThan,
}

func newShape(spec *corev1.PodSpec) Shape {
	shape := Shape{Requests: resources.Requests(spec), Tolerations: spec.Tolerations}
	selector, _ := labels.SelectorFromValidatedSet(spec.NodeSelector).Requirements()
	a := spec.Affinity
	if a == nil || a.NodeAffinity == nil || a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		shape.Terms = []labels.Requirements{selector}
		return shape
	}
	for _, term := range a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			continue // As in the scheduler, an empty term matches no node.
		}
		all := append(labels.Requirements(nil), selector...)
		for _, e := range term.MatchExpressions {
			// A malformed requirement is left for a member's API server to refuse, which tells the user why.
			if r, err := labels.NewRequirement(e.Key, operators[e.Operator], e.Values); err == nil {
				all = append(all, *r)
			}
		}
		shape.Terms = append(shape.Terms, all)
	}
	return shape
}
