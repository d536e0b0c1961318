package replica

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// A suspected node is much like a cordoned one, except that the scheduler does not know. The agent may not change a Node, so
// each pod that it creates during the suspicion is given an affinity that keeps it away.

// Death is the end of a node that Kubernetes has given up as silent.
type Death struct {
	// LastHeartbeat is when the agent last saw the node's Lease change. It holds only for the outage that began at NotReadySince.
	LastHeartbeat, NotReadySince time.Time
}

// neverServed reports whether a replica was bound to a Claim after the last heartbeat of a node that is now NotReady.
func (w *World) neverServed(record *work.Replica, node string) bool {
	death, died := w.Deaths[node]
	return died && record.Holder != nil && !record.Busy() && death.NotReadySince.Equal(w.Nodes[node].NotReadySince) &&
		record.Holder.At.Time().After(death.LastHeartbeat)
}

// Avoid keeps a new pod off some nodes. For a held replica that is only a preference: the nodes may be well, and its Claim must
// not go without a pod for a suspicion. A pod of a Kueue group is left as it is, since Kueue tells the roles of a group apart by
// their affinities among other things, and stops a group whose roles have changed.
func Avoid(pod *corev1.Pod, nodes sets.Set[string], held bool) {
	if nodes.Len() == 0 || pod.Spec.NodeName != "" || pod.Labels[kueueGroup] != "" {
		return
	}
	names := sets.List(nodes)
	var elsewhere []corev1.NodeSelectorRequirement
	for _, name := range names {
		// A requirement on a field takes only one value.
		elsewhere = append(elsewhere, corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{name}})
	}
	if pod.Spec.Affinity == nil {
		pod.Spec.Affinity = &corev1.Affinity{}
	}
	if pod.Spec.Affinity.NodeAffinity == nil {
		pod.Spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	affinity := pod.Spec.Affinity.NodeAffinity
	if held {
		const strongest = 100
		affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
			corev1.PreferredSchedulingTerm{Weight: strongest, Preference: corev1.NodeSelectorTerm{MatchFields: elsewhere}})
		return
	}
	pod.Annotations[work.AnnotationAvoids] = strings.Join(names, ",")
	required := affinity.RequiredDuringSchedulingIgnoredDuringExecution
	if required == nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: elsewhere}}}
		return
	}
	for i := range required.NodeSelectorTerms {
		// A term that is empty matches no node, and must not come to match most.
		if term := &required.NodeSelectorTerms[i]; len(term.MatchExpressions)+len(term.MatchFields) > 0 {
			term.MatchFields = append(term.MatchFields, elsewhere...)
		}
	}
}

// Avoided returns the nodes that a pod was forbidden when it was created.
func Avoided(pod *corev1.Pod) []string {
	if names := pod.Annotations[work.AnnotationAvoids]; names != "" {
		return strings.Split(names, ",")
	}
	return nil
}

// CanLeaveSuspects reports whether a replacement would stay off the replica's suspected nodes. It would not if Avoid leaves its
// pods as they are, or if a pod has landed on a node that it was forbidden.
func (v *View) CanLeaveSuspects() bool {
	for i, pod := range v.Pods {
		unsteered := v.Layout != nil && (v.Layout.Places[i].Template.Spec.NodeName != "" || v.Layout.Revision.Gang.GetScheduler() == atoll.GangKueue)
		if pod.Suspected && (unsteered || slices.Contains(Avoided(pod.Object), pod.Object.Spec.NodeName)) {
			return false
		}
	}
	return true
}

// NeedlesslyBarred reports whether a pod still waits for a node, and is forbidden one that has turned out to be well.
func (w *World) NeedlesslyBarred(pod Pod) bool {
	return pod.State == Starting && pod.Object != nil && !pod.Scheduled() &&
		slices.ContainsFunc(Avoided(pod.Object), func(node string) bool { return w.Nodes[node].Ready && !w.Suspects.Has(node) })
}
