package v1alpha1

// Dependency names an object in a Pool's namespace that its pods need.
type Dependency struct {
	// Kind is the object's kind.
	Kind DependencyKind `json:"kind"`

	// Name is the object's name. The object needs the label atoll.dev/deliver: "true".
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// String returns the kind and the name.
func (d Dependency) String() string { return string(d.Kind) + " " + d.Name }

// DependencyKind is a kind of object that can be delivered.
//
// +kubebuilder:validation:Enum=ConfigMap;Secret;ServiceAccount;Service;NetworkPolicy;PodDisruptionBudget
type DependencyKind string

// The kinds that can be delivered.
const (
	KindConfigMap           DependencyKind = "ConfigMap"
	KindSecret              DependencyKind = "Secret"
	KindServiceAccount      DependencyKind = "ServiceAccount"
	KindService             DependencyKind = "Service"
	KindNetworkPolicy       DependencyKind = "NetworkPolicy"
	KindPodDisruptionBudget DependencyKind = "PodDisruptionBudget"
)
