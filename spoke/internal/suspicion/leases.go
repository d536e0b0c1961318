package suspicion

import (
	"cmp"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/control"
)

// Leases notes, on the agent's clock, when the Lease of each node last changed. It needs no loop, so an agent that stands
// by can keep it and take over with the silences already timed.
type Leases struct {
	// Table is empty until somebody feeds it, and then no node is suspected.
	Table *control.Table[*coordinationv1.Lease]
	clock clock.PassiveClock

	mu    sync.Mutex
	beats map[string]beat
	// listedAt is when the Leases were last listed in full. It is zero while they are not watched.
	listedAt time.Time
	// notify is called for all but a routine renewal, which is one that follows the last within routine.
	notify  func()
	routine time.Duration
}

// beat is a version of a Lease, and when the agent first saw it.
type beat struct {
	version string
	at      time.Time
}

// NewLeases returns the Leases of a member, of which nothing is known yet.
func NewLeases(c clock.PassiveClock) *Leases {
	l := &Leases{
		Table: control.TableOf[coordinationv1.Lease, coordinationv1.LeaseList](trimLease, client.InNamespace(corev1.NamespaceNodeLease)),
		clock: c, beats: map[string]beat{}, notify: func() {},
	}
	l.Table.OnChange(l.changed)
	l.Table.OnSync(func() { l.setListedAt(c.Now()) })
	return l
}

// trimLease keeps only what tells one version of a Lease from the next. The times in a Lease are of its node's clock.
func trimLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: lease.Namespace, Name: lease.Name, UID: lease.UID, ResourceVersion: lease.ResourceVersion,
	}}
}

func (l *Leases) changed(old, cur *coordinationv1.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name, now := cmp.Or(cur, old).Name, l.clock.Now()
	last, known := l.beats[name]
	if latest := l.Table.Get(keyOf(name)); latest == nil {
		delete(l.beats, name)
	} else if latest.ResourceVersion != last.version {
		l.beats[name] = beat{latest.ResourceVersion, now}
	}
	if !known || cur == nil || l.routine > 0 && now.Sub(last.at) >= l.routine {
		l.notify()
	}
}

func keyOf(node string) control.Key {
	return control.Key{Namespace: corev1.NamespaceNodeLease, Name: node}
}

// Forget empties the Leases, once nothing feeds them any more.
func (l *Leases) Forget() {
	_ = l.Table.Replace(nil, "") // Only an item of another kind makes it fail.
	l.setListedAt(time.Time{})
}

func (l *Leases) setListedAt(at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listedAt = at
	l.notify()
}

// follow makes notify the one function that hears of changes. It must not block.
func (l *Leases) follow(notify func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notify = notify
}

// read returns when each node was last heard from, and when the Leases were listed. From then on, a renewal is news if it
// ends a silence as long as routine, and never if that is zero.
func (l *Leases) read(routine time.Duration) (heard map[string]time.Time, listedAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.routine, heard = routine, make(map[string]time.Time, len(l.beats))
	for name, last := range l.beats {
		// The table may have a change that its handler has yet to pass on.
		if latest := l.Table.Get(keyOf(name)); latest != nil && latest.ResourceVersion == last.version {
			heard[name] = last.at
		} else if latest != nil {
			heard[name] = l.clock.Now()
		}
	}
	return heard, l.listedAt
}
