package delivery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

// snapshot is what one namespace's deliveries are decided from.
type snapshot struct {
	namespace string
	// needs has an entry for each Share.
	needs []need
	// latest holds the parcel of each object that the hub wrote last, for whichever share.
	latest map[atoll.Dependency]parcel.Parcel
	// objects holds the copies, and whatever was looked up. An entry is nil for an object that does not exist.
	objects map[atoll.Dependency]client.Object
	// disowned is set if pods run here that have lost their Share. The copies that they had stay.
	disowned bool
}

// plan is the writes to make, and how the objects and the shares stand once they have been made.
type plan struct {
	write, remove []client.Object
	outcome
	// lookups are objects that must be looked up before more is planned.
	lookups []atoll.Dependency
	// unwatched is set if the plan rests on an object that is not a copy, or on its absence.
	unwatched bool
}

// outcome is what a pass leaves for the keeper and for the hub.
type outcome struct {
	// holds has an entry for each object that is needed: why pods must wait for it, or "".
	holds map[atoll.Dependency]string
	// pulls holds the Secrets that each ServiceAccount adds to a pod's needs.
	pulls map[atoll.Dependency][]atoll.Dependency
	// faults has the objects that are not as the hub has them, and concerns the objects that each Share is to report on.
	faults   map[atoll.Dependency]*work.Fault
	concerns map[types.UID][]atoll.Dependency
}

// use is how an object is needed.
type use struct {
	owners           []metav1.OwnerReference
	listed, answered bool
}

// decide returns the plan for a namespace. For each object that a share needs, the first of these applies:
//
//  1. One that the agent did not make is left alone, and the pods use it.
//  2. One that the hub has sent is copied.
//  3. A copy whose source is gone or unknown stays as it is.
//  4. Pods wait for one that is listed in deliver, and for the hub's answer about one that a template names.
//
// A copy that nothing needs is removed.
func decide(s snapshot) plan {
	p := plan{outcome: outcome{
		holds: map[atoll.Dependency]string{}, pulls: map[atoll.Dependency][]atoll.Dependency{},
		faults: map[atoll.Dependency]*work.Fault{}, concerns: map[types.UID][]atoll.Dependency{},
	}}
	uses := p.uses(&s)
	for _, d := range sorted(uses) {
		p.provide(&s, d, uses[d])
	}
	for _, n := range s.needs {
		concerns := sets.New(p.concerns[n.share.UID]...)
		// A share with no replicas needs nothing, but the hub tells it of sources that could not be sent.
		for _, sent := range n.parcels {
			if sent.Fault != nil && len(n.listed)+len(n.named) == 0 && n.share.Spec.Replicas == 0 {
				if concerns.Insert(sent.Dependency); uses[sent.Dependency] == nil {
					p.judge(&s, sent.Dependency, slices.Contains(n.share.Spec.Deliver, sent.Dependency))
				}
			}
		}
		p.concerns[n.share.UID] = sorted(concerns)
	}
	for _, d := range sorted(s.objects) {
		if obj := s.objects[d]; uses[d] == nil && isCopy(obj) && obj.GetDeletionTimestamp() == nil && (!s.disowned || len(obj.GetOwnerReferences()) > 0) {
			p.remove = append(p.remove, obj)
		}
	}
	return p
}

// uses returns how each object is needed. A ServiceAccount brings its pull Secrets, by the hub's word or else by its copy's.
func (p *plan) uses(s *snapshot) map[atoll.Dependency]*use {
	uses := map[atoll.Dependency]*use{}
	for _, n := range s.needs {
		all := sets.New(n.listed...).Insert(n.named...)
		for d := range all.Clone() {
			if p.pulls[d] = parcel.PullSecrets(s.latest[d].Object); s.latest[d].Object == nil && isCopy(s.objects[d]) {
				p.pulls[d] = parcel.PullSecrets(s.objects[d])
			}
			all.Insert(p.pulls[d]...)
		}
		p.concerns[n.share.UID] = sorted(all)
		for d := range all {
			u := cmp.Or(uses[d], &use{})
			u.owners = append(u.owners, metav1.OwnerReference{APIVersion: work.GroupVersion.String(), Kind: "Share", Name: n.share.Name, UID: n.share.UID})
			u.listed, u.answered, uses[d] = u.listed || slices.Contains(n.listed, d), u.answered || n.answered, u
		}
	}
	return uses
}

func (p *plan) provide(s *snapshot, d atoll.Dependency, u *use) {
	sent, heard := s.latest[d]
	p.holds[d] = ""
	p.judge(s, d, u.listed)
	if s.objects[d] == nil && sent.Object == nil && !u.listed && (heard || !u.answered) {
		return
	}
	switch have := p.lookUp(s, d); {
	case have != nil && !isCopy(have):
	case have != nil && have.GetDeletionTimestamp() != nil:
		p.holds[d] = d.String() + " is being deleted on this member, and is then made again"
	case have != nil || sent.Object != nil:
		if next := copyOf(sent, have, u.owners); next != nil {
			p.write = append(p.write, next)
		}
	case heard:
		p.holds[d] = sent.Fault.Message
	default:
		p.holds[d] = d.String() + " has not come from the hub: check that the hub runs with delivery on, or create it on this member"
	}
}

// judge notes why an object is not on the member as the hub has it, if that is a fault. A Pool may rely on objects that
// are made on the members, so it is none that the hub sends nothing for one that the member has, or for one that it lacks too.
func (p *plan) judge(s *snapshot, d atoll.Dependency, listed bool) {
	sent, heard := s.latest[d]
	if !heard || sent.Fault != nil && sent.Fault.Reason == atoll.ReasonSourceMissing && !listed && s.objects[d] == nil {
		return
	}
	switch have := p.lookUp(s, d); {
	case have == nil || isCopy(have):
		p.faults[d] = sent.Fault
	case sent.Object != nil:
		p.faults[d] = parcel.NewFault(atoll.ReasonNameTaken, fmt.Sprintf(
			"this member has its own %s, which the pods use: delete it there to have the hub's, or take the label %s off the hub's", d, atoll.LabelDeliver))
	}
}

func (p *plan) lookUp(s *snapshot, d atoll.Dependency) client.Object {
	obj, known := s.objects[d]
	if !known && !slices.Contains(p.lookups, d) {
		p.lookups = append(p.lookups, d)
	}
	p.unwatched = p.unwatched || !isCopy(obj) && (obj != nil || s.latest[d].Object == nil)
	return obj
}

// undelivered sums up the faults that concern a Share.
func (o *outcome) undelivered(share types.UID) *work.Fault {
	var reason string
	var messages []string
	for _, d := range o.concerns[share] {
		if fault := o.faults[d]; fault != nil {
			reason, messages = cmp.Or(reason, fault.Reason), append(messages, fault.Message)
		}
	}
	if reason == "" {
		return nil
	}
	return parcel.NewFault(reason, strings.Join(messages, "; "))
}

// hold returns why a Share's pods must wait for one of some objects, or "". They wait for one that no pass has seen them
// need, since the pods of another share may have been let go without it.
func (o *outcome) hold(share types.UID, dependencies []atoll.Dependency) string {
	for _, first := range dependencies {
		for _, d := range append([]atoll.Dependency{first}, o.pulls[first]...) {
			if why, seen := o.holds[d]; !seen || !slices.Contains(o.concerns[share], d) {
				return d.String() + " has yet to be delivered: if this lasts, read the agent's log"
			} else if why != "" {
				return why
			}
		}
	}
	return ""
}
