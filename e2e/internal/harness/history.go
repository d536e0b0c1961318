package harness

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Change is one version of an object. Those that existed when the recording began come first, as Added.
type Change[P client.Object] struct {
	Cluster string
	Type    watch.EventType
	Object  P
	// Seen is when the change arrived.
	Seen time.Time
}

// History is every version of some objects. Changes on one cluster are in order; between clusters, in order of arrival.
type History[P client.Object] struct {
	env      *Env
	clusters []*Cluster
	newList  func() client.ObjectList
	options  []client.ListOption

	mu      sync.Mutex
	changes []Change[P]
	initial int
	broken  error
}

// Record follows one kind on some clusters until the test ends, as in Record[*atoll.Claim](e, &atoll.ClaimList{}, e.Hub).
// It sees the scenario's namespace, and resumes a broken watch where it ended.
func Record[P client.Object](e *Env, list client.ObjectList, clusters ...*Cluster) *History[P] {
	e.T.Helper()
	return RecordIn[P](e, e.Namespace, list, clusters...)
}

// RecordIn is Record for another namespace.
func RecordIn[P client.Object](e *Env, namespace string, list client.ObjectList, clusters ...*Cluster) *History[P] {
	e.T.Helper()
	return record[P](e, list, clusters, client.InNamespace(namespace))
}

// RecordPods records the pods with some labels on all members.
func (e *Env) RecordPods(labels map[string]string) *History[*corev1.Pod] {
	e.T.Helper()
	return record[*corev1.Pod](e, &corev1.PodList{}, e.Members, client.InNamespace(e.Namespace), client.MatchingLabels(labels))
}

func record[P client.Object](e *Env, empty client.ObjectList, clusters []*Cluster, options ...client.ListOption) *History[P] {
	e.T.Helper()
	h := &History[P]{env: e, clusters: clusters, options: options}
	h.newList = func() client.ObjectList { return empty.DeepCopyObject().(client.ObjectList) } //nolint:forcetypeassert // A copy has its original's type.
	versions := make([]string, len(clusters))
	for i, c := range clusters {
		list := h.newList()
		e.Must(c.List(e.Ctx, list, options...))
		e.Must(meta.EachListItem(list, func(obj runtime.Object) error { return h.add(c, watch.Added, obj) }))
		versions[i] = list.GetResourceVersion()
	}
	h.initial = len(h.changes)
	ctx, cancel := context.WithCancel(e.Ctx)
	var watching sync.WaitGroup
	for i, c := range clusters {
		watching.Go(func() {
			err := h.follow(ctx, c, versions[i])
			for apierrors.IsResourceExpired(err) && ctx.Err() == nil {
				var version string
				if version, err = h.bridge(c, err); err == nil {
					err = h.follow(ctx, c, version)
				}
			}
			if err != nil {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.broken = fmt.Errorf("the history of %s has a gap: %w", c.Name, err)
			}
		})
	}
	e.T.Cleanup(func() { cancel(); watching.Wait() })
	return h
}

// follow records a cluster's changes until ctx ends, or until the API server has forgotten where the watch was.
func (h *History[P]) follow(ctx context.Context, c *Cluster, version string) error {
	w, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
			return c.Watch(ctx, h.newList(), append([]client.ListOption{&client.ListOptions{Raw: &from}}, h.options...)...)
		},
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if err := h.add(c, event.Type, event.Object); err != nil {
			return err
		}
	}
	return nil
}

// bridge returns the oldest version that an API server can be watched from, if the history is complete up to it.
// A change of a CRD ends its watches, and the server then knows no version from before that change.
func (h *History[P]) bridge(c *Cluster, expired error) (string, error) {
	var asked, oldest uint64
	_, err := fmt.Sscanf(expired.Error(), "too old resource version: %d (%d)", &asked, &oldest)
	at := metav1.ListOptions{ResourceVersion: strconv.FormatUint(oldest, 10), ResourceVersionMatch: metav1.ResourceVersionMatchExact}
	if err == nil {
		err = h.caughtUp(c, at)
	}
	if err != nil {
		// Not wrapped, so that nobody tries to bridge it again.
		return "", fmt.Errorf("%s: %s", expired.Error(), err.Error())
	}
	return at.ResourceVersion, nil
}

func (h *History[P]) add(c *Cluster, kind watch.EventType, obj runtime.Object) error {
	typed, ok := obj.(P)
	if !ok {
		return fmt.Errorf("got a %T for a history of %T", obj, typed)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.changes = append(h.changes, Change[P]{Cluster: c.Name, Type: kind, Object: typed, Seen: time.Now()})
	return nil
}

// Changes returns the history up to now. It waits for watches that lag, so the API servers must be up.
func (h *History[P]) Changes() []Change[P] {
	h.env.T.Helper()
	for _, c := range h.clusters {
		h.env.Eventually("the watch on "+c.Name+" to catch up", func() error { return h.caughtUp(c, metav1.ListOptions{}) })
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.env.Must(h.broken)
	return slices.Clone(h.changes)
}

// Since is Changes without the objects that existed when the recording began.
func (h *History[P]) Since() []Change[P] {
	h.env.T.Helper()
	return h.Changes()[h.initial:]
}

// caughtUp checks that every object that exists has been seen as it is, and that every other has been seen to go.
func (h *History[P]) caughtUp(c *Cluster, at metav1.ListOptions) error {
	list := h.newList()
	if err := c.List(h.env.Ctx, list, append([]client.ListOption{&client.ListOptions{Raw: &at}}, h.options...)...); err != nil {
		return err
	}
	want := map[types.UID]string{}
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		obj, err := meta.Accessor(item)
		if err == nil {
			want[obj.GetUID()] = obj.GetResourceVersion()
		}
		return err
	}); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.broken != nil {
		return nil
	}
	got := map[types.UID]string{}
	for _, change := range h.changes {
		if change.Type == watch.Deleted {
			delete(got, change.Object.GetUID())
		} else if change.Cluster == c.Name {
			got[change.Object.GetUID()] = change.Object.GetResourceVersion()
		}
	}
	return Equal(got, want)
}

// Replay calls visit with the objects that existed when the recording began, and again after each change.
func (h *History[P]) Replay(visit func(existing []Change[P])) {
	h.env.T.Helper()
	var existing []Change[P]
	changes := h.Changes()
	for i, change := range changes {
		existing = slices.DeleteFunc(existing, func(c Change[P]) bool { return c.Object.GetUID() == change.Object.GetUID() })
		if change.Type != watch.Deleted {
			existing = append(existing, change)
		}
		if i+1 >= h.initial {
			visit(existing)
		}
	}
}
