package share

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// snapshot is what a pass of the keeper decides from.
type snapshot struct {
	world *replica.World
	// book is empty and not open while the Ledger has never been read.
	book     *ledger.Book
	services []*corev1.Service
	volumes  []*corev1.PersistentVolumeClaim
	data     []*corev1.Secret
	// awaited says which dependency the pods of the current revision wait for, if any.
	awaited     string
	nodes       cluster.Nodes
	notAdmitted *work.Obstacle
	memory      memory
	hindrances  hindrances
	admission   admission
	// holders is read only if some replicas are unrecorded.
	unrecorded []int64
	holders    map[string]*work.Holder

	// unsettled is set if no plan can be made until more is confirmed.
	unsettled bool
	// toResize holds the serials of the groups whose instances are to change.
	toResize sets.Set[int64]
	// unnamed holds the groups that lack a pod whose name is unknown.
	unnamed []*work.Replica
}

// memory is what the keeper carries from one pass to the next.
type memory struct {
	// status is what the Share's status should be, whether or not it could be written. It is nil before the first pass.
	status *work.ShareStatus
	// blindSerial is where new replicas are numbered from while the Ledger has never been read.
	blindSerial int64
	// unstored holds revisions that the API server has confirmed the Share does not store.
	unstored sets.Set[string]
	// notEvicted holds the finished pods whose Events have been read, and show no eviction.
	notEvicted sets.Set[types.UID]
	// excused holds, by serial, from when the patience runs with each replica that waits or waited for pods to stop.
	excused map[int64]time.Time
	// strayed holds when each pod that is left for a while was first found to belong to no replica.
	strayed map[types.UID]time.Time
}

// unrecorded returns the serials of the replicas that have pods and are not in the Ledger, though never removed from it:
// new ones whose record could not be written, and those whose page was lost or cannot be read. So too for those that were removed,
// and became busy before they could be deleted.
func unrecorded(w *replica.World, book *ledger.Book) (serials []int64) {
	for serial, pods := range w.Pods {
		if book.Find(serial) == nil && (!book.Removed(serial) && slices.ContainsFunc(pods, replica.Live) || slices.ContainsFunc(pods, replica.Busy)) {
			serials = append(serials, serial)
		}
	}
	slices.Sort(serials)
	return serials
}

// rebuilt returns records for the unrecorded replicas.
func (s *snapshot) rebuilt() (records []*work.Replica) {
	for _, serial := range s.unrecorded {
		r := s.fromPods(serial)
		if r.Holder = cmp.Or(replica.BusyHolder(s.world.Pods[serial], s.world.Now), s.holders[s.world.Namer.Replica(serial)], s.holders[replica.HolderMark(r.Holder)], r.Holder); r.Holder != nil {
			r.State, r.Proven = work.Held, !r.Busy()
			r.Private = slices.ContainsFunc(s.world.Pods[serial], replica.TakesData) // Nothing tells that it was given none.
			if s.book.Removed(serial) {
				r.Holder.Late, r.Private = true, true
			}
		}
		// Below Next, a replica that nobody is known to hold may have been used, so it is never offered.
		if r.Holder != nil || serial >= s.book.Next {
			records = append(records, r)
		}
	}
	return records
}

func (s *snapshot) fromPods(serial int64) *work.Replica {
	pods := s.world.Pods[serial]
	r := &work.Replica{Serial: serial, Revision: s.world.RevisionOf(pods)}
	layout := s.world.Layouts[r.Revision]
	if layout != nil {
		r.Pods = make([]work.Pod, len(layout.Places))
	}
	for _, pod := range pods {
		ref, _ := replica.RefOf(pod)
		if missing := ref.Place + 1 - len(r.Pods); missing > 0 && layout == nil {
			r.Pods = append(r.Pods, make([]work.Pod, missing)...)
		}
		if place, placed := s.world.Namer.PlaceOf(layout, r, pod); placed {
			r.Pods[place].Attempt = max(r.Pods[place].Attempt, ref.Attempt)
		} else {
			r.Fresh = max(r.Fresh, ref.Attempt+1)
		}
		if holder := replica.MarkedHolder(pod); holder != nil {
			r.Holder = holder
		}
	}
	return r
}

// nextSerial is above every serial that was recorded, or that a pod, a volume or a holder's data has.
func (s *snapshot) nextSerial() int64 {
	next := max(s.book.Next, s.memory.blindSerial, serialAfter(s.world.Namer, s.volumes), serialAfter(s.world.Namer, s.data))
	for serial := range s.world.Pods {
		if serial >= s.book.Next {
			next = max(next, serial+int64(len(s.fromPods(serial).Pods)))
		}
	}
	return next
}

func serialAfter[T client.Object](namer replica.Namer, parts []T) (next int64) {
	for _, part := range parts {
		if serial, ok := namer.SerialOf(part); ok {
			next = max(next, serial+1)
		}
	}
	return next
}

