package kube

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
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
	objects map[types.UID]*T
	changed chan struct{}
}

// Watch lists a Collection, and then follows it until ctx ends. It resumes a watch that the API server drops.
// If seen is not nil, it is called with each new state of an object.
func Watch[T any, P Object[T]](ctx context.Context, c Collection[T], seen func(*T)) (*View[T], error) {
	r := &reflected[T, P]{Collection: c, view: &View[T]{changed: make(chan struct{})}, seen: seen}
	// Discarding the log keeps dropped watches out of the report.
	ctx = logr.NewContext(ctx, logr.Discard())
	// The Reflector would retry a first list that fails, where the caller wants its error.
	if _, err := c.Count(ctx); err != nil {
		return nil, err
	}
	synced := r.view.changed
	backoff := &wait.Backoff{Duration: 100 * time.Millisecond}
	lister := &cache.ListWatch{ListWithContextFunc: r.list, WatchFuncWithContext: r.watch}
	go cache.NewReflectorWithOptions(cache.ToListWatcherWithWatchListSemantics(lister, r), nil, r, cache.ReflectorOptions{Name: c.path, Backoff: backoff}).RunWithContext(ctx)
	select {
	case <-synced:
		return r.view, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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

// Await returns once something holds of exactly n objects. Its patience starts again whenever the count is closer than it has been.
func (v *View[T]) Await(ctx context.Context, what string, n int, holds func(*T) bool) error {
	stuck := time.NewTimer(patience)
	defer stuck.Stop()
	for closest := math.MaxInt; ; {
		v.mu.Lock()
		changed := v.changed
		v.mu.Unlock()
		count := v.Count(holds)
		if count == n {
			return nil
		}
		if off := max(count-n, n-count); off < closest {
			closest = off
			stuck.Reset(patience)
		}
		select {
		case <-changed:
		case <-stuck.C:
			return fmt.Errorf("waiting for %d %s, and there have been about %d for %s", n, what, count, patience)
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
