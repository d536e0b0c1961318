package process

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/control"
)

var errRewound = errors.New("the server has gone back to an earlier resourceVersion, as after a restore, so everything is read again")

// source lists and watches for one table.
type source struct {
	client client.WithWatch
	feed   control.Feed
	// rewound is set when the server was found to be behind the watch.
	rewound atomic.Bool
}

func (s *source) run(ctx context.Context) {
	example, _, _ := s.feed.Watches()
	cache.NewReflectorWithOptions(&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, example, s.feed, cache.ReflectorOptions{
		Name:   "watch",
		Logger: new(log.FromContext(ctx)),
		// client-go's own backoff reaches a minute. For that long an agent would renew its Lease and not see its orders.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: time.Second},
	}).RunWithContext(ctx)
}

func (s *source) request(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
	_, list, options := s.feed.Watches()
	return list, (&client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}).ApplyOptions(options)
}

func (s *source) list(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	list, options := s.request(raw)
	return list, s.client.List(ctx, list, options)
}

// watch starts or resumes a watch for the Reflector, which lists again after an error.
func (s *source) watch(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
	resumes := raw.SendInitialEvents == nil
	if s.rewound.Swap(false) && resumes {
		return nil, errRewound
	}
	list, options := s.request(raw)
	w, err := s.client.Watch(ctx, list, options)
	if err == nil && resumes {
		// The check runs beside the watch, since a busy API server drops many watches at once and their events must not wait.
		go s.verify(ctx, w, raw.ResourceVersion)
	}
	return w, err
}

// verify stops a watch unless the server has reached the version that it starts from. A server that was restored from a
// backup accepts such a watch, and then sends no events.
func (s *source) verify(ctx context.Context, w watch.Interface, version string) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	list, options := s.request(metav1.ListOptions{Limit: 1})
	if err := s.client.List(ctx, list, options); err != nil {
		w.Stop()
	} else if control.Newer(version, list.GetResourceVersion()) {
		s.rewound.Store(true)
		w.Stop()
	}
}
