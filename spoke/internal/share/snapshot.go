// Package share holds a share at its size and in repair. Each pass looks at every replica, records in the Ledger what
// has changed and what must, counts the result, and leaves the calls on pods to the loops in package pods.
//
// Refills do not depend on the Ledger: pods carry their place in it, so replicas that could not be recorded are
// counted from their pods, and recorded later. Removals always wait for it.
package share

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// snapshot is what a pass decides from.
type snapshot struct {
	world *replica.World
	// book is empty and not open while the Ledger has never been read.
	book *ledger.Book
	// pods holds the share's pods by their replica's serial.
	pods      map[int64][]*corev1.Pod
	services  []*corev1.Service
	demands   []demand.Demand
	nodes     obstacle.Nodes
	admission cluster.Admission
	memory    cluster.KeeperMemory

	refusal, unmountable obstacle.Hindrance
}

func bySerial(pods []*corev1.Pod) map[int64][]*corev1.Pod {
	groups := make(map[int64][]*corev1.Pod, len(pods))
	for i, pod := range pods {
		if ref, ok := replica.RefOf(pod); !ok {
			continue
		} else if group := groups[ref.Serial]; group != nil {
			groups[ref.Serial] = append(group, pod)
		} else {
			groups[ref.Serial] = pods[i : i+1 : i+1]
		}
	}
	return groups
}

func byName(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) }

func live(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil }

// unrecorded returns records for the replicas that have pods and are not in the Ledger, though never removed from it:
// new ones whose record could not be written, and held ones whose page was lost or cannot be read.
func (s *snapshot) unrecorded() []*work.Replica {
	var serials []int64
	for serial, pods := range s.pods {
		if s.book.Find(serial) == nil && !s.book.Removed(serial) && slices.ContainsFunc(pods, live) {
			serials = append(serials, serial)
		}
	}
	if len(serials) == 0 {
		return nil
	}
	slices.Sort(serials)

	shown := map[string]*demand.Demand{}
	for i := range s.demands {
		for _, r := range s.demands[i].Shown {
			shown[r.Name] = &s.demands[i]
		}
	}
	byUID := demand.ByUID(s.demands)
	var records []*work.Replica
	for _, serial := range serials {
		r := s.fromPods(serial)
		d := shown[s.world.Namer.Replica(serial)]
		if d == nil && r.Holder != nil {
			d = byUID[r.Holder.UID]
		}
		if d != nil {
			r.Holder = d.Holder(s.world.Now)
		}
		if r.Holder != nil {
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
	pods := s.pods[serial]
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
	next := max(s.book.Next, s.memory.BlindSerial)
	for serial := range maps.Keys(s.pods) {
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

// kept reports whether the keeper looks after replicas in a state.
func kept(s work.ReplicaState) bool { return s == work.Idle || s == work.Cleaning || s == work.Held }
