package v1alpha1

// ClaimData is what a Claim puts into the pods that it holds, as a file for each key.
type ClaimData struct {
	// Values are at most 64 files, of 64 KiB in all. Whoever can read the Claim can read them.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(k, k.matches('^[-._a-zA-Z0-9]{1,253}$') && k != '.' && !k.startsWith('..'))",message="keys become file names: use letters, digits, '-', '_' and '.', and do not begin with two dots"
	// +kubebuilder:validation:XValidation:rule="self.map(k, size(bytes(self[k]))).sum() <= 65536",message="may take 64 KiB in all: move larger values to a Secret, and name it in secretName"
	// +optional
	Values map[string]DataValue `json:"values,omitempty"`

	// SecretName names a Secret of at most 512 KiB in the Claim's namespace, labelled atoll.dev/deliver: "true". Values take
	// the place of its keys of the same name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	SecretName string `json:"secretName,omitempty"`
}

// DataValue is the content of one file.
//
// +kubebuilder:validation:MaxLength=65536
type DataValue string

// Empty reports whether there is no data. It may be called on nil.
func (d *ClaimData) Empty() bool { return d == nil || len(d.Values) == 0 && d.SecretName == "" }
