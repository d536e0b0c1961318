package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Share is the agent's copy of a PoolShard, which lets it work while the hub is away. It owns the share's pods,
// Services and Ledger. It has a scale because a PodDisruptionBudget asks a pod's owner how many there should be.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.pods,statuspath=.status.pods
// +kubebuilder:printcolumn:name=Pool,type=string,JSONPath=.spec.pool.name
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=.spec.revision.hash
// +kubebuilder:printcolumn:name=Closing,type=boolean,JSONPath=.spec.closing
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Share struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ShareSpec `json:"spec"`
	// +optional
	Status ShareStatus `json:"status,omitzero"`
}

// ShareList is a list of Shares.
//
// +kubebuilder:object:root=true
type ShareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Share `json:"items"`
}

// ShareSpec is the last order that the agent saw.
//
// +structType=atomic
type ShareSpec struct {
	Order `json:",inline"`
	// Shard is the PoolShard that it came from.
	Shard ShardRef `json:"shard"`
	// Pods is how many pods the replicas have between them.
	// +kubebuilder:default=0
	// +optional
	Pods int32 `json:"pods,omitempty"`
	// Previous are earlier revisions that groups still run, so that their pods can be refilled.
	// +listType=atomic
	// +optional
	Previous []Revision `json:"previous,omitempty"`
	// Rank orders the shares that bear one Pool's name. It is raised to put one that the hub knows above an orphan.
	// +optional
	Rank int64 `json:"rank,omitempty"`
	// Closing records that a tombstone was seen. Idle replicas go, and the Share goes with its last Claim.
	// +optional
	Closing bool `json:"closing,omitempty"`
}

// ShardRef identifies a PoolShard at one generation.
type ShardRef struct {
	Name       string    `json:"name"`
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

// ShareStatus is what the agent must remember of a share besides its Ledger.
//
// +structType=atomic
type ShareStatus struct {
	// Setback is the last obstacle that lowered the ceiling.
	// +optional
	Setback *Setback `json:"setback,omitempty"`
	// +optional
	LastFailure *Failure `json:"lastFailure,omitempty"`
}

// Setback keeps an obstacle in force after the replicas that met it have gone elsewhere, so that the hub does not send
// them straight back.
type Setback struct {
	Obstacle `json:",inline"`
	// Revision is the revision that met it.
	Revision string `json:"revision"`
	// Count is how often in a row it was met.
	Count int32 `json:"count"`
	// RetryAt is when the member may be tried again. It is unset while replicas are still stuck.
	// +optional
	RetryAt Millis `json:"retryAt,omitempty"`
}
