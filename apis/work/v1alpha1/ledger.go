package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Ledger is one page of the record of a share's replicas and of who holds them.
//
// Replicas are numbered by serials that never repeat, a replica taking one for each of its pods. A page owns
// PageSerials of them, and lists the replicas whose first serial it owns. A replica whose serial is below Next and
// that is not listed has been removed, for good, unless a pod of it became busy before it could be deleted.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Page,type=integer,JSONPath=.spec.page
// +kubebuilder:printcolumn:name=Term,type=integer,JSONPath=.spec.term
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Ledger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LedgerSpec `json:"spec"`
}

// LedgerList is a list of Ledger pages.
//
// +kubebuilder:object:root=true
type LedgerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Ledger `json:"items"`
}

// PageSerials is the number of serials that a page owns. It is part of the stored format.
const PageSerials = 128

// LedgerSpec is the content of a page.
type LedgerSpec struct {
	// Page is this page's number.
	Page int64 `json:"page"`
	// Term rises each time an agent opens the Ledger, which makes the writes of any earlier one fail.
	Term int64 `json:"term"`
	// Next is above every serial that this page has recorded.
	Next int64 `json:"next"`
	// Retired counts the pages just below this one that were deleted because their replicas had all been removed. Any
	// other page that is missing may have been lost.
	// +optional
	Retired int64 `json:"retired,omitempty"`
	// Replicas is a JSON list ordered by serial, gzipped, in base64.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	// +optional
	Replicas Records `json:"replicas,omitempty"`
}

// ReplicaState is where a replica is in its life.
type ReplicaState string

// The states. Only Idle can be bound, and only Cleaning leads back to it.
const (
	// Idle is held by nobody.
	Idle ReplicaState = ""
	// Held is bound to its holder.
	Held ReplicaState = "Held"
	// Completed saw all its pods succeed. It stays until its holder ends.
	Completed ReplicaState = "Completed"
	// Released was given up by a holder that shrank. It stays until the holder's status stops showing it.
	Released ReplicaState = "Released"
	// Cleaning is to be reused, once its last holder's metadata is off its pods.
	Cleaning ReplicaState = "Cleaning"
	// Evicting was preempted. It counts towards the share's size until its pods have been deleted.
	Evicting ReplicaState = "Evicting"
	// Lost stays until its holder's status stops showing it, and any reservation has ended.
	Lost ReplicaState = "Lost"
)

// Replica is the record of one replica.
type Replica struct {
	Serial   int64        `json:"serial"`
	Revision string       `json:"rev"`
	State    ReplicaState `json:"state,omitempty"`
	// Pods has an entry for each pod, in the revision's order.
	Pods []Pod `json:"pods"`
	// Holder is set in every state but Idle and Cleaning.
	Holder *Holder `json:"holder,omitempty"`
	// Since is when the replica was first to start, or last stopped being available. It is unset while it is available.
	Since Millis `json:"since,omitempty"`
	// Proven is set once the replica has been available.
	Proven bool `json:"proven,omitempty"`
	// Private is set before a holder's data is written for the replica. It is then never reused.
	Private bool `json:"private,omitempty"`
	// Fresh is set once the group has been resized. It is the first attempt of an added pod, and above those of all removed ones.
	Fresh int32 `json:"fresh,omitempty"`
	// Retired names the last pods that resizes have removed while it was held, which its holder has not lost.
	Retired []string `json:"retired,omitempty"`
	// Backoff delays the creation of pods after repeated failures. A replacement inherits it.
	Backoff *Backoff `json:"backoff,omitempty"`
	// Cause says why the replica, or its last lost pod, was lost.
	Cause string `json:"cause,omitempty"`
	// Reservation is on a preempted replica, and keeps its replacement for the preemptor.
	Reservation *Reservation `json:"reservation,omitempty"`
}

// Busy reports whether the replica's holder is one of its own pods.
func (r *Replica) Busy() bool { return r.Holder != nil && r.Holder.Busy }

// Pod is the record of one place in a replica.
type Pod struct {
	// Attempt counts the pods that were lost in this place. It is part of the pod's name.
	Attempt int32 `json:"attempt,omitempty"`
	// UID is set once the pod has been seen, after which its absence is a loss.
	UID types.UID `json:"uid,omitempty"`
	// Restarts is the sum of its containers' restart counts when it was last Ready.
	Restarts int32 `json:"restarts,omitempty"`
	// RestartedAt is when a restart since then was first seen.
	RestartedAt Millis `json:"restartedAt,omitempty"`
	// StuckAt is when the pod was first seen unable to be scheduled or to start, while it still is.
	StuckAt Millis `json:"stuckAt,omitempty"`
	// Started is set once a pod of a later attempt than the first has been Ready.
	Started bool `json:"started,omitempty"`
	// Joining is set from when the pod's instance is added to a group that works, until it has been Ready.
	Joining bool `json:"joining,omitempty"`
	// Finished is set once a held pod has done its work. It stays so when the pod is collected.
	Finished bool `json:"finished,omitempty"`
}

// Holder is the Claim or ClaimRoute that a replica is bound to, or its own pod that is busy.
type Holder struct {
	// UID and Name are the Claim's on the member, or the ClaimRoute's.
	UID  types.UID `json:"uid"`
	Name string    `json:"name"`
	// Busy is set for a pod, whose UID and Name those then are.
	Busy bool `json:"busy,omitempty"`
	// Late is set for a pod that became busy while its replica was being removed. The others may have been deleted.
	Late bool `json:"late,omitempty"`
	// Routed is set for a ClaimRoute.
	Routed   bool  `json:"routed,omitempty"`
	Priority int32 `json:"priority,omitempty"`
	Together bool  `json:"together,omitempty"`
	// Generation is the holder's when the replica was bound or released.
	Generation int64 `json:"generation"`
	// At is when the replica was bound.
	At Millis `json:"at"`
}

// Backoff counts failures in a row.
type Backoff struct {
	Failures int32 `json:"failures"`
	// Until is when missing pods may be created.
	Until Millis `json:"until"`
	// Unschedulable is set when the last failure was a group that did not fit.
	Unschedulable bool `json:"unschedulable,omitempty"`
	// FalseStarts counts the last failures in a row that came before the replica was ever available.
	FalseStarts int32 `json:"falseStarts,omitempty"`
	// Reason and Message say why replicas do not start, once the failures have shown that.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Reservation keeps one replica for a preemptor.
type Reservation struct {
	For      types.UID `json:"for"`
	Priority int32     `json:"priority,omitempty"`
	Until    Millis    `json:"until"`
}
