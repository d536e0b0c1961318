package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// ClaimRoute is a hub Claim's request to one member.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Claim,type=string,JSONPath=.spec.claim.name
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Epoch,type=integer,JSONPath=.spec.epoch
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=.status.reason
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type ClaimRoute struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is written by the hub.
	Spec ClaimRouteSpec `json:"spec"`
	// Status is written by the agent.
	// +optional
	Status ClaimRouteStatus `json:"status,omitzero"`
}

// ClaimRouteList is a list of ClaimRoutes.
//
// +kubebuilder:object:root=true
type ClaimRouteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClaimRoute `json:"items"`
}

// ClaimRouteSpec is the part of a Claim that one member is asked for.
//
// +structType=atomic
type ClaimRouteSpec struct {
	Pool  PoolRef  `json:"pool"`
	Claim ClaimRef `json:"claim"`
	// Shard is the UID of the PoolShard to serve from.
	Shard types.UID `json:"shard"`
	// Since is the Claim's epoch that opened the route.
	Since int64 `json:"since"`
	// Epoch is the Claim's epoch that last changed it.
	Epoch int64 `json:"epoch"`
	// Replicas is how many to hold, completed ones included.
	Replicas int32 `json:"replicas"`
	// Keep names the replicas that the Claim shows, when the route is lowered. Others are released first.
	// +listType=atomic
	// +optional
	Keep []string `json:"keep,omitempty"`
	// +optional
	Together bool `json:"together,omitempty"`
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// Preempt lets the member evict for this route.
	// +optional
	Preempt bool `json:"preempt,omitempty"`
	// Paused has the member bind no more to this route, which is about to move.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// Inherits is how the names of the routes begin that the Claim had before it was restored. Their replicas become this one's.
	// +optional
	Inherits string `json:"inherits,omitempty"`
	// +optional
	OnLoss atoll.LossPolicy `json:"onLoss,omitempty"`
	// +optional
	PodMetadata *atoll.PodMetadata `json:"podMetadata,omitempty"`

	// Data is the Claim's, as of its generation DataGeneration.
	// +optional
	Data *atoll.ClaimData `json:"data,omitempty"`
	// +optional
	DataGeneration int64 `json:"dataGeneration,omitempty"`
}

// ClaimKey returns where the Claim is.
func (s *ClaimRouteSpec) ClaimKey() types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(s.Claim.Namespace, s.Pool.Namespace), Name: s.Claim.Name}
}

// ClaimRef identifies a Claim.
type ClaimRef struct {
	// Namespace is set if it is not the Pool's.
	// +optional
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	// Created is the Claim's creation time, which is its place in line.
	Created Millis `json:"created"`
}

// MaxUnavailableNames bounds ClaimRouteStatus.Unavailable.
const MaxUnavailableNames = 16

// ClaimRouteStatus is the member's answer.
//
// +structType=atomic
type ClaimRouteStatus struct {
	// ObservedGeneration is the generation of the request that this answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Term is the term of the Ledger that the answer was read from.
	// +optional
	Term int64 `json:"term,omitempty"`
	// Replicas are granted, in the order they were bound.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +optional
	Replicas []atoll.BoundReplica `json:"replicas,omitempty"`
	// Completed names the replicas whose pods all succeeded.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Completed []string `json:"completed,omitempty"`
	// Unavailable names the first of the granted replicas that are under repair.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	Unavailable []string `json:"unavailable,omitempty"`
	// Cause is how a pod of the first of those has failed, if one has.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Cause string `json:"cause,omitempty"`
	// Refusal is why a pod lacks the Claim's podMetadata.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// Undelivered is why a pod lacks some of the Claim's data.
	// +optional
	Undelivered *Fault `json:"undelivered,omitempty"`

	// Retired names pods that went with an instance which the Pool's user removed. They are no loss.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Retired []string `json:"retired,omitempty"`

	// Disruption warns of a planned loss.
	// +optional
	Disruption *Disruption `json:"disruption,omitempty"`

	// LastLoss explains the latest loss on this route.
	// +optional
	LastLoss *atoll.Loss `json:"lastLoss,omitempty"`
	// Reason says why the route is short.
	// +kubebuilder:validation:Enum=PoolNotFound;PoolExhausted;Starting;NoEligibleMember;Unsatisfiable;Preempting
	// +optional
	Reason string `json:"reason,omitempty"`
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`
}

// Disruption is something planned that is likely to cost a Claim a replica.
type Disruption struct {
	// +kubebuilder:validation:Enum=NodeCordoned;NodeGoing;MemberDraining
	Reason string `json:"reason"`
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
	// At is the deadline, if there is one.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000000000000
	// +optional
	At Millis `json:"at,omitempty"`
}
