// Package replica joins a replica's record to its pods: it names them, builds them, reads their state, and
// decides how the replica recovers. All of it is pure.
package replica

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// Namer names a share's replicas and pods. Names follow from the Ledger, so a create that is repeated after a crash,
// against a lagging cache or by a second leader finds its pod already there.
type Namer string

// NewNamer returns a share's Namer. A replica's name is at most 63 characters, and can name a Service.
func NewNamer(share *work.Share) Namer {
	return Namer(names.Stem(share.Spec.Pool.Name, 42) + "-" + names.Hash(string(share.UID), 7))
}

// Replica returns a replica's name.
func (n Namer) Replica(serial int64) string { return string(n) + strconv.FormatInt(serial, 36) }

// Serial returns the serial in a replica's name, if it is one of this share's.
func (n Namer) Serial(name string) (int64, bool) {
	digits, ok := strings.CutPrefix(name, string(n))
	serial, err := strconv.ParseInt(digits, 36, 64)
	return serial, ok && err == nil
}

// Pod returns a pod's name.
func (n Namer) Pod(layout *revision.Layout, ref Ref) string {
	if !layout.Revision.Grouped {
		return n.single(ref)
	}
	return n.place(layout, ref) + "-" + strconv.Itoa(int(ref.Attempt))
}

// single names the pod of a replica that has one. The first is named as its replica, and only one with volumes has others.
func (n Namer) single(ref Ref) string {
	if ref.Attempt == 0 {
		return n.Replica(ref.Serial)
	}
	return n.Replica(ref.Serial) + "-" + strconv.Itoa(int(ref.Attempt))
}

// place names what all the pods at one place have in common.
func (n Namer) place(layout *revision.Layout, ref Ref) string {
	if !layout.Revision.Grouped {
		return n.Replica(ref.Serial)
	}
	return n.Replica(ref.Serial) + "-" + layout.Places[ref.Place].Hostname
}

// SerialOf returns the serial of the replica that a Service, a volume or a Secret is part of.
func (n Namer) SerialOf(part client.Object) (int64, bool) {
	return n.Serial(cmp.Or(part.GetLabels()[atoll.LabelReplica], part.GetName()))
}

// Ref is a pod's place in the Ledger.
type Ref struct {
	Serial  int64
	Place   int
	Attempt int32
}

func (r Ref) String() string {
	return strconv.FormatInt(r.Serial, 10) + "." + strconv.Itoa(r.Place) + "." + strconv.Itoa(int(r.Attempt))
}

// RefOf reads a pod's Ref.
func RefOf(pod *corev1.Pod) (Ref, bool) {
	serial, rest, _ := strings.Cut(pod.Annotations[work.AnnotationPlace], ".")
	place, attempt, _ := strings.Cut(rest, ".")
	s, err1 := strconv.ParseUint(serial, 10, 48)
	p, err2 := strconv.ParseUint(place, 10, 9)
	a, err3 := strconv.ParseUint(attempt, 10, 30)
	return Ref{Serial: int64(s), Place: int(p), Attempt: int32(a)}, err1 == nil && err2 == nil && err3 == nil
}

// Owner returns the name and UID of the Share that owns an object, or empty ones.
func Owner(obj client.Object) (string, types.UID) {
	for _, ref := range obj.GetOwnerReferences() {
		if ref.Kind == "Share" && strings.HasPrefix(ref.APIVersion, work.GroupVersion.Group+"/") {
			return ref.Name, ref.UID
		}
	}
	return "", ""
}

// HolderMark returns what a pod's holder annotation should be for a holder, which may be nil.
func HolderMark(h *work.Holder) string {
	if h == nil {
		return ""
	}
	kind := "claim/"
	if h.Routed {
		kind = "route/"
	} else if h.Busy {
		kind = "busy/"
	}
	return kind + h.Name + "/" + string(h.UID)
}

// MarkedHolder returns the holder that a pod is marked with, or nil.
func MarkedHolder(pod *corev1.Pod) *work.Holder {
	mark := pod.Annotations[work.AnnotationHolder]
	if strings.Count(mark, "/") != 2 {
		return nil
	}
	parts := strings.Split(mark, "/")
	return &work.Holder{Routed: parts[0] == "route", Busy: parts[0] == "busy", Name: parts[1], UID: types.UID(parts[2])}
}

