package replica

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// LayoutOf returns the layout of a replica, or nil if its revision is no longer stored.
func (w *World) LayoutOf(r *work.Replica) *revision.Layout {
	if layout := w.Layouts[r.Revision]; layout != nil && len(layout.Places) == len(r.Pods) {
		return layout
	}
	return nil
}

// madeFor reports whether a pod may be of a replica's revision. A resize relabels a group's pods one by one, so their labels
// may differ from each other and from the record, and a record that was rebuilt from them does not say that it was resized.
func (w *World) madeFor(r *work.Replica, pod *corev1.Pod) bool {
	hash, layout := pod.Labels[atoll.LabelRevision], w.Layouts[r.Revision]
	return hash == r.Revision || r.Fresh > 0 || layout != nil && layout.Resizes(w.Layouts[hash])
}

// RevisionOf returns the revision of a replica that has no record. If its pods show that a resize has begun, that is the new one.
func (w *World) RevisionOf(pods []*corev1.Pod) string {
	first, current := pods[0].Labels[atoll.LabelRevision], w.Current()
	relabelled := func(pod *corev1.Pod) bool { return pod.Labels[atoll.LabelRevision] == current.Revision.Hash }
	if current != nil && current.Resizes(w.Layouts[first]) && slices.ContainsFunc(pods, relabelled) {
		return current.Revision.Hash
	}
	return first
}

// PlaceOf returns a pod's place in a replica, if that has one for it. The layout is the replica's, or nil. A pod of a group
// is found by its name, since the place in its Ref is that of before any resize.
func (n Namer) PlaceOf(layout *revision.Layout, r *work.Replica, pod *corev1.Pod) (int, bool) {
	if layout != nil && layout.Revision.Grouped {
		rest := strings.TrimPrefix(pod.Name, n.Replica(r.Serial)+"-")
		return layout.Find(rest[:max(0, strings.LastIndexByte(rest, '-'))])
	}
	if place := slices.IndexFunc(r.Pods, func(p work.Pod) bool { return p.UID != "" && p.UID == pod.UID }); place >= 0 {
		return place, true
	}
	ref, ok := RefOf(pod)
	return ref.Place, ok && ref.Place < len(r.Pods)
}

// Resize returns the record of a group under a layout that Resizes its own. Its other pods stay as they are.
//
// An added pod has an attempt that no removed one had, so it is never taken for one that is about to be deleted.
func (w *World) Resize(v *View, to *revision.Layout) *work.Replica {
	r := v.Record.DeepCopy()
	r.Revision, r.Pods, r.Fresh = to.Revision.Hash, make([]work.Pod, len(to.Places)), max(1, r.Fresh)
	for i, place := range to.Places {
		if r.Pods[i] = (work.Pod{Attempt: r.Fresh, Joining: r.Proven}); place.Instance < v.Layout.Roles[place.Role].Instances {
			was, _ := v.Layout.Find(place.Hostname)
			r.Pods[i] = v.Record.Pods[was]
		}
	}
	for i, place := range v.Layout.Places {
		if _, stays := to.Find(place.Hostname); stays {
			continue
		}
		// A replacement may be on its way for a repair that never reached the Ledger.
		if r.Fresh = max(r.Fresh, v.Record.Pods[i].Attempt+2); r.Holder != nil {
			r.Retired = append(r.Retired, w.PodName(v, i))
		}
	}
	r.Retired = r.Retired[max(0, len(r.Retired)-atoll.MaxReplicaPods):]
	return r
}

// Growing reports whether an added instance has not been Ready yet.
func Growing(r *work.Replica) bool {
	return slices.ContainsFunc(r.Pods, func(p work.Pod) bool { return p.Joining })
}
