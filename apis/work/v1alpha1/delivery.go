package v1alpha1

import corev1 "k8s.io/api/core/v1"

// A parcel is a Secret in a member's hub namespace that carries one object to it, or says why it does not.
const (
	// ParcelType is the type of such a Secret.
	ParcelType corev1.SecretType = "work.atoll.dev/parcel"
	// LabelParcelFor is the UID of the PoolShard or the ClaimRoute that a parcel is for.
	LabelParcelFor = "work.atoll.dev/parcel-for"
)

// Marks on what an agent makes with delivery on.
const (
	// LabelDelivered is on each copy of a hub's object. An object without it is the member's own.
	LabelDelivered = "work.atoll.dev/delivered"
	// AnnotationVersion, on a copy, changes with what the hub sent. On a pod it changes with its Claim's data, which has
	// the kubelet read that at once. Only a pod that mounts such data has it.
	AnnotationVersion = "work.atoll.dev/version"
	// AnnotationCreated is on a namespace that an agent created, whose Pod Security labels follow the hub's.
	AnnotationCreated = "work.atoll.dev/created"
)

// Fault says why something is not delivered.
type Fault struct {
	// +kubebuilder:validation:Enum=SourceUnlabelled;SourceMissing;SourceRefused;NameTaken;DeliveryOff;DeliveryFailed
	Reason string `json:"reason"`
	// Message names the object and the remedy.
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message"`
}
