package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Member is one member cluster. Its agent works in the hub namespace of the same name.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=atoll
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="metadata.name must be at most 63 characters without dots, since it names a namespace"
// +kubebuilder:printcolumn:name=Connected,type=string,JSONPath=".status.conditions[?(@.type=='Connected')].status"
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=.status.nodes
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.readyNodes
// +kubebuilder:printcolumn:name=Cordon,type=boolean,JSONPath=.spec.cordon
// +kubebuilder:printcolumn:name=Drain,type=string,JSONPath=.spec.drain
// +kubebuilder:printcolumn:name=Agent,type=string,JSONPath=.status.agentVersion
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Member struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec belongs to the hub's administrator, as the labels do.
	// +kubebuilder:default={}
	// +optional
	Spec MemberSpec `json:"spec,omitzero"`
	// Status is what the hub knows of the member.
	// +optional
	Status MemberStatus `json:"status,omitzero"`
}

// MemberList is a list of Members.
//
// +kubebuilder:object:root=true
type MemberList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Member `json:"items"`
}

// DrainMode says what a member gives up.
//
// +kubebuilder:validation:Enum=None;Idle;Force
type DrainMode string

// The drain modes.
const (
	DrainNone  DrainMode = "None"
	DrainIdle  DrainMode = "Idle"
	DrainForce DrainMode = "Force"
)

// MemberSpec says how the hub may use a member.
type MemberSpec struct {
	// Cordon stops new replicas and new hub Claims from coming here.
	// +kubebuilder:default=false
	// +optional
	Cordon bool `json:"cordon,omitempty"`
	// Drain Idle cordons and also moves idle replicas away. Force treats claimed ones as lost too.
	// +kubebuilder:default=None
	// +optional
	Drain DrainMode `json:"drain,omitempty"`
	// ForceAfter has a drain, or the Member's deletion, act as Force once it has lasted this long. Left out, it never does.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	ForceAfter *metav1.Duration `json:"forceAfter,omitempty"`
	// Elastic says that the cluster adds nodes for Pending pods, so that it may get more than fits now.
	// +optional
	Elastic bool `json:"elastic,omitempty"`
	// NamespaceSelector picks the hub namespaces whose Pools may use this member. Left out, it picks all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// MemberStatus is what the hub knows of a member.
type MemberStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Nodes is the number of nodes last reported, without those that have never been Ready.
	// +optional
	Nodes int32 `json:"nodes"`
	// ReadyNodes is how many of them were Ready.
	// +optional
	ReadyNodes int32 `json:"readyNodes"`
	// SuspectedNodes is how many of the Ready ones had not renewed their Leases for some Pool's nodeSuspicionPeriod.
	// +optional
	SuspectedNodes int32 `json:"suspectedNodes,omitempty"`
	// NodeLeases says that the agent may read the nodes' Leases, without which it suspects no node.
	// +optional
	NodeLeases bool `json:"nodeLeases,omitempty"`
	// AgentVersion is the version of the member's agent.
	// +optional
	AgentVersion string `json:"agentVersion,omitempty"`

	// Delivery says that the agent has delivery on, which dependencies, Claim data and volumes need.
	// +optional
	Delivery bool `json:"delivery,omitempty"`
	// Silence is set while the member is not Connected.
	// +optional
	Silence *Silence `json:"silence,omitempty"`
	// Drain counts what is left on the member while it is drained or deleted.
	// +optional
	Drain *DrainProgress `json:"drain,omitempty"`
	// DrainingSince is when the hub saw the drain begin. The spec's forceAfter counts from then.
	// +optional
	DrainingSince *metav1.Time `json:"drainingSince,omitempty"`
	// Orphans are shares on the member that this hub does not know. They serve until they are deleted by hand.
	// +listType=atomic
	// +optional
	Orphans []Orphan `json:"orphans,omitempty"`
	// Conditions are Connected and NodesReady, Drained during a drain, and Unique while a second cluster is refused.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Silence records when a member stopped renewing its Lease, so that a restarted hub keeps count.
type Silence struct {
	// Since is when the silence began, by the hub's clock.
	Since metav1.Time `json:"since"`
	// LeaseVersion is the resourceVersion at which the Lease stopped.
	LeaseVersion string `json:"leaseVersion"`
}

// DrainProgress counts the replicas left on a member.
type DrainProgress struct {
	// IdleReplicas leave as their replacements become Ready elsewhere.
	IdleReplicas int32 `json:"idleReplicas"`
	// ClaimedReplicas leave when their Claims end, or at once under Force.
	ClaimedReplicas int32 `json:"claimedReplicas"`
}

// Orphan is a share that the hub does not know, as after the hub was restored or replaced.
type Orphan struct {
	// Namespace is where its pods run.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// Pool is the name of the Pool that it came from.
	// +kubebuilder:validation:MaxLength=63
	Pool string `json:"pool"`
	// UID identifies the share.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	UID types.UID `json:"uid"`
	// Replicas is how many replicas it has.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Replicas int32 `json:"replicas"`
	// Claimed is how many of them are held.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	Claimed int32 `json:"claimed"`
}
