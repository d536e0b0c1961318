package history

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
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

	// version is where the next watch starts. It is empty when a list must come first.
	version string
	known   map[types.UID]client.Object

	mu sync.Mutex
	// brokeAt is when the last outage began, and mendedAt when it ended. mendedAt is zero while it lasts.
	brokeAt, mendedAt time.Time
}

// follow records changes until ctx ends. It lists again only when the watch cannot be resumed.
func (s *stream) follow(ctx context.Context) {
	ctx = logr.NewContext(ctx, logr.Discard()) // Outages are what the tests cause, and the RetryWatcher would log each.
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if s.version == "" && s.relist(ctx) != nil {
			return
		}
		w, err := watchtools.NewRetryWatcherWithContext(ctx, s.version, &cache.ListWatch{WatchFuncWithContext: s.watch})
		if err != nil {
			return
		}
		for e := range w.ResultChan() {
			if obj, ok := e.Object.(client.Object); ok {
				s.version = obj.GetResourceVersion()
				s.emit(obj, e.Type == watch.Deleted, false)
			} else if status, ok := e.Object.(*metav1.Status); ok && status.Code == http.StatusGone {
				s.version = ""
			}
		}
		s.broke()
	}, retryAfter)
}

// watch opens a watch. Each but the first follows a break.
func (s *stream) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.broke()
	w, err := s.client.Watch(ctx, s.list, &client.ListOptions{Namespace: s.namespace, Raw: &options})
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.mendedAt = time.Now()
	} else if s.brokeAt.IsZero() {
		s.brokeAt = time.Now()
	}
	return w, err
}

// broke notes that the watch that was open, if any, has ended.
func (s *stream) broke() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.mendedAt.IsZero() && !s.catchingUp() {
		s.brokeAt = time.Now()
	}
	s.mendedAt = time.Time{}
}

func (s *stream) catchingUp() bool {
	return !s.brokeAt.IsZero() && (s.mendedAt.IsZero() || time.Since(s.mendedAt) < watchLag)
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
	s.mu.Lock()
	defer s.mu.Unlock()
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
