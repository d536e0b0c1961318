package cluster

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Replaced reports whether a change creates an object, deletes it, or puts another under its name.
func Replaced[T control.Object](old, cur T) bool {
	var none T
	return old == none || cur == none || old.GetUID() != cur.GetUID()
}

// SpecChanged reports whether a change replaces an object or its spec.
func SpecChanged[T control.Object](old, cur T) bool {
	return Replaced(old, cur) || old.GetGeneration() != cur.GetGeneration()
}

// PodStateChanged reports whether a change may alter what has become of a pod. A deletionTimestamp alone does: on a dead
// node the pod never goes, and no other event comes.
func PodStateChanged(old, cur *corev1.Pod) bool {
	return Replaced(old, cur) || replica.Live(old) != replica.Live(cur) || !equality.Semantic.DeepEqual(&old.Status, &cur.Status)
}

// OnPod registers a handler for changes to the pods of shares. It is given the Share, and the pod as it last was in it.
func (m *Member) OnPod(handler func(share *work.Share, pod, old, cur *corev1.Pod)) {
	m.Pods.OnChange(func(old, cur *corev1.Pod) {
		pod := cmp.Or(cur, old)
		if old != nil && len(pod.OwnerReferences) == 0 {
			pod = old
		}
		if share := m.Owner(pod); share != nil {
			handler(share, pod, old, cur)
		}
	})
}

// Owner returns the Share that a part of a replica names as its owner, or nil.
func (m *Member) Owner(obj client.Object) *work.Share {
	name, _ := replica.Owner(obj)
	return m.Share(control.Key{Namespace: obj.GetNamespace(), Name: name})
}

// OnNodeHealth registers a handler that is called for each Share when a node comes, goes, or changes its readiness or
// which pods it takes.
func (m *Member) OnNodeHealth(handler func(share *work.Share, node string)) {
	m.Nodes.OnChange(func(old, cur *corev1.Node) {
		if Replaced(old, cur) || !equality.Semantic.DeepEqual(old.Status.Conditions, cur.Status.Conditions) || cordonChanged(old, cur) ||
			!maps.Equal(old.Labels, cur.Labels) || !slices.Equal(Repelling(old.Spec.Taints), Repelling(cur.Spec.Taints)) {
			m.EachShare(func(share *work.Share) { handler(share, cmp.Or(cur, old).Name) })
		}
	})
}

// OnAdmission registers a handler for when a namespace may have become admitted, or stopped being so.
func (m *Member) OnAdmission(handler func(namespace string)) {
	m.Namespaces.OnChange(func(old, cur *corev1.Namespace) {
		if Replaced(old, cur) || old.Labels[atoll.LabelAdmit] != cur.Labels[atoll.LabelAdmit] {
			handler(cmp.Or(cur, old).Name)
		}
	})
}

// EachShare calls do for every Share.
func (m *Member) EachShare(do func(*work.Share)) {
	for _, share := range m.Shares.List() {
		do(share)
	}
}

// Pace returns how long a loop that reads a whole share waits after a routine change, so that many share one pass.
func (m *Member) Pace(share *work.Share) time.Duration {
	const base, perPod = 20 * time.Millisecond, 50 * time.Microsecond
	return base + perPod*time.Duration(m.PodsOfShare.Len(string(share.UID)))
}
