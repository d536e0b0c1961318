package share

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const (
	// callLimit bounds the calls that one loop has in flight for one share.
	callLimit = 8
	// maxBatch bounds the calls between two looks at how the last ones went.
	maxBatch = 64
	// A replica whose pod was refused is tried again after firstRefusalDelay, doubling up to maxRefusalDelay.
	firstRefusalDelay = 100 * time.Millisecond
	maxRefusalDelay   = 10 * time.Second
	// diagnoseEvery is how often the Events of a pod that does not start are read.
	diagnoseEvery = 15 * time.Second
)

// hindrances is what the builder has learned about why pods do not start.
type hindrances struct {
	// refused is by the replica's serial.
	refused map[int64]refusal
	// diagnosed is why a scheduled pod has no sandbox yet.
	diagnosed replica.Snag
}

// refusal is why a replica's pod or Service is not created. Its count is 0 if only others like it have been tried.
type refusal struct {
	hindrance
	count   int
	retryAt time.Time
}

// build creates a share's Services and pods.
func (k *Keeper) build(ctx context.Context, share *work.Share, store *ledger.Store) (wakeAt time.Time, err error) {
	m, state, w := k.member, k.states.Of(share), k.member.World(share)
	c, old := &state.outcome.Load().chores, state.hindrances.Load()
	b := builder{env: m.Env, before: old.refused, refused: map[int64]refusal{}}
	state.building.Store(len(c.build) > 0)
	err = errors.Join(
		b.create(c.services, func(c creation) error { return k.createService(ctx, share, c) }),
		b.create(c.build, func(c creation) error { return k.createPod(ctx, w, store.Book(), c) }),
	)
	if state.building.Swap(false) {
		k.Built(share)
	}
	m.Warn(share, "CreateFailed", err)

	next := &hindrances{refused: b.refused}
	if c.suspect != nil {
		next.diagnosed, wakeAt = old.diagnosed, m.Env.Clock.Now().Add(diagnoseEvery)
		if len(c.build) == 0 || err != nil || len(b.refused) > 0 {
			found, diagnoseErr := k.diagnose(ctx, c.suspect)
			if err = errors.Join(err, diagnoseErr); found.Reason != old.diagnosed.Reason || found.Wait != old.diagnosed.Wait {
				next.diagnosed = found
			}
		}
	}
	state.hindrances.Store(next)
	if next.diagnosed != old.diagnosed || !maps.EqualFunc(next.refused, old.refused, func(a, b refusal) bool { return a.hindrance == b.hindrance }) {
		k.nudge(share)
	}
	return control.Earliest(wakeAt, b.wakeAt), err
}

// Building reports whether pods of a share may be on their way to the API server. While it is not and the share's order is of
// no replicas, no idle one is created.
func (k *Keeper) Building(share *work.Share) bool { return k.states.Of(share).building.Load() }

// update keeps a hindrance's message while its reason stays. Messages name pods, so following them would never end.
func (h hindrance) update(found hindrance) hindrance {
	if found.Reason == h.Reason {
		return h
	}
	return found
}

// builder makes the creates of one pass. A replica that is refused backs off alone, so that the others are still tried.
type builder struct {
	env control.Env
	// before holds the refusals from the last pass, and refused those that still stand.
	before, refused map[int64]refusal
	wakeAt          time.Time
}

