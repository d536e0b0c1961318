package source

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

const (
	// pace is the least time between two updates, which bounds the work that a busy fleet causes.
	pace = 250 * time.Millisecond
	// A watch on a hung connection looks like one on a quiet fleet, so the API server is also asked now and then.
	probeInterval = 3 * time.Second
	probeTimeout  = 10 * time.Second
)

// Update is the latest that is known. If Stale is set, it says why that may be out of date.
type Update struct {
	overview.Objects
	Stale error
}

// Follow shows the objects that Read gives, and then shows them again whenever they change, until ctx ends or show fails.
// After the first reading it outlasts an API server that is away.
func (c *Cluster) Follow(ctx context.Context, namespace string, show func(Update) error) error {
	first, err := c.Read(ctx, namespace)
	if err != nil {
		return err
	}
	last := first.Objects
	if err := show(Update{Objects: last}); err != nil {
		return err
	}
	for {
		// Each outage gets new watches, since old ones would sit out a backoff while what they hold looked current.
		stale, err := c.followUntilStale(ctx, namespace, first, func(objects overview.Objects) error {
			last = objects
			return show(Update{Objects: last})
		})
		if err != nil || ctx.Err() != nil {
			return err
		}
		if err := show(Update{Objects: last, Stale: stale}); err != nil {
			return err
		}
		for answered := false; !answered; answered = c.probe(ctx, namespace) == nil {
			if !sleep(ctx, time.Second) {
				return nil
			}
		}
	}
}

func (c *Cluster) followUntilStale(ctx context.Context, namespace string, first Reading, show func(overview.Objects) error) (stale, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watches{cluster: c, fail: cancel, changed: make(chan struct{}, 1)}
	defer w.running.Wait()
	defer cancel(nil)

	claims := start[*atoll.Claim](ctx, w, true, &atoll.Claim{}, &atoll.ClaimList{}, namespace)
	pools := start[*atoll.Pool](ctx, w, first.Hub, &atoll.Pool{}, &atoll.PoolList{}, namespace)
	members := start[*atoll.Member](ctx, w, first.membersAllowed, &atoll.Member{}, &atoll.MemberList{}, "")
	var controller atomic.Pointer[overview.Hub]
	poll := func() {
		if now, err := c.poll(ctx, namespace, first.Hub); err != nil {
			cancel(err)
		} else if before := controller.Swap(now); !ptr.Equal(before, now) {
			w.wake()
		}
	}
	poll()
	w.running.Go(func() {
		for sleep(ctx, probeInterval) {
			poll()
		}
	})
	if !cache.WaitForCacheSync(ctx.Done(), w.synced...) || ctx.Err() != nil {
		return context.Cause(ctx), nil
	}
	for {
		if err := show(overview.Objects{Pools: pools(), Claims: claims(), Members: members(), Controller: controller.Load(), Notes: first.Notes}); err != nil {
			return nil, err
		}
		sleep(ctx, pace)
		select {
		case <-ctx.Done():
			return context.Cause(ctx), nil
		case <-w.changed:
		}
	}
}

// poll checks that the API server answers, and on the hub reads the state of its controller.
func (c *Cluster) poll(ctx context.Context, namespace string, onHub bool) (*overview.Hub, error) {
	if err := c.probe(ctx, namespace); err != nil || !onHub {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	controller, err := c.ReadHub(ctx, c.HubNamespace)
	return &controller, err
}

func (c *Cluster) probe(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return c.List(ctx, &atoll.ClaimList{}, client.InNamespace(namespace), client.Limit(1))
}

// watches is the informers of one stretch without an outage.
type watches struct {
	cluster *Cluster
	fail    func(error)
	changed chan struct{}
	synced  []cache.InformerSynced
	running sync.WaitGroup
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
			DeleteFunc: func(any) { w.wake() },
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

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
