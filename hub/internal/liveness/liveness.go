// Package liveness times the silence of members, on the hub's own clock.
//
// Silence grows only by uncached reads that find a Lease unchanged, and each read adds no more than the time that was
// meant to pass since the one before. So time during which the hub was paused, or could not read, does not count.
//
// When all members, or more than half of three or more, fall silent together, the hub's own link is the likelier fault.
// A brake then keeps their Claims bound and gives up their shares one member per grace period. It lifts after five
// minutes if any member is reporting.
package liveness

import (
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Health is what the hub knows of a member's agent.
type Health struct {
	Connected bool
	// Silence is how long its Lease is known not to have changed. It is zero until a renewal is overdue.
	Silence time.Duration
	// HeardAt is when it last renewed, and RecoveredAt when it last did so after being overdue.
	HeardAt, RecoveredAt time.Time
	// Braked is set while it is one of many that fell silent together.
	Braked bool

	// paced is the part of Silence during which some member was reporting, and rank its place among the braked.
	paced time.Duration
	rank  int
}

// Failed reports whether the member has lost its idle replicas of a Pool.
func (h Health) Failed(f *atoll.Failover) bool {
	grace := f.GetMemberGracePeriod()
	return !f.Disabled && !h.Connected && h.Silence >= grace && (!h.Braked || h.paced >= grace*time.Duration(h.rank+1))
}

// ClaimsLost reports whether it has lost its claimed replicas too. They never go before the idle ones.
func (h Health) ClaimsLost(f *atoll.Failover) bool {
	return !h.Braked && h.Failed(f) && h.Silence >= f.GetClaimGracePeriod()
}

// FromStatus returns the Health that a Member's status shows.
func FromStatus(member *atoll.Member, now time.Time) Health {
	h := Health{Connected: meta.IsStatusConditionTrue(member.Status.Conditions, atoll.ConditionConnected)}
	if s := member.Status.Silence; s != nil && !h.Connected {
		h.Silence = max(0, now.Sub(s.Since.Time))
	}
	return h
}

const (
	// DefaultThreshold is the silence after which a member is not Connected, unless one of its Pools is less patient.
	DefaultThreshold = 30 * time.Second
	// together is how far apart two silences may begin and still be one event.
	together  = 30 * time.Second
	brakeLife = 5 * time.Minute
	// lazyAfter is the silence after which a Lease is read only every lazyStep.
	lazyAfter = 10 * time.Minute
	lazyStep  = 10 * time.Second
)

// Tracker holds the Health of every member.
type Tracker struct {
	mu      sync.RWMutex
	records map[string]*record
}

type record struct {
	Health
	uid types.UID
	// version is the Lease's resourceVersion, or "" if there has been none.
	version   string
	threshold time.Duration
	// checkedAt is when Silence was last right, and step how long after that the next read is due.
	checkedAt time.Time
	step      time.Duration
	// owed is silence from before the hub started, which the first read adds.
	owed time.Duration
	// holdUntil is the Silence up to which the brake stays on, so that members returning one by one are all waited for.
	holdUntil time.Duration
}

// NewTracker returns a Tracker that knows no member.
func NewTracker() *Tracker { return &Tracker{records: map[string]*record{}} }

// Health returns a member's Health. One that is not tracked yet is as its status says, and loses nothing more.
func (t *Tracker) Health(member *atoll.Member, now time.Time) Health {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if r := t.records[member.Name]; r != nil && r.uid == member.UID {
		return r.Health
	}
	h := FromStatus(member, now)
	h.Braked = !h.Connected
	return h
}

// Empty reports whether no member is tracked.
func (t *Tracker) Empty() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.records) == 0
}

// Track starts or goes on timing a member, and returns when its Lease is next to be read. The Lease's renewTime must be
// by the hub's clock.
func (t *Tracker) Track(member *atoll.Member, lease *coordinationv1.Lease, threshold time.Duration, now time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[member.Name]
	if r == nil || r.uid != member.UID {
		r = resume(member, lease, threshold, now)
		t.records[member.Name] = r
	}
	// The agent learns only now that it must renew more often, so it gets at least a third of the new threshold.
	if lowered := threshold < r.threshold && r.Connected; lowered && r.Silence == 0 {
		r.checkedAt, r.step, r.owed = now, threshold/2, 0
	} else if lowered {
		r.Silence = min(r.Silence, threshold*2/3)
	}
	r.threshold = threshold
	return r.checkedAt.Add(r.step)
}

