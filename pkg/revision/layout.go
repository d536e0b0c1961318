package revision

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
)

// Layout is the pods of one replica. It is shared, and must not be changed.
type Layout struct {
	Revision work.Revision
	// Roles are ordered by name.
	Roles []Role
	// Places are ordered by role, instance and worker.
	Places []Place
	// Shapes has an entry for each template.
	Shapes []Shape
}

// Role is one kind of pod in a replica.
type Role struct {
	Name                    string
	Instances, MinAvailable int
	// Size is the number of pods in an instance.
	Size int
	// StartsAfter holds indexes into the layout's Roles.
	StartsAfter []int
}

// Place is one pod of a replica.
type Place struct {
	// Role is an index into the layout's Roles. Worker 0 is the entry pod.
	Role, Instance, Worker int
	// Hostname is a DNS label, unique in the replica.
	Hostname string
	Template *corev1.PodTemplateSpec
}

func (d draft) layout(stored work.Revision) *Layout {
	l := &Layout{Revision: stored}
	for i, r := range d.roles {
		role := Role{
			Name: string(r.name), Instances: int(r.instances), MinAvailable: int(r.minAvailable), Size: 1 + int(r.workers),
		}
		for _, name := range r.startsAfter {
			role.StartsAfter = append(role.StartsAfter,
				slices.IndexFunc(d.roles, func(o draftRole) bool { return o.name == name }))
		}
		l.Roles = append(l.Roles, role)

		prefix := hostPrefix(r.name)
		for instance := range role.Instances {
			for worker := range role.Size {
				t := r.worker
				if worker == 0 {
					t = r.entry
				}
				l.Places = append(l.Places, Place{
					Role: i, Instance: instance, Worker: worker,
					Hostname: fmt.Sprintf("%s-%d-%d", prefix, instance, worker), Template: t.spec,
				})
			}
		}
		if r.worker == r.entry {
			l.Shapes = append(l.Shapes, newShape(&r.entry.spec.Spec, role.Instances*role.Size))
		} else {
			l.Shapes = append(l.Shapes,
				newShape(&r.entry.spec.Spec, role.Instances), newShape(&r.worker.spec.Spec, role.Instances*(role.Size-1)))
		}
	}
	return l
}

// hostPrefix shortens a role's name, if it must, to leave room for the two indexes.
func hostPrefix(role atoll.RoleName) string {
	const room = validation.DNS1123LabelMaxLength - len("-511-511")
	if len(role) <= room {
		return string(role)
	}
	return string(role[:room-hashLength-1]) + "-" + shortHash([]byte(role))
}

// Shape is what the pods of one template need from a node, worked out once so that planning need not parse it.
type Shape struct {
	// Pods is how many a replica has.
	Pods     int
	Requests []resources.Request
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

func newShape(spec *corev1.PodSpec, pods int) Shape {
	shape := Shape{Pods: pods, Requests: resources.Requests(spec), Tolerations: spec.Tolerations}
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
