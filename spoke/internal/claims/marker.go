package claims

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// markLimit bounds the patches that are in flight for one share.
const markLimit = 8

// maxRefusal bounds what is kept of a member's refusal of podMetadata.
const maxRefusal = 768

// marking is the patch for one pod.
type marking struct {
	pod   *corev1.Pod
	patch cluster.Metadata
	// bare is the patch without the Claim's own podMetadata, if it has any.
	bare *cluster.Metadata
}

// mark puts a holder's metadata on its pods, takes it off those that are to be reused, and mends Atoll's own labels. Since
// one loop does all that, a replica that it has made idle cannot be marked by a patch that was still on its way.
func (s *Server) mark(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	m := s.member
	book, err := store.Open(ctx)
	if err != nil || m.NotAdmitted(share.Namespace) != nil {
		return time.Time{}, err
	}
	stale, whole, find := sets.New[*work.Replica](), m.World(share), s.finder(share)
	var patches []marking
	for _, pod := range m.PodsOfShare.Get(string(share.UID)) {
		if r := book.RecordOf(pod); r == nil {
			continue
		} else if mismarked(r, pod) {
			stale.Insert(r)
		} else if labels := damagedLabels(whole, r, pod, find(r.Holder)); labels != nil {
			patches = append(patches, marking{pod: pod, patch: cluster.Metadata{Labels: labels}})
		}
	}
	records := book.Where(stale.Has)
	w := m.World(share, records...)
	for _, r := range records {
		if r.Holder == nil || r.Busy() {
			patches = append(patches, markings(w, r, nil)...)
		} else if holder := find(r.Holder); holder != nil { // Otherwise its arrival wakes the marker.
			patches = append(patches, markings(w, r, holder)...)
		}
	}
	err = control.Each(m.Env, markLimit, patches, func(k marking) error { return s.patch(ctx, k) })
	m.Warn(share, "LabelFailed", err)

	var cleaned []ledger.Change
	for _, r := range book.Where(func(r *work.Replica) bool { return r.State == work.Cleaning }) {
		if len(markings(m.World(share, r), r, nil)) == 0 {
			cleaned = append(cleaned, ledger.Edit(r, func(r *work.Replica) { r.State = work.Idle }))
		}
	}
	return time.Time{}, errors.Join(err, store.CommitEach(ctx, cleaned))
}

// finder returns a function that looks each holder up once. It returns nil for none, and for one that is unknown.
func (s *Server) finder(share *work.Share) func(*work.Holder) *claim {
	found := map[types.UID]*claim{}
	return func(h *work.Holder) *claim {
		if h == nil {
			return nil
		}
		if _, asked := found[h.UID]; !asked {
			found[h.UID] = s.dir.find(share, h)
		}
		return found[h.UID]
	}
}

// patch marks a pod. If the member refuses a Claim's podMetadata, Atoll's own marks go on without it, along with the refusal.
func (s *Server) patch(ctx context.Context, k marking) error {
	err := s.member.PatchPod(ctx, k.pod, k.patch)
	if k.bare == nil || !control.Refused(err) {
		return err
	}
	k.bare.ResourceVersion = k.patch.ResourceVersion
	k.bare.Annotations[work.AnnotationRefusal] = ptr.To(names.Clip(s.member.Name+" refused to "+err.Error(), maxRefusal))
	return s.member.PatchPod(ctx, k.pod, *k.bare)
}

// refusal returns why a pod of a held replica lacks its Claim's podMetadata, or "".
func refusal(v *replica.View) string {
	for _, pod := range v.Pods {
		if pod.Object != nil && pod.Object.Annotations[work.AnnotationRefusal] != "" && !mismarked(v.Record, pod.Object) {
			return names.Clip(pod.Object.Annotations[work.AnnotationRefusal], maxRefusal)
		}
	}
	return ""
}

func mismarked(r *work.Replica, pod *corev1.Pod) bool {
	return replica.Kept(r) && replica.Live(pod) && pod.Annotations[work.AnnotationHolder] != replica.HolderMark(r.Holder)
}

// markings returns the patches that make a replica's pods show its holder, or show none.
func markings(w *replica.World, r *work.Replica, holder *claim) (patches []marking) {
	v := w.View(r)
	for i, pod := range v.Pods {
		if pod.Object == nil || pod.State == replica.Lost || !mismarked(r, pod.Object) || holder != nil && replica.Busy(pod.Object) {
			continue
		}
		template := &corev1.PodTemplateSpec{}
		if v.Layout != nil {
			template = v.Layout.Places[i].Template
		}
		mark := replica.HolderMark(r.Holder)
		k := marking{pod: pod.Object, patch: markFor(pod.Object, template, holder, mark)}
		if holder != nil && replica.MayGetBusy(pod.Object) {
			k.patch.ResourceVersion = pod.Object.ResourceVersion
		}
		if holder != nil && holder.PodMetadata != nil {
			bare := *holder
			bare.PodMetadata = nil
			k.bare = new(markFor(pod.Object, template, &bare, mark))
		}
		patches = append(patches, k)
	}
	return patches
}

// markFor returns the patch that puts back what the template says wherever the last holder wrote, and then adds the
// mark and the metadata of the new holder, if there is one. The Claim is nil for a holder that is a pod.
func markFor(pod *corev1.Pod, template *corev1.PodTemplateSpec, holder *claim, mark string) cluster.Metadata {
	labels, annotations := replica.IdleMetadata(template)
	patch := cluster.Metadata{
		Labels: restore(labels, pod.Annotations[work.AnnotationAddedLabels], atoll.LabelClaim, atoll.LabelClaimUID),
		Annotations: restore(annotations, pod.Annotations[work.AnnotationAddedAnnotations], replica.SafeToEvict, replica.DoNotDisrupt,
			work.AnnotationHolder, work.AnnotationAddedLabels, work.AnnotationAddedAnnotations, work.AnnotationRefusal),
	}
	if mark == "" {
		return patch
	}
	patch.Annotations[work.AnnotationHolder] = &mark
	patch.Annotations[replica.SafeToEvict] = new(cmp.Or(template.Annotations[replica.SafeToEvict], "false"))
	patch.Annotations[replica.DoNotDisrupt] = new(cmp.Or(template.Annotations[replica.DoNotDisrupt], "true"))
	if holder == nil {
		return patch
	}
	if own := holder.PodMetadata; own != nil {
		patch.Annotations[work.AnnotationAddedLabels] = add(patch.Labels, own.Labels)
		patch.Annotations[work.AnnotationAddedAnnotations] = add(patch.Annotations, own.Annotations)
	}
	patch.Labels[atoll.LabelClaim] = ptr.To(holder.Ref.Name)
	patch.Labels[atoll.LabelClaimUID] = ptr.To(string(holder.Ref.UID))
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
