package share

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// suspectAfter is how long a scheduled pod may have no container before its Events are read for the cause.
const suspectAfter = 10 * time.Second

// chores is the work on pods that the keeper leaves to the builder and the reaper. A list may be out of date when it is
// used: removals are final, and creates are checked again.
type chores struct {
	// build holds the first of the pods to create, and services the groups that have no Service.
	build, services []creation
	// suspect is a pod that has been scheduled for a while and has no container yet.
	suspect *corev1.Pod
	// delete holds pods that belong to no replica, and unpublish those that a group's Service must stop resolving.
	delete, unpublish []*corev1.Pod
	// unserved holds the Services of groups that are no more.
	unserved []*corev1.Service
}

// creation is a pod or Service to create.
type creation struct {
	replica.Ref
	revision string
}

// chores returns the work on pods. Creates follow the plan, but a tentative repair waits for the Ledger. Deletes follow
// only the Book that was committed, and only if all of the plan was:
// a held replica whose page was lost is a stray until it has been recorded again.
func (p *plan) chores(committed *ledger.Book, complete bool) chores {
	var c chores
	served := sets.New[string]()
	for _, service := range p.services {
		served.Insert(service.Name)
	}
	waiting := p.awaitingRoom()
	for _, e := range p.entries {
		if e.dropped || !replica.Kept(e.Record) || p.notAdmitted != nil || waiting.Has(e.Record.Serial) || e.tentative && !complete {
			continue
		}
		for _, place := range p.buildable(e) {
			c.build = append(c.build, creation{e.Ref(place), e.Record.Revision})
		}
		if e.grouped() && !served.Has(p.world.Namer.Replica(e.Record.Serial)) {
			c.services = append(c.services, creation{e.Ref(0), e.Record.Revision})
		}
		if c.suspect == nil {
			c.suspect = p.suspect(e)
		}
	}
	if committed != nil && committed.Open {
		p.sweep(&c, committed, complete)
	}
	return c
}

// grouped reports whether a replica needs a Service. If its revision is no longer stored, its pods say so.
func (e *entry) grouped() bool {
	if e.Layout != nil {
		return e.Layout.Revision.Grouped
	}
	return slices.ContainsFunc(e.Pods, func(p replica.Pod) bool { return p.Object != nil && p.Object.Labels[work.LabelPublished] != "" })
}

func (p *plan) suspect(e *entry) *corev1.Pod {
	if e.Available || e.Record.Proven {
		return nil
	}
	for _, pod := range e.Pods {
		if !lacksSandbox(pod) {
			continue
		}
		if !control.Due(e.Record.Since.Time().Add(suspectAfter), p.world.Now, &p.wakeAt) {
			return nil
		}
		return pod.Object
	}
	return nil
}

func (p *plan) sweep(c *chores, book *ledger.Book, complete bool) {
	for serial, pods := range p.world.Pods {
		if !complete && !book.Covers(serial) {
			continue
		}
		for _, pod := range pods {
			if !stray(book, serial, pod) {
				continue
			}
			if replica.Live(pod) {
				c.delete = append(c.delete, pod)
			}
			if r := book.Find(serial); r != nil && replica.Kept(r) && pod.Labels[work.LabelPublished] != "" && !replica.Live(pod) {
				c.unpublish = append(c.unpublish, pod)
			}
		}
	}
	slices.SortFunc(c.delete, byName)
	slices.SortFunc(c.unpublish, byName)

	for _, service := range p.services {
		serial, ok := p.world.Namer.Serial(service.Name)
		if ok && service.DeletionTimestamp == nil && (book.Removed(serial) || complete && book.Find(serial) == nil) {
			c.unserved = append(c.unserved, service)
		}
	}
}

func byName(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }

// stray reports whether a pod belongs to no replica in a Book.
func stray(book *ledger.Book, serial int64, pod *corev1.Pod) bool {
	r := book.Find(serial)
	switch {
	case r == nil:
		return serial < book.Next
	case r.State == work.Lost:
		return true
	case replica.Sole(r, pod):
		return false
	}
	ref, _ := replica.RefOf(pod)
	if ref.Place >= len(r.Pods) {
		return true
	}
	place := r.Pods[ref.Place]
	if r.State == work.Completed && ref.Attempt > place.Attempt {
		return true // It was made for a repair that never reached the Ledger.
	}
	return ref.Attempt < place.Attempt || ref.Attempt == place.Attempt && place.UID != "" && place.UID != pod.UID
}

// Pods are created and deleted by separate loops. So that maxSurge holds for pods, a replica that a rollout has removed
// keeps its place in the budget until its pods are being deleted.

func (p *plan) countLingering() {
	order := &p.world.Share.Spec
	if order.Budget == (work.Budget{}) {
		return
	}
	staying := sets.New[int64]()
	for _, e := range p.entries {
		if !e.dropped {
			staying.Insert(e.Record.Serial)
		}
	}
	outdated := func(pod *corev1.Pod) bool {
		return replica.Live(pod) && pod.Labels[atoll.LabelRevision] != order.Revision.Hash
	}
	for serial, pods := range p.world.Pods {
		if !staying.Has(serial) && slices.ContainsFunc(pods, outdated) {
			p.lingering++
		}
	}
}

// awaitingRoom returns the new replicas that are not to be built while others linger.
func (p *plan) awaitingRoom() sets.Set[int64] {
	waiting := sets.New[int64]()
	for _, e := range slices.Backward(p.entries) {
		if len(waiting) == p.lingering {
			break
		}
		if e.idle() && len(p.world.Pods[e.Record.Serial]) == 0 {
			waiting.Insert(e.Record.Serial)
		}
	}
	return waiting
}
