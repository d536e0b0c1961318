package revision

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
)

// Admit returns what to tell the hub of the pods that a member would make, one for each of the Shapes. It is nil if they
// need just what their templates do, or more than a report can say.
func (l *Layout) Admit(pods []*corev1.PodSpec) *work.Admitted {
	admitted, changed := &work.Admitted{Revision: l.Revision.Hash}, false
	for i, pod := range pods {
		needs := newShape(pod).needs()
		if max(len(pods), len(needs.Requests), len(needs.Terms), len(needs.Tolerations)) > work.MaxAdmitted ||
			slices.ContainsFunc(needs.Terms, func(term string) bool { return len(term) > work.MaxTermLength }) {
			return nil
		}
		admitted.Pods, changed = append(admitted.Pods, needs), changed || !reflect.DeepEqual(needs, l.Shapes[i].needs())
	}
	if !changed {
		return nil
	}
	return admitted
}

func (s Shape) needs() work.PodNeeds {
	needs := work.PodNeeds{Requests: map[corev1.ResourceName]int64{}}
	for _, r := range s.Requests {
		needs.Requests[r.Name] = r.Amount
	}
	for _, term := range s.Terms {
		needs.Terms = append(needs.Terms, labels.NewSelector().Add(term...).String())
	}
	for _, t := range s.Tolerations {
		// Every pod is given these two, and they are about nodes that have no room in any case.
		if t.Key != corev1.TaintNodeNotReady && t.Key != corev1.TaintNodeUnreachable {
			needs.Tolerations = append(needs.Tolerations, work.Toleration{Key: t.Key, Operator: string(t.Operator), Value: t.Value, Effect: string(t.Effect)})
		}
	}
	return needs
}

// As returns the Layout with the Shapes that its pods have on a member. It is unchanged unless admitted is of its revision.
func (l *Layout) As(admitted *work.Admitted) *Layout {
	if l == nil || admitted == nil || admitted.Revision != l.Revision.Hash || len(admitted.Pods) != len(l.Shapes) {
		return l
	}
	out := *l
	out.Shapes = make([]Shape, len(l.Shapes))
	for i, needs := range admitted.Pods {
		shape := Shape{Pods: l.Shapes[i].Pods, Place: l.Shapes[i].Place}
		for _, name := range slices.Sorted(maps.Keys(needs.Requests)) {
			shape.Requests = append(shape.Requests, resources.Request{Name: name, Amount: needs.Requests[name]})
		}
		for _, text := range needs.Terms {
			if term, err := labels.ParseToRequirements(text); err == nil {
				shape.Terms = append(shape.Terms, term)
			}
		}
		for _, t := range needs.Tolerations {
			shape.Tolerations = append(shape.Tolerations,
				corev1.Toleration{Key: t.Key, Operator: corev1.TolerationOperator(t.Operator), Value: t.Value, Effect: corev1.TaintEffect(t.Effect)})
		}
		out.Shapes[i] = shape
	}
	return &out
}
