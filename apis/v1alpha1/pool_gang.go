package v1alpha1

// Gang has the pods of each replica scheduled together or not at all.
//
// +kubebuilder:validation:XValidation:rule="self.scheduler != 'Kueue' || has(self.queue)",message="Kueue needs a queue: name a LocalQueue of the Pool's namespace on the members",fieldPath=.queue,reason=FieldValueRequired
type Gang struct {
	// Scheduler must be installed on the members.
	Scheduler GangScheduler `json:"scheduler"`

	// Queue names Volcano's Queue or Kueue's LocalQueue. Left out, Volcano uses its default one.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Queue string `json:"queue,omitempty"`
}

// GangScheduler is a scheduler of gangs.
//
// +kubebuilder:validation:Enum=Volcano;Kueue
type GangScheduler string

// The gang schedulers.
const (
	GangVolcano GangScheduler = "Volcano"
	GangKueue   GangScheduler = "Kueue"
)

// GetScheduler returns Scheduler, or "" if the Gang is nil.
func (g *Gang) GetScheduler() GangScheduler {
	if g == nil {
		return ""
	}
	return g.Scheduler
}
