package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Admitted is what the pods of a revision need from a node once a member has admitted them, as a dry run showed.
type Admitted struct {
	// +kubebuilder:validation:MaxLength=64
	Revision string `json:"revision"`
	// Pods has an entry for each template, in the revision's order.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Pods []PodNeeds `json:"pods"`
}

// PodNeeds is what a pod needs from a node.
type PodNeeds struct {
	// Requests has CPU in millicores, and everything else, the pod's slot included, in its own unit.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Requests map[corev1.ResourceName]int64 `json:"requests,omitempty"`
	// Terms are label selectors, of which a node must match one.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	// +optional
	Terms []string `json:"terms,omitempty"`
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Tolerations []Toleration `json:"tolerations,omitempty"`
}

// Bounds of an Admitted. MaxAdmitted is that of each list and map.
const (
	MaxAdmitted   = 64
	MaxTermLength = 4096
)

// Toleration is a pod's toleration, without its time limit.
type Toleration struct {
	// +kubebuilder:validation:MaxLength=317
	// +optional
	Key string `json:"key,omitempty"`
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Operator string `json:"operator,omitempty"`
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Effect string `json:"effect,omitempty"`
}
