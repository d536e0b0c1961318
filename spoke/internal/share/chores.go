package share

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// suspectAfter is how long a scheduled pod may have no container before its Events are read for the cause.
const suspectAfter = 10 * time.Second

// chores returns the work on pods. Creates follow the plan. Deletes follow only the Book that was committed, and only
// if all of the plan was: a held replica whose page was lost is a stray until it has been recorded again.
func (p *plan) chores(committed *ledger.Book, complete bool) cluster.Chores {
	var c cluster.Chores
	served := sets.New[string]()
	for _, service := range p.services {
		served.Insert(service.Name)
	}
	admitted := p.admission.Obstacle(0) == nil
	waiting := p.awaitingRoom()
	for _, e := range p.entries {
		if e.dropped || !kept(e.Record.State) || !admitted || waiting.Has(e.Record.Serial) {
			continue
		}
		for _, place := range p.buildable(e) {
			c.Build = append(c.Build, cluster.Order{Ref: e.Ref(place), Revision: e.Record.Revision})
		}
		if e.Layout != nil && e.Layout.Revision.Grouped && !served.Has(p.world.Namer.Replica(e.Record.Serial)) {
			c.Services = append(c.Services, e.Record.Serial)
		}
		if mismarked(e) {
			c.Mark = append(c.Mark, e.Record.Serial)
		}
		if c.Suspect == nil {
			c.Suspect = p.suspect(e)
		}
	}
	if committed != nil && committed.Open {
		p.sweep(&c, committed, complete)
	}
	return c
}

func mismarked(e *entry) bool {
	if e.Record.State == work.Cleaning {
		return true
	}
	mark := ""
	if e.Record.Holder != nil {
		mark = replica.HolderMark(e.Record.Holder)
	}
	return slices.ContainsFunc(e.Pods, func(pod replica.Pod) bool {
		return pod.Object != nil && pod.State != replica.Lost && pod.Object.Annotations[work.AnnotationHolder] != mark
	})
}

func (p *plan) suspect(e *entry) *corev1.Pod {
	if e.Available || e.Record.Proven || e.Layout == nil {
		return nil
	}
	for i, pod := range e.Pods {
		if pod.State != replica.Starting || unscheduled(pod) || len(e.Layout.Places[i].Template.Spec.Volumes) == 0 {
			continue
		}
		if at := e.Record.Since.Time().Add(suspectAfter); p.world.Now.Before(at) {
			p.wakeAt = control.Earliest(p.wakeAt, at)
			return nil
		}
		return pod.Object
	}
	return nil
}

func (p *plan) sweep(c *cluster.Chores, book *ledger.Book, complete bool) {
	for serial, pods := range p.pods {
		if !complete && !book.Covers(serial) {
			continue
		}
		for _, pod := range pods {
			if !stray(book, serial, pod) {
				continue
			}
			if live(pod) {
				c.Delete = append(c.Delete, pod)
			}
			if r := book.Find(serial); r != nil && kept(r.State) && pod.Labels[work.LabelPublished] != "" && !live(pod) {
				c.Unpublish = append(c.Unpublish, pod)
			}
		}
	}
	slices.SortFunc(c.Delete, byName)
	slices.SortFunc(c.Unpublish, byName)

	for _, service := range p.services {
		serial, ok := p.world.Namer.Serial(service.Name)
		if ok && service.DeletionTimestamp == nil && (book.Removed(serial) || complete && book.Find(serial) == nil) {
			c.Unserved = append(c.Unserved, service)
		}
	}
}
