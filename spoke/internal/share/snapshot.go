package share

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// snapshot is what a pass of the keeper decides from.
type snapshot struct {
	world *replica.World
	// book is empty and not open while the Ledger has never been read.
	book        *ledger.Book
	services    []*corev1.Service
	nodes       cluster.Nodes
	notAdmitted *work.Obstacle
	memory      memory
	hindrances  hindrances
	// holders is read only if some replicas are unrecorded.
	unrecorded []int64
	holders    map[string]*work.Holder

	// unsettled is set if no plan can be made until more is confirmed.
	unsettled bool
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
}

// unrecorded returns the serials of the replicas that have pods and are not in the Ledger, though never removed from it:
// new ones whose record could not be written, and those whose page was lost or cannot be read.
func unrecorded(w *replica.World, book *ledger.Book) (serials []int64) {
	for serial, pods := range w.Pods {
		if book.Unrecorded(serial) && slices.ContainsFunc(pods, replica.Live) {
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
		if r.Holder = cmp.Or(s.holders[s.world.Namer.Replica(serial)], s.holders[replica.HolderMark(r.Holder)], r.Holder); r.Holder != nil {
			r.State, r.Proven = work.Held, true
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
	r := &work.Replica{Serial: serial, Revision: pods[0].Labels[atoll.LabelRevision]}
	if layout := s.world.Layouts[r.Revision]; layout != nil {
		r.Pods = make([]work.Pod, len(layout.Places))
	}
	for _, pod := range pods {
		ref, _ := replica.RefOf(pod)
		if missing := ref.Place + 1 - len(r.Pods); missing > 0 {
			r.Pods = append(r.Pods, make([]work.Pod, missing)...)
		}
		r.Pods[ref.Place].Attempt = max(r.Pods[ref.Place].Attempt, ref.Attempt)
		if holder := replica.MarkedHolder(pod); holder != nil {
			r.Holder = holder
		}
	}
	return r
}

// nextSerial is above every serial that was recorded or that a pod has.
func (s *snapshot) nextSerial() int64 {
	next := max(s.book.Next, s.memory.blindSerial)
	for serial := range s.world.Pods {
		if serial >= s.book.Next {
			next = max(next, serial+int64(len(s.fromPods(serial).Pods)))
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
