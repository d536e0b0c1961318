package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Claim is the exclusive use of some of a Pool's replicas, until it is deleted or expires. On the hub it draws on the
// whole fleet. On a member it draws on that member's share, with or without the hub.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=atoll
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters, since it becomes a label"
// +kubebuilder:printcolumn:name=Pool,type=string,JSONPath=.spec.pool
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=.status.phase
// +kubebuilder:printcolumn:name=Wanted,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Bound,type=integer,JSONPath=.status.boundReplicas
// +kubebuilder:printcolumn:name=Lost,type=integer,JSONPath=.status.lostReplicas
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name=Expires,type=string,JSONPath=.status.expiresAt,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Claim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what the Claim asks for. Only replicas, releaseFirst, ttl, maxLosses and data may change.
	Spec ClaimSpec `json:"spec"`
	// Status is what the Claim holds.
	// +optional
	Status ClaimStatus `json:"status,omitzero"`
}

// ClaimList is a list of Claims.
//
// +kubebuilder:object:root=true
type ClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Claim `json:"items"`
}

// ClaimSpec is what a Claim asks for.
//
// +kubebuilder:validation:XValidation:rule="has(self.bindTimeout) == has(oldSelf.bindTimeout) && (!has(self.bindTimeout) || duration(self.bindTimeout) == duration(oldSelf.bindTimeout))",message="cannot change: create a new Claim",fieldPath=.bindTimeout
// +kubebuilder:validation:XValidation:rule="!has(self.idleTimeout) || has(oldSelf.idleTimeout) && duration(self.idleTimeout) == duration(oldSelf.idleTimeout)",message="can only be removed: create a new Claim",fieldPath=.idleTimeout
// +kubebuilder:validation:XValidation:rule="has(self.podMetadata) == has(oldSelf.podMetadata) && (!has(self.podMetadata) || self.podMetadata == oldSelf.podMetadata)",message="cannot change: create a new Claim",fieldPath=.podMetadata
// +kubebuilder:validation:XValidation:rule="has(self.memberSelector) == has(oldSelf.memberSelector) && (!has(self.memberSelector) || self.memberSelector == oldSelf.memberSelector)",message="cannot change: create a new Claim",fieldPath=.memberSelector
type ClaimSpec struct {
	// Pool names a Pool. It need not exist yet.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	Pool string `json:"pool"`

	// PoolNamespace is the Pool's namespace. Left out, it is the Claim's own. Only a Claim on the hub may name another.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	// +kubebuilder:default=""
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	// +optional
	PoolNamespace string `json:"poolNamespace,omitempty"`
	// Replicas is how many to hold. Their pods may number at most 2,000.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// ReleaseFirst names the replicas to give up when replicas is lowered. Otherwise the newest go.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	ReleaseFirst []string `json:"releaseFirst,omitempty"`
	// Together takes all replicas at once from one member, or none.
	// +kubebuilder:default=false
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	// +optional
	Together bool `json:"together,omitempty"`
	// Priority orders waiting Claims: higher is served first, then older.
	// +kubebuilder:default=0
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// PreemptionPolicy PreemptLowerPriority takes replicas from Claims of lower priority when the Pool cannot grow.
	// +kubebuilder:default=Never
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	// +optional
	PreemptionPolicy PreemptionPolicy `json:"preemptionPolicy,omitempty"`
	// OnLoss Rebind takes a warm replica in place of a lost one. With Fail, any lost pod ends the Claim.
	// +kubebuilder:default=Rebind
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create a new Claim"
	// +optional
	OnLoss LossPolicy `json:"onLoss,omitempty"`

	// MaxLosses fails the Claim when its lostReplicas passes this. Left out, there is no limit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxLosses *int32 `json:"maxLosses,omitempty"`
	// BindTimeout fails the Claim if it is not fully bound this long after its creation. Left out, there is no limit.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	BindTimeout *metav1.Duration `json:"bindTimeout,omitempty"`
	// TTL expires the Claim this long after its first bind. Raise it to extend the Claim. Left out, only the Pool's rules limit it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`
	// IdleTimeout expires a bound Claim that has had no traffic through the gateway for this long. Left out, there is no limit.
	// It can be removed later, but not added or changed.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$') && duration(self) >= duration('1s') && duration(self) < duration('100000h')",message="must be a duration of at least 1s, in ms, s, m or h, such as 90s or 24h"
	// +optional
	IdleTimeout *metav1.Duration `json:"idleTimeout,omitempty"`
	// PodMetadata is put on the pods while they are held.
	// +optional
	PodMetadata *PodMetadata `json:"podMetadata,omitempty"`

	// Data appears as files in the pods while they are held, if the Pool has claimData.
	// +optional
	Data *ClaimData `json:"data,omitempty"`
	// MemberSelector limits the Claim to members with these labels. A Claim made on a member that does not match waits.
	// +optional
	MemberSelector *metav1.LabelSelector `json:"memberSelector,omitempty"`
}

// PodMetadata is put on a Claim's pods. Keys under atoll.dev/ are refused.
type PodMetadata struct {
	// Labels to add: at most 32.
	// +kubebuilder:default={}
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('atoll.dev/') && !k.contains('.atoll.dev/'))",message="keys under atoll.dev/ belong to Atoll: use another prefix"
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && size(k) <= 253)",message="keys must be valid label keys, such as team or example.com/team"
	// +optional
	Labels map[string]LabelValue `json:"labels,omitempty"`
	// Annotations to add: at most 32, with values of up to 2,048 characters.
	// +kubebuilder:default={}
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(k, !k.startsWith('atoll.dev/') && !k.contains('.atoll.dev/'))",message="keys under atoll.dev/ belong to Atoll: use another prefix"
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$') && size(k) <= 253)",message="keys must be valid annotation keys, such as team or example.com/team"
	// +optional
	Annotations map[string]AnnotationValue `json:"annotations,omitempty"`
}

// LabelValue is the value of a label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
type LabelValue string

// AnnotationValue is the value of an annotation.
//
// +kubebuilder:validation:MaxLength=2048
type AnnotationValue string

// PreemptionPolicy says whether a Claim may take replicas from others.
//
// +kubebuilder:validation:Enum=Never;PreemptLowerPriority
type PreemptionPolicy string

// The preemption policies.
const (
	PreemptNever         PreemptionPolicy = "Never"
	PreemptLowerPriority PreemptionPolicy = "PreemptLowerPriority"
)

// LossPolicy says what a Claim does when it loses a pod.
//
// +kubebuilder:validation:Enum=Rebind;Fail
type LossPolicy string

// The loss policies.
const (
	OnLossRebind LossPolicy = "Rebind"
	OnLossFail   LossPolicy = "Fail"
)
