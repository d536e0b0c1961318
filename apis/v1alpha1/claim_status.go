package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ClaimPhase is where a Claim is in its life.
//
// +kubebuilder:validation:Enum=Pending;Bound;Degraded;Completed;Failed;Expired
type ClaimPhase string

// The phases. A Claim in one of the last three holds nothing, and is deleted after an hour.
const (
	// ClaimPending has never been fully bound.
	ClaimPending ClaimPhase = "Pending"
	// ClaimBound holds all that it asks for, and all of it is available.
	ClaimBound ClaimPhase = "Bound"
	// ClaimDegraded was fully bound, and is now short or under repair.
	ClaimDegraded ClaimPhase = "Degraded"
	// ClaimCompleted saw the pods of all its replicas succeed.
	ClaimCompleted ClaimPhase = "Completed"
	// ClaimFailed ran out of bindTimeout, lost a pod under onLoss Fail, or passed its maxLosses.
	ClaimFailed ClaimPhase = "Failed"
	// ClaimExpired ran out of ttl or idleTimeout.
	ClaimExpired ClaimPhase = "Expired"
)

// Final reports whether a Claim in this phase has ended.
func (p ClaimPhase) Final() bool {
	return p == ClaimCompleted || p == ClaimFailed || p == ClaimExpired
}

// ClaimStatus is what a Claim holds.
//
// +structType=atomic
type ClaimStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Phase is Pending, Bound, Degraded (was fully bound, is now short or under repair), or the final Completed,
	// Failed or Expired.
	// +optional
	Phase ClaimPhase `json:"phase,omitempty"`
	// BoundReplicas is the number of replicas held.
	// +optional
	BoundReplicas int32 `json:"boundReplicas"`
	// CompletedReplicas is the number of replicas whose pods all succeeded. They are not replaced.
	// +optional
	CompletedReplicas int32 `json:"completedReplicas"`
	// LostReplicas rises each time a replica is lost, or loses a pod and with it an address. It never falls.
	// +optional
	LostReplicas int32 `json:"lostReplicas"`
	// BoundAt is when the first replica was bound.
	// +optional
	BoundAt *metav1.MicroTime `json:"boundAt,omitempty"`
	// ExpiresAt is when ttl runs out.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
	// DisruptionAt is when replicas will be taken, if the condition Disruption has a deadline.
	// +optional
	DisruptionAt *metav1.Time `json:"disruptionAt,omitempty"`
	// FinishedAt is when the Claim reached a final phase.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	// Replicas are the replicas held, in the order they were bound.
	// +listType=atomic
	// +optional
	Replicas []BoundReplica `json:"replicas,omitempty"`
	// Completed names the completed replicas.
	// +listType=atomic
	// +optional
	Completed []string `json:"completed,omitempty"`
	// LastLoss explains the latest rise of lostReplicas.
	// +optional
	LastLoss *Loss `json:"lastLoss,omitempty"`
	// NamespaceLimit is the most replicas that the Pool lets this namespace hold at once, if it sets a limit.
	// +optional
	NamespaceLimit *int32 `json:"namespaceLimit,omitempty"`

	// Conditions holds Ready, whose reason says why a Claim is not Bound. MetadataApplied and DataDelivered are present while they are false, and Disruption while it is true.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Source is Atoll's own record of where the replicas come from. It keeps a former leader from undoing its successor.
	// +optional
	Source ClaimSource `json:"source,omitzero"`
}

// BoundReplica is a replica that a Claim holds.
type BoundReplica struct {
	// Name is the replica's name, which its pods carry in the label atoll.dev/replica.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// Member is where it runs.
	// +kubebuilder:validation:MaxLength=63
	Member string `json:"member"`
	// Pods are those of its pods that have been Ready and are not lost.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=512
	// +optional
	Pods []BoundPod `json:"pods,omitempty"`
}

// BoundPod is one pod of a held replica.
type BoundPod struct {
	// Name is the pod's name on the member, in the Pool's namespace.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Role is the pod's role.
	// +kubebuilder:validation:MaxLength=63
	Role string `json:"role"`
	// IP is the pod's address.
	// +kubebuilder:validation:MaxLength=45
	IP string `json:"ip"`
}

// Loss says why a Claim lost a replica or a pod.
type Loss struct {
	// Reason is ReplicaLost, Preempted or MemberUnreachable.
	// +kubebuilder:validation:Enum=ReplicaLost;Preempted;MemberUnreachable
	Reason string `json:"reason"`
	// Message names the replica and the cause.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}

// ClaimSource records where a Claim's replicas come from.
type ClaimSource struct {
	// UID is the Pool's on the hub, and the share's on a member.
	// +optional
	UID types.UID `json:"uid,omitempty"`
	// Share is the share's name, on a member.
	// +optional
	Share string `json:"share,omitempty"`
	// Epoch rises with each change of routes on the hub, and is the Ledger's term on a member.
	// +optional
	Epoch int64 `json:"epoch,omitempty"`
	// Former is the UID that the Claim had before atoll restore gave it back its replicas.
	// +optional
	Former types.UID `json:"former,omitempty"`
	// Routes are the requests to members that are in force. Only a hub Claim has them.
	// +listType=atomic
	// +optional
	Routes []Route `json:"routes,omitempty"`
}

// Route is a hub Claim's request to one member.
type Route struct {
	// Member is the member asked.
	Member string `json:"member"`
	// Since is the epoch that opened the route, and names it.
	Since int64 `json:"since"`
	// Epoch is the epoch that last changed it.
	Epoch int64 `json:"epoch"`
	// Replicas is how many the member is asked for, completed ones included.
	Replicas int32 `json:"replicas"`
	// Preempt lets the member evict for this Claim.
	// +optional
	Preempt bool `json:"preempt,omitempty"`
	// Paused has the member bind no more, since the route is about to move.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Seen is the resourceVersion of the member's answer that this status shows.
	// +optional
	Seen string `json:"seen,omitempty"`
}
