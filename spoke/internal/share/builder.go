package share

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/obstacle"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// This file makes the calls on pods and Services that the keeper has decided on. Creating, deleting and labelling
// are separate loops, so that one that is slow or refused delays no other, and none delays a bind.

const (
	// callLimit bounds the calls that one loop has in flight for one share.
	callLimit = 8
	// maxBatch bounds the calls between two looks at how the last ones went, and at how many to make at once.
	maxBatch = 64
	// diagnoseEvery is how often the Events of a pod that does not start are read.
	diagnoseEvery = 15 * time.Second
)

// Builder creates a Share's Services and pods.
type Builder struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (b Builder) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := b.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	chores := space.Chores.Get()
	err := errors.Join(
		slowStart(b.Env, space, chores.Services, func(serial int64) error { return b.createService(ctx, share, serial) }),
		slowStart(b.Env, space, chores.Build, func(order cluster.Order) error { return b.createPod(ctx, share, space, order) }),
	)
	if h := refusal(err); err == nil || h.Reason != "" {
		b.note(&space.Refusal, h, key)
	}
	b.Warn(share, "CreateFailed", err)

	if chores.Suspect == nil {
		b.note(&space.Unmountable, obstacle.Hindrance{}, key)
		return time.Time{}, err
	}
	if len(chores.Build) == 0 || err != nil {
		hindrance, diagnoseErr := b.diagnose(ctx, chores.Suspect)
		b.note(&space.Unmountable, hindrance, key)
		err = errors.Join(err, diagnoseErr)
	}
	return b.Env.Clock.Now().Add(diagnoseEvery), err
}

// note stores a hindrance and tells the keeper, unless it is of the kind that is already stored.
func (b Builder) note(cell *cluster.Cell[obstacle.Hindrance], h obstacle.Hindrance, key control.Key) {
	if cell.Get().Reason != h.Reason {
		cell.Swap(h)
		b.Nudge(key)
	}
}

// slowStart works in batches that double, and stops after one with an error, so that a refusal costs few calls.
func slowStart[T any](env control.Env, space *cluster.Workspace, items []T, do func(T) error) error {
	for size := 1; len(items) > 0; size = min(2*size, maxBatch) {
		batch := items[:min(size, len(items))]
		if err := control.Each(env, space.Width(env.Clock.Now(), len(items), callLimit), batch, do); err != nil {
			return err
		}
		items = items[len(batch):]
	}
	return nil
}

func (b Builder) createService(ctx context.Context, share *work.Share, serial int64) error {
	service := replica.BuildService(share, serial)
	if b.Services.Get(control.KeyOf(service)) != nil {
		return nil
	}
	return client.IgnoreAlreadyExists(b.Services.Create(ctx, service))
}

func (b Builder) createPod(ctx context.Context, share *work.Share, space *cluster.Workspace, order cluster.Order) error {
	layout := b.World(share, space).Layouts[order.Revision]
	if layout == nil || outdated(space, order) {
		return nil
	}
	if b.Pods.Get(control.Key{Namespace: share.Namespace, Name: space.Namer.Pod(layout, order.Ref)}) != nil {
		return nil
	}
	if layout.Revision.Grouped && b.Services.Get(control.Key{Namespace: share.Namespace, Name: space.Namer.Replica(order.Serial)}) == nil {
		return nil // Its pods could not find each other. The Service's arrival brings the order back.
	}
	return client.IgnoreAlreadyExists(b.Pods.Create(ctx, replica.BuildPod(share, layout, order.Ref)))
}

// outdated reports whether the Ledger has moved past an order since the keeper gave it.
func outdated(space *cluster.Workspace, order cluster.Order) bool {
	book := space.Ledger.Book()
	if book == nil {
		return false
	}
	r := book.Find(order.Serial)
	if r == nil {
		return order.Serial < book.Next
	}
	if book.Removed(order.Serial) || r.Revision != order.Revision {
		return true
	}
	place := r.Pods[order.Place]
	return place.Attempt > order.Attempt || place.Attempt == order.Attempt && place.UID != ""
}

// refusal names what a failed create ran into. A server that is slow or away has refused nothing, but an admission
// webhook that fails, which is an internal error, has.
func refusal(err error) obstacle.Hindrance {
	if !apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err) && !apierrors.IsInternalError(err) {
		return obstacle.Hindrance{}
	}
	h := obstacle.Hindrance{Reason: atoll.ReasonPodRefused, Message: err.Error()}
	switch {
	case !apierrors.IsForbidden(err):
	case strings.Contains(h.Message, "exceeded quota"):
		h.Reason = atoll.ReasonQuotaExceeded
	case strings.Contains(h.Message, "not found"), strings.Contains(h.Message, "no PriorityClass"):
		h.Reason = atoll.ReasonMissingDependency
	}
	return h
}

// diagnose reads a pod's Events, the only place where the kubelet says that a volume's ConfigMap or Secret is missing.
func (b Builder) diagnose(ctx context.Context, pod *corev1.Pod) (obstacle.Hindrance, error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	var events corev1.EventList
	fields := client.MatchingFields{"involvedObject.uid": string(pod.UID), "reason": "FailedMount"}
	if err := b.Client.List(ctx, &events, client.InNamespace(pod.Namespace), fields); err != nil {
		return obstacle.Hindrance{}, err
	}
	i := slices.IndexFunc(events.Items, func(e corev1.Event) bool { return strings.HasSuffix(e.Message, "not found") })
	if i < 0 {
		return obstacle.Hindrance{}, nil
	}
	return obstacle.Hindrance{Reason: atoll.ReasonMissingDependency, Message: events.Items[i].Message}, nil
}
