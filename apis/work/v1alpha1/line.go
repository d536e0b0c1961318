package v1alpha1

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Allowance is a member's part of a Pool's limit on claimed replicas, and how far its Claims may be served.
type Allowance struct {
	// Replicas is the most that a bind may leave claimed on the member.
	Replicas int32 `json:"replicas"`
	// Epoch rises when the hub needs to know that the member binds no more than Replicas. The agent answers in Line.
	Epoch int64 `json:"epoch"`
	// Cutoff is the last position that may be served. What the member has is kept for Claims up to there, some of
	// which wait on other members. Unset, any Claim may be served.
	// +optional
	Cutoff *Position `json:"cutoff,omitempty"`
	// Yield names Claims that block one ahead of them. While they are short, they give up what they hold on this member.
	// +listType=atomic
	// +optional
	Yield []types.UID `json:"yield,omitempty"`

	// Front names the Claims that are ahead of all others of their priority, in order. It is empty unless namespaces
	// share the Pool, and one that holds less is to pass older Claims of another.
	// +listType=atomic
	// +optional
	Front []types.UID `json:"front,omitempty"`
}

// Place returns a position with its Turn under this Allowance, which may be nil.
func (a *Allowance) Place(p Position) Position {
	if p.Turn = 0; a != nil {
		p.Turn = TurnIn(a.Front, p.UID)
	}
	return p
}

// TurnIn returns the Turn that a front gives a Claim.
func TurnIn(front []types.UID, claim types.UID) int32 {
	if i := slices.Index(front, claim); i >= 0 {
		return int32(i - MaxFront)
	}
	return 0
}

// MaxFront bounds Allowance.Front.
const MaxFront = 64

// Serves reports whether a Claim at a position may be served. A nil Allowance serves any.
func (a *Allowance) Serves(p Position) bool {
	return a == nil || a.Cutoff == nil || a.Place(p).Compare(*a.Cutoff) <= 0
}

// Position is where a Claim stands in its Pool's line.
type Position struct {
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// Turn is negative for a Claim in the Allowance's front, and lowest for the first of those. Only the hub stores one.
	// +kubebuilder:validation:Minimum=-64
	// +kubebuilder:validation:Maximum=0
	// +optional
	Turn int32 `json:"turn,omitempty"`
	// Created is the Claim's creation time.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000000000000
	Created Millis `json:"created"`
	// UID is the Claim's, on the hub or on the member.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	UID types.UID `json:"uid"`
}

// Compare orders positions as their Claims are served:
//
//  1. the higher priority;
//  2. the earlier turn;
//  3. the older;
//  4. by UID.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(other.Priority, p.Priority), cmp.Compare(p.Turn, other.Turn), cmp.Compare(p.Created, other.Created), cmp.Compare(p.UID, other.UID))
}

// ListedWaiters is how many of the first waiting Claims a Line lists, and how many made on the member it lists besides.
const ListedWaiters = 64

// Line is the part of a Pool's line that waits on one member.
type Line struct {
	// Epoch acknowledges an Allowance: from now on, no bind leaves more claimed than it or a later one allows.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`
	// Claimed is set if more replicas were claimed, when the rest of the Line was true, than the status counts.
	// +optional
	Claimed Count `json:"claimed,omitempty"`
	// Waiters are the first Claims that wait here, then any later ones made here that hold replicas and the first that does not, in order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Waiters []Waiter `json:"waiters,omitempty"`
	// Rest stands for the Claims that are not listed: it has the position of the first, and the need of all.
	// +optional
	Rest *Waiter `json:"rest,omitempty"`
	// TooLarge is the size of the smallest together Claim, made on the member, that the order's limits keep out of line.
	// +optional
	TooLarge Count `json:"tooLarge,omitempty"`
}

// Waiter is a Claim that waits on a member.
type Waiter struct {
	Position `json:",inline"`
	// Need is how many more replicas it asks of the member, and Held how many it holds there.
	Need Count `json:"need"`
	// +optional
	Held Count `json:"held,omitempty"`
	// Routed is set for a hub Claim.
	// +optional
	Routed bool `json:"routed,omitempty"`
	// +optional
	Together bool `json:"together,omitempty"`
}
