package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// patience bounds every wait.
const patience = 10 * time.Minute

// Object is a pointer to a type that embeds metav1.ObjectMeta.
type Object[T any] interface {
	*T
	metav1.Object
}

// View is a Collection as a watch shows it.
type View[T any] struct {
	mu      sync.Mutex
	objects map[string]*T
	changed chan struct{}
}

// Watch lists a Collection, and then follows it until ctx ends. It resumes a watch that the API server drops.
// If seen is not nil, it is called with each new state of an object.
func Watch[T any, P Object[T]](ctx context.Context, c Collection[T], seen func(*T)) (*View[T], error) {
	w := watcher[T, P]{Collection: c, View: &View[T]{changed: make(chan struct{})}, seen: seen}
	if err := w.list(ctx); err != nil {
		return nil, err
	}
	go func() {
		for ctx.Err() == nil {
			if w.follow(ctx) != nil && w.list(ctx) != nil {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}()
	return w.View, nil
}

type watcher[T any, P Object[T]] struct {
	Collection[T]
	*View[T]
	seen    func(*T)
	version string
}

func (w *watcher[T, P]) list(ctx context.Context) error {
	var all list[T]
	if err := w.call(ctx, http.MethodGet, w.path, nil, &all); err != nil {
		return err
	}
	objects := make(map[string]*T, len(all.Items))
	for i := range all.Items {
		objects[string(P(&all.Items[i]).GetUID())] = &all.Items[i]
		if w.seen != nil {
			w.seen(&all.Items[i])
		}
	}
	w.version = all.Metadata.ResourceVersion
	w.change(func() { w.objects = objects })
	return nil
}

// follow runs one watch to its end. It returns an error if the next must start from a list.
func (w *watcher[T, P]) follow(ctx context.Context) error {
	body, err := w.open(ctx, http.MethodGet, w.path+"?watch=true&resourceVersion="+w.version, nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	for decoder := json.NewDecoder(body); decoder.More(); {
		var event struct {
			Type   watch.EventType
			Object *T
		}
		if err := decoder.Decode(&event); err != nil || event.Type == watch.Error {
			return fmt.Errorf("the watch of %s has ended", w.path)
		}
		uid := string(P(event.Object).GetUID())
		w.version = P(event.Object).GetResourceVersion()
		if event.Type == watch.Deleted {
			w.change(func() { delete(w.objects, uid) })
			continue
		}
		w.change(func() { w.objects[uid] = event.Object })
		if w.seen != nil {
			w.seen(event.Object)
		}
	}
	return nil
}

func (v *View[T]) change(apply func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	apply()
	close(v.changed)
	v.changed = make(chan struct{})
}

// Count returns the number of objects of which something holds.
func (v *View[T]) Count(holds func(*T) bool) (n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, obj := range v.objects {
		if holds(obj) {
			n++
		}
	}
	return n
}

// Await returns once something holds of exactly n objects.
func (v *View[T]) Await(ctx context.Context, what string, n int, holds func(*T) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		v.mu.Lock()
		changed := v.changed
		v.mu.Unlock()
		count := v.Count(holds)
		if count == n {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("waiting for %d %s, and there are %d: %w", n, what, count, ctx.Err())
		}
	}
}

// Poll returns once done says so. It is for waits that are not timed to the millisecond.
func Poll(ctx context.Context, what string, every time.Duration, done func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
}
