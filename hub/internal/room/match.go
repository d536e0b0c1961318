package room

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// mayRun reports whether nothing that is known of a group's nodes keeps a shape's pods away.
func mayRun(shape *revision.Shape, group *work.NodeGroup, omitted []string) bool {
	for _, t := range group.Taints {
		taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
		if !scheduling.TolerationsTolerateTaint(logr.Discard(), shape.Tolerations, &taint, true) {
			return false
		}
	}
	return slices.ContainsFunc(shape.Terms, func(term labels.Requirements) bool {
		return mayMatch(term, group.Labels, omitted)
	})
}

func mayMatch(term labels.Requirements, known nodeLabels, omitted []string) bool {
	for i := range term {
		r := &term[i]
		if r.Matches(known) {
			continue
		}
		if known.Has(r.Key()) || (!slices.Contains(omitted, r.Key()) && !slices.Contains(omitted, resources.AnyLabel)) {
			return false
		}
	}
	return true
}

// nodeLabels lets a selector read a group's labels.
type nodeLabels map[string]atoll.LabelValue

func (l nodeLabels) Lookup(key string) (string, bool) {
	value, ok := l[key]
	return string(value), ok
}

func (l nodeLabels) Has(key string) bool {
	_, ok := l[key]
	return ok
}

func (l nodeLabels) Get(key string) string { return string(l[key]) }
