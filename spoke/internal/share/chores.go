package share

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// relabel is for the pods that stay. withdraw holds the strays that are still labelled as available, and unqueue those
	// that Kueue holds on to.
	relabel           []relabelling
	withdraw, unqueue []*corev1.Pod
	// shrunk holds the groups that lose an instance with the deletes.
	shrunk []creation
	// unserved, volumes and data hold the Services, the volumes and the holders' data of replicas that are no more.
	unserved []*corev1.Service
	volumes  []*corev1.PersistentVolumeClaim
	data     []*corev1.Secret
	// stoppingUntil is when the last pod that is stopping should be gone.
	stoppingUntil time.Time
}

func (c *chores) leftovers() int {
	return len(c.unserved) + len(c.volumes) + len(c.data) + len(c.unqueue)
}

// creation is a pod or Service to create.
type creation struct {
	replica.Ref
	revision string
	// held is set for a pod of a replica that has a holder.
	held bool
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
		if p.notAdmitted == nil {
			c.relabel = append(c.relabel, p.relabel(e, complete)...)
		}
		if e.dropped || !replica.Kept(e.Record) || p.notAdmitted != nil || waiting.Has(e.Record.Serial) || e.tentative && !complete {
			continue
		}
		places := p.buildable(e)
		if !p.awaits(e.Record) && !slices.ContainsFunc(places, func(place int) bool { return p.volumesInUse(e, place) }) {
			for _, place := range places {
				c.build = append(c.build, creation{Ref: e.Ref(place), revision: e.Record.Revision, held: e.Record.Holder != nil})
			}
		}
		if (e.grouped() || e.Layout != nil && replica.NeedsService(&e.Layout.Revision)) && !served.Has(p.world.Namer.Replica(e.Record.Serial)) {
			c.services = append(c.services, creation{Ref: e.Ref(0), revision: e.Record.Revision})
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

// awaits reports whether the pods of a replica wait for a dependency.
func (s *snapshot) awaits(r *work.Replica) bool {
	return s.awaited != "" && r.Revision == s.world.Share.Spec.Revision.Hash
}

// volumesInUse reports whether an earlier pod at a place may still be writing to its volumes. One on a failed node is left
// to Kubernetes, which attaches a volume to one node at a time.
func (p *plan) volumesInUse(e *entry, place int) bool {
	return len(e.Layout.VolumesAt(place)) > 0 && slices.ContainsFunc(p.world.Pods[e.Record.Serial], func(pod *corev1.Pod) bool {
		ref, _ := replica.RefOf(pod)
		at, placed := p.world.Namer.PlaceOf(e.Layout, e.Record, pod)
		return placed && at == place && ref.Attempt < e.Record.Pods[place].Attempt && p.running(pod) &&
			(replica.Live(pod) || !control.Due(pod.DeletionTimestamp.Add(windUp), p.world.Now, &p.wakeAt))
	})
}

// running reports whether a pod has not ended, and is on a node that is Ready.
func (p *plan) running(pod *corev1.Pod) bool {
	return !replica.Ended(pod) && p.world.Nodes[pod.Spec.NodeName].Ready
}

// grouped reports whether a replica is a group. If its revision is no longer stored, its pods say so.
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
