package v1alpha1

// Access says what a holder may do in its pods through the gateway.
type Access struct {
	// Exec allows running commands and copying files.
	// +optional
	Exec bool `json:"exec,omitempty"`
	// Logs allows reading the logs of held pods, and of those that nobody holds.
	// +optional
	Logs bool `json:"logs,omitempty"`
	// Ports are the TCP ports that may be reached.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Ports []PortRange `json:"ports,omitempty"`
}

// PortRange is one port, or a run of them.
//
// +kubebuilder:validation:XValidation:rule="!has(self.endPort) || self.endPort >= self.port",message="must not be below port",fieldPath=.endPort
type PortRange struct {
	// Port is the port, or the first of the run.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
	// EndPort is the last of the run.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	EndPort int32 `json:"endPort,omitempty"`
}
