package revision

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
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
	// Dependencies are the objects that the templates name.
	Dependencies []atoll.Dependency

	stem       string
	byHostname map[string]int
}

// Role is one kind of pod in a replica.
type Role struct {
	Name                    string
	Instances, MinAvailable int
	// Size is the number of pods in an instance.
	Size int
	// StartsAfter holds indexes into the layout's Roles.
	StartsAfter []int
	// Volumes has a template for each PersistentVolumeClaim of each of its pods.
	Volumes []*corev1.PersistentVolumeClaimTemplate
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
	l := &Layout{Revision: stored, stem: d.stem(), byHostname: map[string]int{}}
	var pods []*corev1.PodSpec
	for i, r := range d.roles {
		role := Role{
			Name: string(r.name), Instances: int(r.instances), MinAvailable: int(r.minAvailable), Size: 1 + int(r.workers),
		}
		for _, name := range r.startsAfter {
			role.StartsAfter = append(role.StartsAfter,
				slices.IndexFunc(d.roles, func(o draftRole) bool { return o.name == name }))
		}
		for _, v := range r.volumes {
			role.Volumes = append(role.Volumes, v.claim)
		}
		l.Roles, pods = append(l.Roles, role), append(pods, &r.entry.spec.Spec, &r.worker.spec.Spec)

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
		if first := len(l.Places) - role.Instances*role.Size; r.worker == r.entry {
			l.addShape(first, role.Instances*role.Size)
		} else {
			l.addShape(first, role.Instances)
			l.addShape(first+1, role.Instances*(role.Size-1))
		}
	}
	for i, place := range l.Places {
		l.byHostname[place.Hostname] = i
	}
	l.Dependencies = Dependencies(pods...)
	return l
}

// Resizes reports whether a layout, which may be nil, differs from this one only in how many instances its roles have.
func (l *Layout) Resizes(from *Layout) bool {
	return from != nil && from.stem == l.stem && from.Revision.Hash != l.Revision.Hash
}

// Find returns the place that has a hostname. A resize changes the index of a place, and never its hostname.
func (l *Layout) Find(hostname string) (place int, found bool) {
	place, found = l.byHostname[hostname]
	return place, found
}

// Instance returns the places of the instance that a place belongs to, from its entry pod.
func (l *Layout) Instance(place int) (from, to int) {
	from = place - l.Places[place].Worker
	return from, from + l.Roles[l.Places[place].Role].Size
}

// VolumesAt returns the templates of the volumes of the pod at a place.
func (l *Layout) VolumesAt(place int) []*corev1.PersistentVolumeClaimTemplate {
	return l.Roles[l.Places[place].Role].Volumes
}

func (l *Layout) addShape(place, pods int) {
	if pods > 0 {
		shape := newShape(&l.Places[place].Template.Spec)
		shape.Place, shape.Pods = place, pods
		l.Shapes = append(l.Shapes, shape)
	}
}

// hostPrefix shortens a role's name, if it must, to leave room for the two indexes.
func hostPrefix(role atoll.RoleName) string {
	const room = validation.DNS1123LabelMaxLength - len("-511-511")
	if len(role) <= room {
		return string(role)
	}
	return string(role[:room-hashLength-1]) + "-" + shortHash([]byte(role))
}
