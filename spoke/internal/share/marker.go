package share

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Marker puts a holder's metadata on its pods, and takes it off those that are to be reused. Since it alone does both,
// a replica that it has made idle cannot be marked by a patch that was still on its way.
type Marker struct{ *cluster.Member }

// marking is the patch for one pod.
type marking struct {
	pod *corev1.Pod
	metadata
}

// Reconcile implements control.Reconciler.
func (m Marker) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := m.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	if at, wait := space.PutOff(m.Env.Clock.Now()); wait {
		return at, nil
	}
	book, err := space.Ledger.Open(ctx)
	if err != nil {
		return time.Time{}, err
	}
	w := m.World(share, space)
	var markings []marking
	var cleaning []*work.Replica
	for _, serial := range space.Chores.Get().Mark {
		r := book.Find(serial)
		if r == nil || book.Removed(serial) {
			continue
		}
		if r.State == work.Cleaning {
			cleaning = append(cleaning, r)
		}
		markings = append(markings, m.plan(w, r)...)
	}
	for batch := range slices.Chunk(markings, maxBatch) {
		width := space.Width(m.Env.Clock.Now(), len(markings), callLimit)
		err = cmp.Or(err, control.Each(m.Env, width, batch, func(k marking) error { return patchMetadata(ctx, m.Member, k.pod, k.metadata) }))
	}
	m.Warn(share, "LabelFailed", err)

	var cleaned []ledger.Change
	for _, r := range cleaning {
		if len(m.plan(w, r)) == 0 {
			cleaned = append(cleaned, ledger.Edit(r, func(r *work.Replica) { r.State = work.Idle }))
		}
	}
	return time.Time{}, errors.Join(err, space.Ledger.CommitEach(ctx, cleaned))
}

// plan returns the patches that make a replica's pods show its holder, or none.
func (m Marker) plan(w *replica.World, r *work.Replica) (markings []marking) {
	var holder *demand.Demand
	mark := ""
	if r.Holder != nil {
		if holder, mark = m.Demand(w.Share.Namespace, r.Holder), replica.HolderMark(r.Holder); holder == nil {
			return nil // The holder's arrival in the cache brings the chore back.
		}
	}
	v := w.View(r)
	for i, pod := range v.Pods {
		if pod.Object == nil || pod.State == replica.Lost || pod.Object.Annotations[work.AnnotationHolder] == mark {
			continue
		}
		template := &corev1.PodTemplateSpec{}
		if v.Layout != nil {
			template = v.Layout.Places[i].Template
		}
		markings = append(markings, marking{pod.Object, markFor(pod.Object, template, holder, mark)})
	}
	return markings
}

// changes maps keys to new values, or to nil to remove them.
type changes map[string]*string

// metadata is a merge patch of a pod's metadata.
type metadata struct {
	UID         types.UID `json:"uid"`
	Labels      changes   `json:"labels,omitempty"`
	Annotations changes   `json:"annotations,omitempty"`
}

// markFor returns the patch that puts back what the template says wherever the last holder wrote, and then adds the
// metadata of the new holder, if there is one.
func markFor(pod *corev1.Pod, template *corev1.PodTemplateSpec, holder *demand.Demand, mark string) metadata {
	labels, annotations := replica.IdleMetadata(template)
	patch := metadata{
		Labels: restore(labels, pod.Annotations[work.AnnotationAddedLabels], atoll.LabelClaim, atoll.LabelClaimUID),
		Annotations: restore(annotations, pod.Annotations[work.AnnotationAddedAnnotations], replica.SafeToEvict, replica.DoNotDisrupt,
			work.AnnotationHolder, work.AnnotationAddedLabels, work.AnnotationAddedAnnotations),
	}
	if holder == nil {
		return patch
	}
	if own := holder.PodMetadata; own != nil {
		patch.Annotations[work.AnnotationAddedLabels] = add(patch.Labels, own.Labels)
		patch.Annotations[work.AnnotationAddedAnnotations] = add(patch.Annotations, own.Annotations)
	}
	patch.Labels[atoll.LabelClaim] = ptr.To(holder.Claim.Name)
	patch.Labels[atoll.LabelClaimUID] = ptr.To(string(holder.Claim.UID))
	patch.Annotations[work.AnnotationHolder] = ptr.To(mark)
	patch.Annotations[replica.SafeToEvict] = ptr.To("false")
	patch.Annotations[replica.DoNotDisrupt] = ptr.To("true")
	return patch
}

func restore(base map[string]string, added string, keys ...string) changes {
	c := changes{}
	for _, key := range append(keys, strings.FieldsFunc(added, func(r rune) bool { return r == ',' })...) {
		c[key] = nil
		if value, ok := base[key]; ok {
			c[key] = &value
		}
	}
	return c
}

// add adds a holder's own entries, and returns the list of their keys, or nil for none.
func add[V ~string](c changes, entries map[string]V) *string {
	if len(entries) == 0 {
		return nil
	}
	for key, value := range entries {
		c[key] = ptr.To(string(value))
	}
	return ptr.To(strings.Join(slices.Sorted(maps.Keys(entries)), ","))
}

// patchMetadata patches the pod with this UID, if it still exists.
func patchMetadata(ctx context.Context, m *cluster.Member, pod *corev1.Pod, patch metadata) error {
	patch.UID = pod.UID
	body, err := json.Marshal(map[string]metadata{"metadata": patch})
	if err != nil {
		return err
	}
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return client.IgnoreNotFound(m.Pods.Patch(ctx, target, client.RawPatch(types.MergePatchType, body)))
}
