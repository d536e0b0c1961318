package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClaimRules are the rules for a Pool's Claims. A Claim that breaks one keeps what it holds, and takes no more.
//
// +kubebuilder:validation:XValidation:rule="!has(self.defaultTTL) || !has(self.maxTTL) || duration(self.defaultTTL) <= duration(self.maxTTL)",message="must not be above maxTTL",fieldPath=.defaultTTL
type ClaimRules struct {
	// DefaultTTL is the ttl of a Claim that sets none.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$') && duration(self) >= duration('1s') && duration(self) < duration('100000h')",message="must be a duration of at least 1s, in ms, s, m or h, such as 90s or 24h"
	// +optional
	DefaultTTL *metav1.Duration `json:"defaultTTL,omitempty"`

	// MaxTTL is the greatest ttl. It also ends a Claim that has none, or that was extended beyond it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$') && duration(self) >= duration('1s') && duration(self) < duration('100000h')",message="must be a duration of at least 1s, in ms, s, m or h, such as 90s or 24h"
	// +optional
	MaxTTL *metav1.Duration `json:"maxTTL,omitempty"`

	// MaxReplicas is the most that one Claim may ask for.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2000
	// +optional
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`

	// MaxPriority is the greatest priority.
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxPriority *int32 `json:"maxPriority,omitempty"`

	// Retention is how long a Claim stays after it has ended. Left out, it is an hour.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	Retention *metav1.Duration `json:"retention,omitempty"`

	// Namespaces says which hub namespaces may claim besides the Pool's own. The first entry that matches applies.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Namespaces []NamespaceRule `json:"namespaces,omitempty"`
}

// NamespaceRule lets some hub namespaces claim from a Pool.
type NamespaceRule struct {
	// Selector picks namespaces by label. An empty one picks all.
	Selector metav1.LabelSelector `json:"selector"`

	// MaxReplicas is the most that the hub Claims of each such namespace may hold at once. Left out, there is no limit.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`
}

// DataMount says where a Claim's data appears.
type DataMount struct {
	// MountPath is the folder, in every container of the templates, that holds a file for each key.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(/[^/:]+)+/?$') && !self.matches('/[.][.]?(/|$)')",message="must be an absolute path below /, without a colon or dots as a step, such as /run/atoll/claim"
	MountPath string `json:"mountPath"`
}
