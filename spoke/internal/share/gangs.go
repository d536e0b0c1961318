package share

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

var errNoVolcano = errors.New("Volcano is not installed on this member, which has no kind PodGroup") //nolint:staticcheck // It is a name.

// applyPodGroup gives a replica that is a gang for Volcano its PodGroup, as large as the replica now is.
func (k *Keeper) applyPodGroup(ctx context.Context, w *replica.World, c creation) error {
	layout, service := w.Layouts[c.revision], k.member.Services.Get(control.Key{Namespace: w.Share.Namespace, Name: w.Namer.Replica(c.Serial)})
	if layout == nil || service == nil || layout.Revision.Gang.GetScheduler() != atoll.GangVolcano {
		return nil
	}
	group := replica.BuildPodGroup(service, layout)
	body, err := json.Marshal(group)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	err = k.member.Client.Patch(ctx, group.DeepCopy(), client.RawPatch(types.ApplyPatchType, body), client.FieldOwner("atoll-agent"), client.ForceOwnership)
	if apierrors.IsNotFound(err) {
		return errNoVolcano
	}
	return control.Wrap(err, "apply PodGroup %s", group.Name)
}

// unqueue takes Kueue's finalizer off a deleted pod whose replica is no more. Kueue would keep the pod, and the gang's quota,
// until a replacement came.
func (k *Keeper) unqueue(ctx context.Context, pod *corev1.Pod) error {
	if pod = k.member.Latest(pod); pod == nil || replica.Live(pod) || !slices.Contains(pod.Finalizers, replica.KueueManaged) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(pod.Finalizers), func(name string) bool { return name == replica.KueueManaged })
	return k.member.PatchPod(ctx, pod, cluster.Metadata{ResourceVersion: pod.ResourceVersion, Finalizers: others})
}