// blindSerial returns a serial that the Ledger cannot have reached, since no share starts so many pods a second. A lower
// one might have been used, and its replica would be discarded as soon as the Ledger could be read.
func blindSerial(share *work.Share, now time.Time) int64 {
	const perSecond = 1024
	return perSecond * (2 + int64(max(0, now.Sub(share.CreationTimestamp.Time)/time.Second)))
}

// settle returns the facts that a plan from this snapshot would rest on and that are not confirmed yet. A cache that
// lacks an object may only be behind, and a loss is final, so it lets the world show only what is confirmed as gone.
func (s *snapshot) settle(confirmed control.Facts) (open []control.Fact) {
	sure := func(fact control.Fact) bool {
		if !confirmed.Has(fact) {
			open = append(open, fact)
		}
		return confirmed.Has(fact)
	}
	w := s.world

	// The Ledger may name a revision that the Share stores and the cached Share does not.
	unstored := sets.New[string]()
	for record := range s.book.All() {
		if hash := record.Revision; w.Layouts[hash] == nil && !unstored.Has(hash) {
			if unstored.Insert(hash); !s.memory.unstored.Has(hash) {
				sure(control.FactOf[*work.Share](control.KeyOf(w.Share), hash))
			}
		}
	}
	s.memory.unstored = unstored
	// An order that is out of date could take an instance from a Claim.
	if s.toResize = s.resizable(); s.toResize.Len() > 0 {
		sure(control.FactOf[*work.Share](control.KeyOf(w.Share), ""))
	}
	// A lost page is rebuilt from its pods, but pods that only the cache still has must not bring their replicas back.
	for _, serial := range s.unrecorded {
		for _, pod := range w.Pods[serial] {
			if s.book.Open && !s.book.Covers(serial) {
				sure(control.FactOf[*corev1.Pod](control.KeyOf(pod), string(pod.UID)))
			}
		}
	}
	if s.unsettled = len(open) > 0; !s.unsettled {
		s.settleLosses(sure)
	}
	return open
}

// settleLosses asks about each recorded pod and each node that the cache lacks, and each NotReady node that is about to
// cost a Claim its replica. What is not confirmed stays unready, and what turns up wakes the keeper again.
func (s *snapshot) settleLosses(sure func(control.Fact) bool) {
	w, gone, nodes := s.world, sets.New[types.UID](), map[string]replica.Node{}
	for _, record := range append(s.book.Where(func(r *work.Replica) bool { return replica.Kept(r) && !s.present(r) }), s.rebuilt()...) {
		v := w.View(record)
		for i, pod := range v.Pods {
			switch uid, name := record.Pods[i].UID, w.PodName(&v, i); {
			case record.Pods[i].Finished:
			case pod.Scheduled():
				node := pod.Object.Spec.NodeName
				seen, doomed := w.Nodes[node].Seen, record.Holder != nil && pod.Cause == replica.NodeNotReady
				if seen && !doomed {
					continue
				}
				if known := sure(control.FactOf[*corev1.Node](control.Key{Name: node}, "")); !known || !seen {
					nodes[node] = replica.Node{Gone: known}
				}
			case pod.Object != nil || uid == "":
			case name == "":
				s.unnamed = append(s.unnamed, record)
			case sure(control.FactOf[*corev1.Pod](control.Key{Namespace: w.Share.Namespace, Name: name}, string(uid))):
				gone.Insert(uid)
			}
		}
	}
	if w.Gone = gone; len(nodes) > 0 {
		w.Nodes = maps.Clone(w.Nodes)
		maps.Copy(w.Nodes, nodes)
	}
}

// present is a quick test that the cache has every recorded pod of a replica and their nodes, Ready if it is held.
func (s *snapshot) present(record *work.Replica) bool {
	pods := s.world.Pods[record.Serial]
	for _, place := range record.Pods {
		if place.UID != "" && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == place.UID }) {
			return false
		}
	}
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		node := s.world.Nodes[pod.Spec.NodeName]
		return pod.Spec.NodeName != "" && (!node.Seen || !node.Ready && record.Holder != nil)
	})
}

// confirmUnnamed finds out which pods are gone of the groups whose revision is no longer stored. Their names are unknown,
// so they cannot be facts, and are listed by label. A pod that someone has taken out of its share counts as gone.
func (k *Keeper) confirmUnnamed(ctx context.Context, s *snapshot) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	for _, record := range slices.Compact(s.unnamed) {
		var pods corev1.PodList
		name := s.world.Namer.Replica(record.Serial)
		if err := k.member.Client.List(ctx, &pods, client.InNamespace(s.world.Share.Namespace), client.MatchingLabels{atoll.LabelReplica: name}); err != nil {
			return fmt.Errorf("list the pods of replica %s: %w", name, err)
		}
		for _, place := range record.Pods {
			if !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
				_, placed := replica.RefOf(&pod)
				return pod.UID == place.UID && placed && replica.Live(&pod)
			}) {
				s.world.Gone.Insert(place.UID)
			}
		}
	}
	return nil
}
