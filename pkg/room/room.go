// Package room estimates how many replicas fit on a member, from its report.
//
// Pods are packed first fit, the hardest to place first, onto runs of identical nodes, so the cost depends only on the
// size of the report. It is an estimate: a member's scheduler may pack differently and obeys rules that the report does
// not show, such as pod affinity. The share's status corrects it.
//
// It is not part of Atoll's Go API.
package room

import (
	"cmp"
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

// Demand is a number of replicas that were promised to a member and that its report does not count yet.
type Demand struct {
	Layout   *revision.Layout
	Replicas int32
}

// Fit returns how many more whole replicas fit once the promised ones are placed, up to atoll.MaxPoolReplicas.
func Fit(report *work.Report, promised []Demand, layout *revision.Layout) int32 {
	if report == nil || layout == nil {
		return 0
	}
	p, _ := packers.Get().(*packer)
	defer packers.Put(p)
	p.load(report, promised, layout)
	for _, d := range promised {
		if d.Layout != nil && d.Replicas > 0 {
			p.place(&p.nodes, p.fit(d.Layout, int64(d.Replicas)))
		}
	}
	return int32(p.fit(layout, atoll.MaxPoolReplicas))
}

// fit returns how many replicas fit, up to limit, and leaves the layout's needs in p.
func (p *packer) fit(layout *revision.Layout, limit int64) int64 {
	p.want(layout)
	for i := range p.needs {
		n := &p.needs[i]
		n.room = p.nodes.room(n)
		limit = min(limit, n.room/n.pods)
	}
	if len(p.needs) == 1 {
		return limit
	}
	slices.SortStableFunc(p.needs, func(a, b need) int { return cmp.Compare(a.room, b.room) })
	fits := int64(0)
	for try := limit; fits < limit; try = (fits + limit + 1) / 2 {
		p.trial.copy(&p.nodes)
		if p.place(&p.trial, try) {
			fits = try
		} else {
			limit = try - 1
		}
	}
	return fits
}

// place takes replicas of the wanted layout out of the nodes, and reports whether all their pods fitted.
func (p *packer) place(on *nodes, replicas int64) bool {
	for i := range p.needs {
		if !on.take(&p.needs[i], replicas*p.needs[i].pods) {
			return false
		}
	}
	return true
}

// Suits reports whether each pod of a replica has nodes that seem of the right kind, however full they are.
func Suits(report *work.Report, layout *revision.Layout) bool {
	for i := range layout.Shapes {
		shape := &layout.Shapes[i]
		if !slices.ContainsFunc(report.Groups, func(group work.NodeGroup) bool {
			return MayRun(shape, &group, report.OmittedLabels) && !slices.ContainsFunc(shape.Requests, func(r resources.Request) bool {
				return resources.Extended(r.Name) && !slices.Contains(report.Extended, r.Name) &&
					!slices.ContainsFunc(group.Free, func(f work.FreeNodes) bool { return f.Resources[r.Name] > 0 })
			})
		}) {
			return false
		}
	}
	return true
}

// MayRun reports whether nothing that is known of a group's nodes keeps a shape's pods away.
func MayRun(shape *revision.Shape, group *work.NodeGroup, omitted []string) bool {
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
