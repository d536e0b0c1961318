package source

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// watches is the informers of one stretch without an outage.
type watches struct {
	cluster *Cluster
	fail    func(error)
	changed chan struct{}
	synced  []cache.InformerSynced
	running sync.WaitGroup

	mu sync.Mutex
	// failed has the Claims that were deleted after they had failed, until takeFailed is called.
	failed []*atoll.Claim
}

func (w *watches) deleted(object any) {
	if claim, ok := object.(*atoll.Claim); ok && claim.Status.Phase == atoll.ClaimFailed {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.failed = append(w.failed, claim)
	}
	w.wake()
}

func (w *watches) takeFailed() (failed []*atoll.Claim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	failed, w.failed = w.failed, nil
	return failed
}

func (w *watches) wake() {
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

// start runs an informer, if wanted, and returns a function that lists what it holds.
func start[T client.Object](ctx context.Context, w *watches, wanted bool, kind T, empty client.ObjectList, namespace string) func() []T {
	if !wanted {
		return func() []T { return nil }
	}
	newList := func() client.ObjectList {
		list, _ := empty.DeepCopyObject().(client.ObjectList)
		return list
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: kind,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
				list := newList()
				err := w.cluster.List(ctx, list, &client.ListOptions{Namespace: namespace, Raw: &o, Limit: o.Limit, Continue: o.Continue})
				if err != nil {
					w.fail(err)
				}
				return list, err
			},
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				events, err := w.cluster.watcher.Watch(ctx, newList(), &client.ListOptions{Namespace: namespace, Raw: &o})
				// A server that cannot stream a list refuses this kind of watch, and the informer then lists.
				if err != nil && o.SendInitialEvents == nil {
					w.fail(err)
				}
				return events, err
			},
		},
		Transform: func(object any) (any, error) {
			if o, err := meta.Accessor(object); err == nil {
				o.SetManagedFields(nil)
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { w.wake() },
			UpdateFunc: func(_, _ any) { w.wake() },
			DeleteFunc: w.deleted,
		},
	})
	w.synced = append(w.synced, informer.HasSynced)
	w.running.Go(func() { informer.RunWithContext(ctx) })
	return func() (objects []T) {
		for _, item := range store.List() {
			if object, ok := item.(T); ok {
				objects = append(objects, object)
			}
		}
		return objects
	}
}
