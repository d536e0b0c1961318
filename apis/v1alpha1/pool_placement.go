package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Strategy says how replicas are divided within a tier.
//
// +kubebuilder:validation:Enum=Weighted;Capacity;Packed
type Strategy string

// The strategies.
const (
	StrategyWeighted Strategy = "Weighted"
	StrategyCapacity Strategy = "Capacity"
	StrategyPacked   Strategy = "Packed"
)

// Placement says how replicas are divided over the members.
type Placement struct {
	// MemberSelector picks members by label. Left out, it picks every member that admits this namespace.
	// +optional
	MemberSelector *metav1.LabelSelector `json:"memberSelector,omitempty"`
	// OCMPlacement names an Open Cluster Management Placement in this namespace that must select a member too.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	OCMPlacement string `json:"ocmPlacement,omitempty"`
	// Strategy Weighted divides by weight, Capacity in proportion to room, and Packed uses the fewest members.
	// +kubebuilder:default=Weighted
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`
	// SpreadBy names a Member label. Within a tier, replicas go evenly over its values first.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	SpreadBy string `json:"spreadBy,omitempty"`
	// Preferences set weights, tiers and bounds. The first match applies; without one a member has weight 1 and tier 0.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +optional
	Preferences []Preference `json:"preferences,omitempty"`
}

// Preference sets the weight, tier and bounds of each member that it selects.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="must not be above maxReplicas",fieldPath=.minReplicas
type Preference struct {
	// Selector picks members by label. Left out, it picks all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Weight is the member's part of its tier. With 0 it gets only its minimum and what Claims wait for there.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Weight *int32 `json:"weight,omitempty"`
	// Tier orders members: a tier is used only when the lower ones are full, and is emptied before them.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Tier int32 `json:"tier,omitempty"`
	// MinReplicas is the least that each such member gets, as far as it has room and the Pool has replicas.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MinReplicas int32 `json:"minReplicas,omitempty"`
	// MaxReplicas is the most that each such member gets.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// Failover says when replicas leave a failing member, and when they return.
type Failover struct {
	// Disabled keeps replicas and Claims on their member whatever fails. Members still repair locally, and drains still move.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
	// NodeSuspicionPeriod is how long a node may fail to renew its Lease before nothing is bound there and its idle replicas are
	// replaced. No Claim loses anything by it. Keep it well above the kubelets' 10s between renewals, or set 0s to turn it off.
	// +kubebuilder:default="20s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	NodeSuspicionPeriod *metav1.Duration `json:"nodeSuspicionPeriod,omitempty"`
	// NodeGracePeriod is how long a node may be NotReady before it loses its idle replicas.
	// +kubebuilder:default="5s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	NodeGracePeriod *metav1.Duration `json:"nodeGracePeriod,omitempty"`
	// MemberGracePeriod is how long a member may be silent before it loses its idle replicas. It must be at least 2s.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0|([0-9.]+(ns|µs|ms|s|m|h))+)$') || duration(self) >= duration('2s')",message="must be at least 2s, so that a heartbeat fits in it"
	// +optional
	MemberGracePeriod *metav1.Duration `json:"memberGracePeriod,omitempty"`
	// ClaimGracePeriod is how long claimed replicas wait instead, in both cases.
	// +kubebuilder:default="1m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	ClaimGracePeriod *metav1.Duration `json:"claimGracePeriod,omitempty"`
	// Failback moves idle replicas to a member that has less than its share, as after it failed and returned.
	// +kubebuilder:default=true
	// +optional
	Failback *bool `json:"failback,omitempty"`
	// FailbackAfter is how long such a member must stay healthy first.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	FailbackAfter *metav1.Duration `json:"failbackAfter,omitempty"`
}
