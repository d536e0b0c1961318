package cluster

import (
	"time"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

// A keeper's pass reads the whole share, so routine changes share one, after a delay that grows with the share.
// That also lets a bind's own writes go first.
const (
	basePace   = 20 * time.Millisecond
	pacePerPod = 50 * time.Microsecond
	// busyPace is added while Claims keep coming or manyStarting replicas start, unless a Claim waits.
	busyPace     = 100 * time.Millisecond
	manyStarting = 32
)

// Nudge wakes a Share's keeper for a change that is no failure.
func (m *Member) Nudge(key control.Key) { m.NudgeLoop(m.Loops.Keeper, key) }

// NudgeLoop wakes a loop that reads the whole of a Share, soon.
func (m *Member) NudgeLoop(loop *control.Loop, key control.Key) {
	share, space := m.Share(key)
	if share == nil {
		return
	}
	pace := basePace + pacePerPod*time.Duration(m.PodsOfShare.Len(string(share.UID)))
	status := space.Summary.Get().Status
	if status.Waiting == 0 && (status.Starting >= manyStarting || space.Rush.Lasted(m.Env.Clock.Now()) > lull) {
		pace += busyPace
	}
	loop.WakeAfter(key, pace)
}

// WakeShare wakes every loop that decides for a Share, and the status of all that it serves.
func (m *Member) WakeShare(key control.Key) {
	m.WakeDeciders(key)
	if share := m.Shares.Get(key); share != nil {
		for _, d := range m.Demands(share) {
			m.WakeHolder(key.Namespace, d.Name, d.Routed)
		}
	}
}

// WakeDeciders wakes every loop that decides for a Share.
func (m *Member) WakeDeciders(key control.Key) {
	for _, loop := range []*control.Loop{m.Loops.Allocator, m.Loops.Keeper, m.Loops.Evictor, m.Loops.ClaimReleaser, m.Loops.RouteReleaser} {
		loop.Wake(key)
	}
}

// ledgerChanged wakes whatever a commit concerns. No API event announces one, so this is the only wake-up that, say,
// a preemptor gets when its victims' pods were gone before they were evicted.
func (m *Member) ledgerChanged(key control.Key, changes []ledger.Change) {
	if changes == nil {
		m.WakeShare(key)
		return
	}
	var woken *work.Holder
	allocate, evict, release := false, false, false
	for _, c := range changes {
		before, after := stateOf(c.Before), stateOf(c.After)
		bind := before == work.Idle && after == work.Held
		allocate, evict = allocate || !bind, evict || after == work.Evicting
		if before == work.Held && after == work.Evicting {
			m.Metrics.Preempted()
		}
		for _, r := range []*work.Replica{c.Before, c.After} {
			if r == nil || r.Holder == nil {
				continue
			}
			// A holder can go between the plan and the write, so a bind too is followed by a look at its holder.
			release = release || before != after || c.Before == nil
			if woken == nil || woken.UID != r.Holder.UID {
				woken = r.Holder
				m.WakeHolder(key.Namespace, woken.Name, woken.Routed)
			}
		}
	}
	if allocate {
		m.Loops.Allocator.Wake(key)
	}
	if evict {
		m.Loops.Evictor.Wake(key)
	}
	if release {
		m.NudgeLoop(m.Loops.ClaimReleaser, key)
		m.NudgeLoop(m.Loops.RouteReleaser, key)
	}
	m.Nudge(key)
}

func stateOf(r *work.Replica) work.ReplicaState {
	if r == nil {
		return work.Lost
	}
	return r.State
}
