package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// MemberReport is an agent's account of its member's nodes. The agent writes all of it.
//
// +kubebuilder:object:root=true
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'atoll-agent'",message="a member has one report, named atoll-agent"
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=.report.nodes
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.report.readyNodes
// +kubebuilder:printcolumn:name=Agent,type=string,JSONPath=.report.agentVersion
type MemberReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Report Report `json:"report"`
}

// MemberReportList is a list of MemberReports.
//
// +kubebuilder:object:root=true
type MemberReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MemberReport `json:"items"`
}

// Bounds of a Report.
const (
	MaxNodeGroups     = 64
	MaxReportedShares = 2048
	MaxOrphans        = 128
	MaxExtended       = 64
)

// Report is the content of a MemberReport.
//
// +structType=atomic
type Report struct {
	// +kubebuilder:validation:MaxLength=64
	AgentVersion string `json:"agentVersion"`
	Nodes        Count  `json:"nodes"`
	ReadyNodes   Count  `json:"readyNodes"`
	// SuspectedNodes counts the Ready nodes that some share suspects.
	// +optional
	SuspectedNodes Count `json:"suspectedNodes,omitempty"`
	// NodeLeases says that the agent may read the nodes' Leases.
	// +optional
	NodeLeases bool `json:"nodeLeases,omitempty"`
	// Delivery says that the agent has delivery on.
	// +optional
	Delivery bool `json:"delivery,omitempty"`
	// Groups hold the free resources of the Ready, schedulable nodes, without those that every share suspects.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Groups []NodeGroup `json:"groups,omitempty"`
	// OmittedLabels are keys that were left out of the groups to bound the report. Their values are unknown, not absent.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=317
	// +optional
	OmittedLabels []string `json:"omittedLabels,omitempty"`
	// Extended names the extended resources that some node has, whether or not any is free.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	// +kubebuilder:validation:items:Type=string
	// +optional
	Extended []corev1.ResourceName `json:"extended,omitempty"`
	// Placed counts, for each share, the replicas whose requests are already taken out of the free resources.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	// +optional
	Placed []PlacedShare `json:"placed,omitempty"`
	// Preempting counts, for each share that could preempt pods, how many more replicas would fit if it did.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2048
	// +optional
	Preempting []PlacedShare `json:"preempting,omitempty"`
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +optional
	Orphans []atoll.Orphan `json:"orphans,omitempty"`
}

// NodeGroup is a set of nodes with the same labels and taints.
type NodeGroup struct {
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]atoll.LabelValue `json:"labels,omitempty"`
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Taints []Taint `json:"taints,omitempty"`
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Free []FreeNodes `json:"free"`
}

// Taint is a node taint that keeps pods away.
type Taint struct {
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`
	// +kubebuilder:validation:Enum=NoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// FreeNodes is a number of nodes that each have at least these resources free.
type FreeNodes struct {
	Nodes Count `json:"nodes"`
	// Resources has CPU in millicores, and everything else, pod slots included, in its own unit.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	Resources map[corev1.ResourceName]int64 `json:"resources,omitempty"`
}

// PlacedShare is a number of a share's replicas.
type PlacedShare struct {
	// Shard is the UID of the share's PoolShard.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	Shard    types.UID `json:"shard"`
	Replicas Count     `json:"replicas"`
}