// create makes the creations that are due. Each revision has its own turn, since a refusal is mostly one of a template,
// and within it the replicas that were refused least go first.
func (b *builder) create(all []creation, do func(creation) error) (err error) {
	due := map[string][]creation{}
	for _, c := range all {
		if r := cmp.Or(b.refused[c.Serial], b.before[c.Serial]); b.env.Clock.Now().Before(r.retryAt) {
			b.note(c, r)
		} else {
			due[c.revision] = append(due[c.revision], c)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(due)) {
		slices.SortStableFunc(due[hash], func(x, y creation) int { return b.before[x.Serial].count - b.before[y.Serial].count })
		err = errors.Join(err, b.slowStart(due[hash], do))
	}
	return err
}

// slowStart works in batches that double, and stops after one with an error, so that a refusal costs few calls.
func (b *builder) slowStart(rest []creation, do func(creation) error) (failure error) {
	var found hindrance
	for size := 1; len(rest) > 0 && failure == nil; size = min(2*size, maxBatch) {
		batch := rest[:min(size, len(rest))]
		errs := make([]error, len(batch))
		b.env.Parallel(len(batch), callLimit, func(i int) { errs[i] = do(batch[i]) })
		for i, err := range errs {
			r, h := b.before[batch[i].Serial], refusedFor(err)
			if h.Reason != "" {
				delay := min(maxRefusalDelay, firstRefusalDelay<<min(r.count, 10))
				r, found = refusal{r.update(h), r.count + 1, b.env.Clock.Now().Add(delay)}, h
			}
			if err != nil {
				b.note(batch[i], r)
			}
		}
		rest, failure = rest[len(batch):], cmp.Or(errs...)
	}
	for _, c := range rest {
		b.note(c, cmp.Or(b.before[c.Serial], refusal{hindrance: found}))
	}
	return failure
}

// note keeps a replica's refusal, if it has one, unless this pass has already kept a later one.
func (b *builder) note(c creation, r refusal) {
	if r.Reason != "" && r.count >= b.refused[c.Serial].count {
		b.refused[c.Serial] = r
	}
	if b.env.Clock.Now().Before(r.retryAt) {
		b.wakeAt = control.Earliest(b.wakeAt, r.retryAt)
	}
}

func (k *Keeper) createService(ctx context.Context, share *work.Share, c creation) error {
	service := replica.BuildService(share, c.Serial)
	if k.member.Services.Get(control.KeyOf(service)) != nil {
		return nil
	}
	return control.Wrap(client.IgnoreAlreadyExists(k.member.Services.Create(ctx, service)), "create Service %s", service.Name)
}

func (k *Keeper) createPod(ctx context.Context, w *replica.World, book *ledger.Book, c creation) error {
	layout := w.Layouts[c.revision]
	if layout == nil || book != nil && outdated(book, c) {
		return nil
	}
	if latest := k.member.Share(control.KeyOf(w.Share)); latest != nil && latest.Spec.Replicas == 0 && !c.held {
		return nil // What it depends on may be going already.
	}
	key := control.Key{Namespace: w.Share.Namespace, Name: w.Namer.Pod(layout, c.Ref)}
	if k.member.Pods.Get(key) != nil {
		return nil
	}
	if replica.NeedsService(&layout.Revision) && k.member.Services.Get(control.Key{Namespace: key.Namespace, Name: w.Namer.Replica(c.Serial)}) == nil {
		return nil // The group's pods could not find each other. The keeper asks again when the Service has come.
	}
	if layout.Revision.HasVolumes() && (book == nil || book.Find(c.Serial) == nil || !k.member.Delivery) {
		return nil // Only the Ledger could say when its volumes are to go. The keeper asks again once it is recorded.
	}
	if err := k.applyPodGroup(ctx, w, c); err != nil {
		return err
	}
	for _, volume := range replica.BuildVolumes(w.Share, layout, c.Ref) {
		if err := k.createVolume(ctx, volume); err != nil {
			return err
		}
	}
	pod := replica.BuildPod(w.Share, layout, c.Ref)
	replica.Avoid(pod, w.Suspects, c.held)
	return control.Wrap(client.IgnoreAlreadyExists(k.member.Pods.Create(ctx, pod)), "create pod %s", key.Name)
}

func (k *Keeper) createVolume(ctx context.Context, volume *corev1.PersistentVolumeClaim) error {
	if k.member.Volumes.Get(control.KeyOf(volume)) != nil {
		return nil
	}
	return control.Wrap(client.IgnoreAlreadyExists(k.member.Volumes.Create(ctx, volume)), "create PersistentVolumeClaim %s", volume.Name)
}

// outdated reports whether the Ledger has moved past a pod since the keeper asked for it.
func outdated(book *ledger.Book, c creation) bool {
	r := book.Find(c.Serial)
	if r == nil {
		return c.Serial < book.Next
	}
	if book.Removed(c.Serial) || r.Revision != c.revision {
		return true
	}
	place := r.Pods[c.Place]
	return place.Attempt > c.Attempt || place.Attempt == c.Attempt && place.UID != ""
}

// refusedFor names what a failed create ran into. A server that is slow, away or failing has refused nothing. But an
// admission webhook that fails has, though that too is an internal error.
func refusedFor(err error) hindrance {
	if errors.Is(err, errNoVolcano) {
		return hindrance{atoll.ReasonNotScheduled, err.Error()}
	}
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return hindrance{}
	}
	message, forbidden := status.Error(), apierrors.IsForbidden(err)
	switch says := func(text string) bool { return strings.Contains(message, text) }; {
	case forbidden && says("exceeded quota"):
		return hindrance{atoll.ReasonQuotaExceeded, message}
	case forbidden && (says("not found") || says("no PriorityClass")):
		return hindrance{atoll.ReasonMissingDependency, message}
	case control.Refused(err), apierrors.IsInternalError(err) && says("webhook"):
		return hindrance{atoll.ReasonPodRefused, message}
	default:
		return hindrance{}
	}
}

// diagnose reads a pod's Events, the only place where the kubelet says why it has no sandbox.
func (k *Keeper) diagnose(ctx context.Context, pod *corev1.Pod) (replica.Snag, error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	var events corev1.EventList
	err := k.member.Client.List(ctx, &events, client.InNamespace(pod.Namespace), client.MatchingFields{"involvedObject.uid": string(pod.UID)})
	return replica.Diagnose(events.Items), control.Wrap(err, "read the Events of pod %s", pod.Name)
}
