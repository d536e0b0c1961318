package cluster

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Metadata is a merge patch of a pod's metadata. A nil value removes its key.
type Metadata struct {
	UID types.UID `json:"uid"`
	// ResourceVersion, if it is set, makes the patch conditional.
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
	Finalizers      []string           `json:"finalizers,omitzero"`
}

// PatchPod patches the pod with this UID, if it still exists.
func (m *Member) PatchPod(ctx context.Context, pod *corev1.Pod, patch Metadata) error {
	patch.UID = pod.UID
	body, err := json.Marshal(map[string]Metadata{"metadata": patch})
	if err == nil {
		target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		err = client.IgnoreNotFound(m.Pods.Patch(ctx, target, client.RawPatch(types.MergePatchType, body)))
	}
	return control.Wrap(err, "label pod %s", pod.Name)
}

// LabelPatch is the part of a Metadata for labels. Nil changes none.
type LabelPatch map[string]*string

// Want adds what it takes for a pod to have a label's value, or for "" to lack the label.
func (p *LabelPatch) Want(pod *corev1.Pod, key, value string) {
	if pod.Labels[key] == value {
		return
	}
	if *p == nil {
		*p = LabelPatch{}
	}
	if (*p)[key] = nil; value != "" {
		(*p)[key] = new(value)
	}
}

// Latest returns a pod as the table now has it, or nil if it is gone.
func (m *Member) Latest(pod *corev1.Pod) *corev1.Pod {
	if latest := m.Pods.Get(control.KeyOf(pod)); !Replaced(pod, latest) {
		return latest
	}
	return nil
}

// DeletePod deletes a pod, unless it has become busy since the caller saw it.
func (m *Member) DeletePod(ctx context.Context, seen *corev1.Pod) (err error) {
	switch pod := m.Latest(seen); {
	case pod == nil || !replica.Live(pod):
	case replica.Busy(seen) || !replica.MayGetBusy(pod):
		err = m.Pods.Remove(ctx, pod)
	case !replica.Busy(pod):
		err = m.Pods.RemoveUnchanged(ctx, pod)
	}
	return control.Wrap(err, "delete pod %s", seen.Name)
}
