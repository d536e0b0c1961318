package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Schedule changes a Pool's size or buffer at some times. It replaces only the fields that it gives.
//
// +kubebuilder:validation:XValidation:rule="has(self.replicas) || has(self.buffer)",message="set replicas or buffer, or the schedule would change nothing"
type Schedule struct {
	// Name is unique in the Pool.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Start is a cron expression of five fields, such as "0 8 * * 1-5". The hub checks it, and reports a mistake as InvalidSchedule.
	// +kubebuilder:validation:MaxLength=256
	Start string `json:"start"`

	// Duration is how long the schedule is active after each start.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4}$') && duration(self) >= duration('1s') && duration(self) < duration('100000h')",message="must be a duration of at least 1s, in ms, s, m or h, such as 90s or 24h"
	Duration metav1.Duration `json:"duration"`

	// TimeZone names the zone of start, such as Europe/Berlin. Left out, it is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Replicas takes the place of the Pool's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Buffer is laid over the Pool's.
	// +optional
	Buffer *ScheduledBuffer `json:"buffer,omitempty"`
}

// ScheduledBuffer holds the fields of a Buffer that a Schedule replaces.
//
// +kubebuilder:validation:XValidation:rule="!has(self.max) || !has(self.min) || self.min <= self.max",message="must not be above max",fieldPath=.min
type ScheduledBuffer struct {
	// Min takes the place of the buffer's, and raises a lower max of the Pool's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Min *int32 `json:"min,omitempty"`

	// Max takes the place of the buffer's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Max *int32 `json:"max,omitempty"`

	// Percent takes the place of the buffer's.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Percent *int32 `json:"percent,omitempty"`

	// ScaleDownDelay takes the place of the buffer's.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]{1,5}([.][0-9]{1,9})?(ns|µs|ms|s|m|h)){1,4})$') && duration(self) < duration('100000h')",message="must be a duration in ms, s, m or h, such as 90s or 24h"
	// +optional
	ScaleDownDelay *metav1.Duration `json:"scaleDownDelay,omitempty"`
}
