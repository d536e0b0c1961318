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
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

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
