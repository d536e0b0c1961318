package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AccessPoint says how to reach one replica of the gateway, which writes it. Every user of the hub may read it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=.spec.address
// +kubebuilder:printcolumn:name=Service,type=string,JSONPath=.spec.service
// +kubebuilder:printcolumn:name=Renewed,type=date,JSONPath=.spec.renewTime
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type AccessPoint struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec AccessPointSpec `json:"spec"`
}

// AccessPointList is a list of AccessPoints.
//
// +kubebuilder:object:root=true
type AccessPointList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AccessPoint `json:"items"`
}

// AccessPointSpec is a replica's key and the ways to it. A way may lead to any replica.
type AccessPointSpec struct {
	// Key is the public key that the replica proves itself by.
	Key string `json:"key"`
	// Address is the gateway's own URL, if it has one.
	// +optional
	Address string `json:"address,omitempty"`
	// Authority holds the certificates, in PEM, that vouch for the Address if the public ones do not.
	// +optional
	Authority string `json:"authority,omitempty"`
	// Namespace and Service name the Service through which the hub's API server reaches the gateway, if there is one.
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]*$`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// +kubebuilder:validation:Pattern=`^[-a-z0-9]*$`
	// +optional
	Service string `json:"service,omitempty"`
	// RenewTime changes for as long as the replica lives. The others delete an AccessPoint in which it has stopped.
	RenewTime metav1.MicroTime `json:"renewTime"`
}
