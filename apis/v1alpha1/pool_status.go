package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PoolStatus adds up what the members report. A silent member's replicas are not counted.
//
// +structType=atomic
type PoolStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// DesiredReplicas is the size that the Pool should have now.
	// +optional
	DesiredReplicas int32 `json:"desiredReplicas"`
	// Replicas exist, Ready or not.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas are Ready, claimed or not.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// AvailableReplicas are Ready and idle.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`
	// ClaimedReplicas are held by Claims, or busy.
	// +optional
	ClaimedReplicas int32 `json:"claimedReplicas"`
	// BusyReplicas is how many of the claimed ones have a pod that is labelled busy.
	// +optional
	BusyReplicas int32 `json:"busyReplicas,omitempty"`
	// UpdatedReplicas are built from the current templates.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// UnplacedReplicas fit on no member.
	// +optional
	UnplacedReplicas int32 `json:"unplacedReplicas"`
	// WaitingReplicas are asked for by Claims that could be served but are not yet.
	// +optional
	WaitingReplicas int32 `json:"waitingReplicas,omitempty"`
	// ActiveSchedule names the schedule that applies now, if one does.
	// +optional
	ActiveSchedule string `json:"activeSchedule,omitempty"`
	// Selector matches the Pool's pods on the members.
	// +optional
	Selector string `json:"selector,omitempty"`
	// Members has an entry for each member that may hold replicas or still does.
	// +listType=atomic
	// +optional
	Members []PoolMember `json:"members,omitempty"`
	// Moves are the latest moves of replicas between members, oldest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Moves []Move `json:"moves,omitempty"`
	// LastFailure is the latest failure of a pod on any member.
	// +optional
	LastFailure *Failure `json:"lastFailure,omitempty"`
	// Conditions are Ready, Placed and Progressing, Reconciling or Stalled while they apply, and Delivered while it is false.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PoolMember is one member's share of a Pool.
type PoolMember struct {
	// Name is the Member's name.
	Name string `json:"name"`
	// Desired is the number of replicas that the member should have.
	Desired int32 `json:"desired"`
	// Ready replicas, claimed or not.
	Ready int32 `json:"ready"`
	// Claimed replicas, Ready or not.
	Claimed int32 `json:"claimed"`
	// Available replicas are Ready and idle.
	// +optional
	Available int32 `json:"available,omitempty"`
	// Starting replicas are idle and not Ready, on nodes that are Ready or on none yet.
	// +optional
	Starting int32 `json:"starting,omitempty"`
	// Lost replicas are on nodes that are NotReady, or were last seen before the member fell silent.
	// +optional
	Lost int32 `json:"lost,omitempty"`
	// LostClaimed is how many of the lost replicas are claimed.
	// +optional
	LostClaimed int32 `json:"lostClaimed,omitempty"`
	// WaitingLocal is how many replicas the Claims that were made on the member itself wait for.
	// +optional
	WaitingLocal int32 `json:"waitingLocal,omitempty"`
	// Allowance is Atoll's own record of the member's part of the Pool's limit on claimed replicas.
	// +optional
	Allowance Allowance `json:"allowance,omitzero"`
	// Reason says why the member holds less than it otherwise would.
	// +optional
	Reason string `json:"reason,omitempty"`
	// Message gives the reason in full, with the remedy.
	// +optional
	Message string `json:"message,omitempty"`
}

// Allowance is a member's part of a Pool's limit on claimed replicas.
type Allowance struct {
	// Replicas is the most that a bind may leave claimed on the member.
	// +optional
	Replicas int32 `json:"replicas"`
	// Reserved is what no other member may be allowed. It stays above replicas until the member has acknowledged a fall.
	// +optional
	Reserved int32 `json:"reserved"`
	// Epoch rises with each fall.
	// +optional
	Epoch int64 `json:"epoch"`
}

// Move records that replicas left one member for another.
type Move struct {
	// Time is when the hub decided it.
	Time metav1.Time `json:"time"`
	// From is the member that gave the replicas up.
	From string `json:"from"`
	// To is the member that took them.
	To string `json:"to"`
	// Replicas is how many moved.
	Replicas int32 `json:"replicas"`
	// Reason is the cause.
	Reason string `json:"reason"`
}

// Failure describes how a pod failed.
type Failure struct {
	// Time is when the agent saw it, by the member's clock.
	Time metav1.Time `json:"time"`
	// Member is where the pod ran.
	Member string `json:"member"`
	// Pod is the pod's name.
	Pod string `json:"pod"`
	// Container is the container that ended, if one did.
	// +optional
	Container string `json:"container,omitempty"`
	// ExitCode is that container's exit code.
	// +optional
	ExitCode int32 `json:"exitCode,omitempty"`
	// Reason is the kubelet's reason, or Atoll's cause where the kubelet gave none.
	Reason string `json:"reason"`
}
