package claims

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// markLimit bounds the patches that are in flight for one share.
const markLimit = 8

// marking is the patch for one pod.
type marking struct {
	pod   *corev1.Pod
	patch cluster.Metadata
}

// mark puts a holder's metadata on its pods, and takes it off those that are to be reused. Since one loop does both, a
// replica that it has made idle cannot be marked by a patch that was still on its way.
func (s *Server) mark(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	m := s.member
	book, err := store.Open(ctx)
	if err != nil || m.NotAdmitted(share.Namespace) != nil {
		return time.Time{}, err
	}
	stale := sets.New[*work.Replica]()
	for _, pod := range m.PodsOfShare.Get(string(share.UID)) {
		if r := book.RecordOf(pod); r != nil && mismarked(r, pod) {
			stale.Insert(r)
		}
	}
	records := book.Where(stale.Has)
	w := m.World(share, records...)
	var patches []marking
	for _, r := range records {
		if r.Holder == nil {
			patches = append(patches, markings(w, r, nil)...)
		} else if holder := s.dir.find(share, r.Holder); holder != nil { // Otherwise its arrival wakes the marker.
			patches = append(patches, markings(w, r, holder)...)
		}
	}
	err = control.Each(m.Env, markLimit, patches, func(k marking) error { return m.PatchPod(ctx, k.pod, k.patch) })
	m.Warn(share, "LabelFailed", err)

	var cleaned []ledger.Change
	for _, r := range book.Where(func(r *work.Replica) bool { return r.State == work.Cleaning }) {
		if len(markings(m.World(share, r), r, nil)) == 0 {
			cleaned = append(cleaned, ledger.Edit(r, func(r *work.Replica) { r.State = work.Idle }))
		}
	}
	return time.Time{}, errors.Join(err, store.CommitEach(ctx, cleaned))
}

func mismarked(r *work.Replica, pod *corev1.Pod) bool {
	return replica.Kept(r) && replica.Live(pod) && pod.Annotations[work.AnnotationHolder] != replica.HolderMark(r.Holder)
}

// markings returns the patches that make a replica's pods show its holder, or show none.
func markings(w *replica.World, r *work.Replica, holder *claim) (patches []marking) {
	v := w.View(r)
	for i, pod := range v.Pods {
		if pod.Object == nil || pod.State == replica.Lost || !mismarked(r, pod.Object) {
			continue
		}
		template := &corev1.PodTemplateSpec{}
		if v.Layout != nil {
			template = v.Layout.Places[i].Template
		}
		patches = append(patches, marking{pod.Object, markFor(pod.Object, template, holder, replica.HolderMark(r.Holder))})
	}
	return patches
}

// markFor returns the patch that puts back what the template says wherever the last holder wrote, and then adds the
// metadata of the new holder, if there is one.
func markFor(pod *corev1.Pod, template *corev1.PodTemplateSpec, holder *claim, mark string) cluster.Metadata {
	labels, annotations := replica.IdleMetadata(template)
	patch := cluster.Metadata{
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
	patch.Labels[atoll.LabelClaim] = ptr.To(holder.Ref.Name)
	patch.Labels[atoll.LabelClaimUID] = ptr.To(string(holder.Ref.UID))
	patch.Annotations[work.AnnotationHolder] = ptr.To(mark)
	patch.Annotations[replica.SafeToEvict] = ptr.To("false")
	patch.Annotations[replica.DoNotDisrupt] = ptr.To("true")
	return patch
}

func restore(base map[string]string, added string, keys ...string) map[string]*string {
	c := map[string]*string{}
	for _, key := range append(keys, strings.FieldsFunc(added, func(r rune) bool { return r == ',' })...) {
		c[key] = nil
		if value, ok := base[key]; ok {
			c[key] = &value
		}
	}
	return c
}

// add adds a holder's own entries, and returns the list of their keys, or nil for none.
func add[V ~string](c map[string]*string, entries map[string]V) *string {
	if len(entries) == 0 {
		return nil
	}
	for key, value := range entries {
		c[key] = ptr.To(string(value))
	}
	return ptr.To(strings.Join(slices.Sorted(maps.Keys(entries)), ","))
}