// Annotations that node autoscalers read.
const (
	SafeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	DoNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// NeedsTemplates reports whether the replicas of a revision need it stored after it has been replaced: to be repaired, or
// since what its templates say to autoscalers must stand.
func NeedsTemplates(r *work.Revision) bool {
	return r.Grouped || r.HasVolumes() || slices.ContainsFunc(r.Roles, func(role atoll.Role) bool {
		return bytes.Contains(role.Template.Raw, []byte(SafeToEvict)) || bytes.Contains(role.Template.Raw, []byte(DoNotDisrupt))
	})
}

// IdleMetadata returns the labels and annotations that a pod has from its template while nobody holds it.
func IdleMetadata(template *corev1.PodTemplateSpec) (labels, annotations map[string]string) {
	labels, annotations = map[string]string{}, map[string]string{SafeToEvict: "true"}
	maps.Copy(labels, template.Labels)
	maps.Copy(annotations, template.Annotations)
	return labels, annotations
}

// OwnLabels yields the labels that Atoll gives the pod at a place of the named replica, whoever holds it.
func OwnLabels(share *work.Share, layout *revision.Layout, replica string, place int) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		_ = yield(atoll.LabelPool, share.Spec.Pool.Name) && yield(atoll.LabelReplica, replica) &&
			yield(atoll.LabelRole, layout.Roles[layout.Places[place].Role].Name) && yield(atoll.LabelRevision, layout.Revision.Hash) &&
			layout.Revision.Grouped && yield(work.LabelPublished, "true")
	}
}

// BuildPod returns the pod for a place in a replica.
func BuildPod(share *work.Share, layout *revision.Layout, ref Ref) *corev1.Pod {
	namer := NewNamer(share)
	name := namer.Replica(ref.Serial)
	place := layout.Places[ref.Place]
	role := layout.Roles[place.Role]

	pod := &corev1.Pod{ObjectMeta: owned(share, namer.Pod(layout, ref)), Spec: *place.Template.Spec.DeepCopy()}
	pod.Finalizers = slices.Clone(place.Template.Finalizers)
	pod.Labels, pod.Annotations = IdleMetadata(place.Template)
	maps.Insert(pod.Labels, OwnLabels(share, layout, name, ref.Place))
	pod.Annotations[work.AnnotationPlace] = ref.String()
	if place.Worker == 0 {
		pod.Labels[atoll.LabelEntry] = "true"
	}
	addVolumes(pod, namer, layout, ref)
	addGang(pod, layout, name)
	if !layout.Revision.Grouped {
		return pod
	}

	pod.Spec.Hostname, pod.Spec.Subdomain = place.Hostname, name
	service := name + "." + share.Namespace + ".svc"
	env := []corev1.EnvVar{
		{Name: "ATOLL_REPLICA", Value: name},
		{Name: "ATOLL_ROLE", Value: role.Name},
		{Name: "ATOLL_INSTANCE_INDEX", Value: strconv.Itoa(place.Instance)},
		{Name: "ATOLL_WORKER_INDEX", Value: strconv.Itoa(place.Worker)},
		{Name: "ATOLL_INSTANCE_SIZE", Value: strconv.Itoa(role.Size)},
		{Name: "ATOLL_ENTRY_ADDRESS", Value: layout.Places[ref.Place-place.Worker].Hostname + "." + service},
		{Name: "ATOLL_SERVICE", Value: service},
	}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			// Ours come first, so that the template's own variables can refer to them, or override them.
			containers[i].Env = slices.Concat(env, containers[i].Env)
		}
	}
	return pod
}

// BuildService returns a group's headless Service. It publishes unready pods, since they need each other to start.
func BuildService(share *work.Share, serial int64) *corev1.Service {
	name := NewNamer(share).Replica(serial)
	service := &corev1.Service{ObjectMeta: owned(share, name), Spec: corev1.ServiceSpec{
		ClusterIP:                corev1.ClusterIPNone,
		PublishNotReadyAddresses: true,
		Selector:                 map[string]string{atoll.LabelReplica: name, work.LabelPublished: "true"},
	}}
	service.Labels = partLabels(share, serial)
	return service
}

func partLabels(share *work.Share, serial int64) map[string]string {
	return map[string]string{
		atoll.LabelPool: share.Spec.Pool.Name, atoll.LabelReplica: NewNamer(share).Replica(serial), work.LabelShare: string(share.UID),
	}
}

func owned(share *work.Share, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       share.Namespace,
		Name:            name,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(share, work.GroupVersion.WithKind("Share"))},
	}
}
