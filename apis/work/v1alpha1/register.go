// Package v1alpha1 holds the kinds that the hub and the agents keep their work in. Users read them only to debug.
//
// PoolShard, ClaimRoute and MemberReport live on the hub, in the namespace named after their member. Share and Ledger
// live on the member, in the Pool's namespace. AccessPoint lives on the hub, in no namespace. Each field has one writer.
//
// What an agent writes to the hub is bounded by the schema and holds only numbers and strings, so that no value can
// stop the hub from decoding a list.
//
// +kubebuilder:object:generate=true
// +groupName=work.atoll.dev
package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "work.atoll.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&PoolShard{}, &PoolShardList{}, &ClaimRoute{}, &ClaimRouteList{}, &MemberReport{}, &MemberReportList{},
		&Share{}, &ShareList{}, &Ledger{}, &LedgerList{}, &AccessPoint{}, &AccessPointList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// AgentObjectName names the MemberReport and the Lease that an agent keeps in its hub namespace.
const AgentObjectName = "atoll-agent"

// AnnotationKey, on an agent's Lease, is the public key that the agent proves itself by to the gateway.
const AnnotationKey = "work.atoll.dev/key"

// Annotations that an agent puts on its member's Lease while it is refused, since another cluster holds that.
const (
	// AnnotationRival describes the agent's cluster.
	AnnotationRival = "work.atoll.dev/rival"
	// AnnotationRivalAt changes for as long as the agent keeps trying.
	AnnotationRivalAt = "work.atoll.dev/rival-at"
)

// Labels and annotations that the agent keeps on pods, Services and Ledger pages.
const (
	// AnnotationPlace is a pod's place in the Ledger, as "SERIAL.PLACE.ATTEMPT".
	AnnotationPlace = "work.atoll.dev/place"
	// AnnotationHolder is a held pod's holder, as "claim/NAME/UID", "route/NAME/UID" or "busy/POD/UID". It lets a lost page be rebuilt.
	AnnotationHolder = "work.atoll.dev/holder"
	// AnnotationAddedLabels lists the label keys that the holder put on a pod, separated by commas.
	AnnotationAddedLabels = "work.atoll.dev/added-labels"
	// AnnotationAddedAnnotations does the same for annotations.
	AnnotationAddedAnnotations = "work.atoll.dev/added-annotations"
	// AnnotationRefusal says why a held pod lacks its Claim's podMetadata.
	AnnotationRefusal = "work.atoll.dev/refusal"
	// AnnotationAvoids lists the suspected nodes that a pod's affinity was made to exclude.
	AnnotationAvoids = "work.atoll.dev/avoids"
	// LabelShare is the UID of the Share that a Service, a volume, a Secret of Claim data or a Ledger page belongs to.
	LabelShare = "work.atoll.dev/share"
	// LabelPublished is on the pods of a group whose hostnames its Service should resolve. It leaves a replaced pod, so
	// that one stuck Terminating does not answer for its successor.
	LabelPublished = "work.atoll.dev/published"
)

// Millis is a time in milliseconds since the Unix epoch. Zero means unset.
type Millis int64

// MillisOf converts a time.
func MillisOf(t time.Time) Millis { return Millis(t.UnixMilli()) }

// Time converts back.
func (m Millis) Time() time.Time { return time.UnixMilli(int64(m)) }

// Count is a number of replicas or nodes that an agent reports.
//
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=1000000
type Count int32

// MaxMessageLength bounds each message that an agent reports, in characters.
const MaxMessageLength = 1024