// resume picks up a member's silence from before the hub started. It gets at least a third of the threshold to
// renew before it is given up or loses its Claims, since whatever stopped the hub may have stopped the agent from reaching it.
func resume(member *atoll.Member, lease *coordinationv1.Lease, threshold time.Duration, now time.Time) *record {
	r := &record{uid: member.UID, threshold: threshold, checkedAt: now}
	if lease != nil {
		r.version = lease.ResourceVersion
	}
	if stored := member.Status.Silence; lease == nil || stored != nil && stored.LeaseVersion == r.version {
		r.Health = FromStatus(member, now)
		r.Connected, r.Braked, r.paced, r.holdUntil = false, true, r.Silence, r.Silence+threshold/3
		return r
	}
	r.Connected, r.HeardAt = true, now
	if lease.Spec.RenewTime != nil {
		// A Lease may be older than its Member, if that was registered anew. Nobody waited for it before then.
		r.owed = max(0, min(now.Sub(lease.Spec.RenewTime.Time), now.Sub(member.CreationTimestamp.Time), threshold*2/3))
	}
	r.step = max(0, threshold/2-r.owed)
	return r
}

// Forget stops timing a member.
func (t *Tracker) Forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.records, name)
}

// Version returns the resourceVersion at which a member's Lease was last seen.
func (t *Tracker) Version(name string) string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if r := t.records[name]; r != nil {
		return r.version
	}
	return ""
}

// Heard notes a member's Lease, and reports whether that is more than a routine renewal.
func (t *Tracker) Heard(name, version string, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[name]
	return r == nil || r.heard(version, now)
}

func (r *record) heard(version string, now time.Time) bool {
	if version == r.version {
		return false
	}
	overdue, recoveredAt := !r.Connected || r.Silence > 0, r.RecoveredAt
	if overdue {
		recoveredAt = now
	}
	*r = record{
		Health: Health{Connected: true, HeardAt: now, RecoveredAt: recoveredAt},
		uid:    r.uid, version: version, threshold: r.threshold, checkedAt: now, step: r.threshold / 2,
	}
	return overdue
}

// Probed takes the result of an uncached read of a member's Lease that began when its version was before.
func (t *Tracker) Probed(name, before string, lease *coordinationv1.Lease, err error, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.records[name]
	if r == nil || r.version != before {
		return
	}
	if lease != nil && lease.ResourceVersion != before {
		r.heard(lease.ResourceVersion, now)
		return
	}
	step := min(time.Second, r.threshold/6)
	switch waited := now.Sub(r.checkedAt); {
	case err == nil && waited > r.step+2*step:
		t.count(name, r, r.owed+step) // The hub was paused, and cannot tell what it would have seen.
	case err == nil:
		t.count(name, r, r.owed+min(waited, r.step+step))
	case r.Connected:
		r.Silence, r.paced = 0, 0 // If the hub cannot read, the agent may not be able to write.
	}
	switch {
	case r.Connected:
		step = min(step, r.threshold-r.Silence)
	case r.Silence > lazyAfter || r.version == "":
		step = lazyStep
	}
	r.checkedAt, r.step, r.owed = now, step, 0
}

// count adds to a member's silence, and works out the brake.
func (t *Tracker) count(name string, r *record, credit time.Duration) {
	r.Silence += credit
	r.Connected = r.Connected && r.Silence < r.threshold

	members, silent, reporting := 0, 0, false
	r.rank = 0
	for other, o := range t.records {
		silence := o.Silence + o.owed
		overdue := !o.Connected || silence >= o.threshold/2
		reporting = reporting || !overdue
		if o.version == "" || overdue && silence > r.Silence+together {
			continue // It never reported, or failed on its own earlier.
		}
		members++
		if overdue && silence >= r.Silence-together {
			silent++
			if other < name {
				r.rank++
			}
		}
	}
	if reporting {
		r.paced += credit
	}
	mass := silent == members || members >= 3 && 2*silent > members
	if mass && (!reporting || r.Silence < brakeLife-r.threshold) {
		r.holdUntil = r.Silence + r.threshold
	}
	r.Braked = r.Silence < r.holdUntil
}
