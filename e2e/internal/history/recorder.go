package history

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

const (
	// watchLag is how late an open watch is assumed to be at most.
	watchLag   = 5 * time.Second
	retryAfter = 100 * time.Millisecond
)

// Recorder collects a history.
type Recorder struct {
	mu     sync.Mutex
	events []Event
}

// Record watches the Pools, Claims and pods of one namespace until ctx ends. One of the clusters must be named Hub.
func Record(ctx context.Context, clusters map[string]client.WithWatch, namespace string) (*Recorder, error) {
	r := &Recorder{}
	for name, c := range clusters {
		lists := []client.ObjectList{&atoll.ClaimList{}, &corev1.PodList{}}
		if name == Hub {
			lists[1] = &atoll.PoolList{}
		}
		for _, list := range lists {
			s := &stream{recorder: r, cluster: name, client: c, namespace: namespace, list: list, known: map[types.UID]client.Object{}}
			if err := s.relist(ctx); err != nil {
				return nil, fmt.Errorf("list %T on %s: %w", list, name, err)
			}
			go s.follow(ctx)
		}
	}
	return r, nil
}

// Events returns the history so far.
func (r *Recorder) Events() []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.events)
}

// Harm notes that the caller is about to delete a pod or its node, which makes the loss of its replica a permitted one.
func (r *Recorder) Harm(member string, pod *corev1.Pod) {
	r.add(Event{At: time.Now(), Cluster: member, Harmed: pod.DeepCopy()})
}

func (r *Recorder) add(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// stream follows one kind on one cluster.
type stream struct {
	recorder           *Recorder
	cluster, namespace string
	client             client.WithWatch
	list               client.ObjectList

	version string
	known   map[types.UID]client.Object
	// brokeAt is when the last outage began, and mendedAt when it ended. mendedAt is zero while it lasts.
	brokeAt, mendedAt time.Time
}

// follow resumes from the last resourceVersion whenever the watch ends, and lists only if the server has forgotten it.
func (s *stream) follow(ctx context.Context) {
	for ctx.Err() == nil {
		err := s.watch(ctx)
		if !s.catchingUp() {
			s.brokeAt = time.Now()
		}
		s.mendedAt = time.Time{}
		if (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) && s.relist(ctx) == nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryAfter):
		}
	}
}

func (s *stream) catchingUp() bool {
	return !s.brokeAt.IsZero() && (s.mendedAt.IsZero() || time.Since(s.mendedAt) < watchLag)
}

func (s *stream) watch(ctx context.Context) error {
	w, err := s.client.Watch(ctx, s.list, &client.ListOptions{
		Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: s.version, AllowWatchBookmarks: true},
	})
	if err != nil {
		return err
	}
	defer w.Stop()
	s.mendedAt = time.Now()
	for e := range w.ResultChan() {
		obj, ok := e.Object.(client.Object)
		if !ok {
			return apierrors.FromObject(e.Object)
		}
		if s.version = obj.GetResourceVersion(); e.Type != watch.Bookmark {
			s.emit(obj, e.Type == watch.Deleted, false)
		}
	}
	return nil
}

func (s *stream) relist(ctx context.Context) error {
	list, _ := s.list.DeepCopyObject().(client.ObjectList)
	if err := s.client.List(ctx, list, client.InNamespace(s.namespace)); err != nil {
		return err
	}
	listed := map[types.UID]client.Object{}
	if err := meta.EachListItem(list, func(item runtime.Object) error {
		obj, _ := item.(client.Object)
		listed[obj.GetUID()] = obj
		return nil
	}); err != nil {
		return err
	}
	for uid, obj := range s.known {
		if listed[uid] == nil {
			s.emit(obj, true, true)
		}
	}
	for uid, obj := range listed {
		if old := s.known[uid]; old == nil || old.GetResourceVersion() != obj.GetResourceVersion() {
			s.emit(obj, false, true)
		}
	}
	s.version = list.GetResourceVersion()
	return nil
}

func (s *stream) emit(obj client.Object, gone, relisted bool) {
	e := Event{At: time.Now(), Cluster: s.cluster, Gone: gone, Relisted: relisted}
	if e.NotBefore = e.At.Add(-watchLag); s.catchingUp() {
		e.NotBefore = s.brokeAt.Add(-watchLag)
	}
	if gone {
		delete(s.known, obj.GetUID())
	} else {
		obj.SetManagedFields(nil)
		s.known[obj.GetUID()] = obj
	}
	switch obj := obj.(type) {
	case *atoll.Pool:
		e.Pool = obj
	case *atoll.Claim:
		e.Claim = obj
	case *corev1.Pod:
		e.Pod = obj
	}
	s.recorder.add(e)
}
