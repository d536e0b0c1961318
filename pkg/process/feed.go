package process

import (
	"context"
	"errors"
	"slices"
	"sync"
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

// pageSize is how many objects a page of a list has.
const pageSize = 500

// Feed keeps tables current until ctx ends, and returns when their watches have stopped. Where the server can, it streams
// a table's objects at the start of its watch, which takes one request.
func (c *Connection) Feed(ctx context.Context, feeds []control.Feed) { c.feed(ctx, feeds, false) }

// FeedInPages is Feed for large tables of custom resources, which it always lists in pages. A stream of JSON is parsed several
// times over, and holds seats of its priority level in the API server until it ends, so that renewals of Leases queue behind it.
func (c *Connection) FeedInPages(ctx context.Context, feeds []control.Feed) { c.feed(ctx, feeds, true) }

func (c *Connection) feed(ctx context.Context, feeds []control.Feed, paged bool) {
	var running sync.WaitGroup
	for _, feed := range feeds {
		feed.Connect(c)
		running.Go(func() { (&source{client: c, feed: feed, paged: paged}).run(ctx) })
	}
	running.Wait()
}

// Synced reports whether every table has had a full list.
func Synced(feeds []control.Feed) bool {
	return !slices.ContainsFunc(feeds, func(feed control.Feed) bool { return !feed.Synced() })
}

// WaitForSync returns once every table has had a full list, or ctx has ended.
func WaitForSync(ctx context.Context, feeds []control.Feed) error {
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return Synced(feeds), nil
	})
}

var errRewound = errors.New("the server has gone back to an earlier resourceVersion, as after a restore, so everything is read again")

// source lists and watches for one table.
type source struct {
	client client.WithWatch
	feed   control.Feed
	paged  bool
	// rewound is set when the server was found to be behind the watch.
	rewound atomic.Bool
}

func (s *source) run(ctx context.Context) {
	example, _, _ := s.feed.Watches()
	lister := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, s)
	reflector := cache.NewReflectorWithOptions(lister, example, s.feed, cache.ReflectorOptions{
		Name:   "watch",
		Logger: new(log.FromContext(ctx)),
		// client-go's own backoff reaches a minute. For that long an agent would renew its Lease and not see its orders.
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 10, Cap: time.Second},
	})
	reflector.WatchListPageSize = pageSize
	reflector.RunWithContext(ctx)
}

// IsWatchListSemanticsUnSupported tells the Reflector not to ask for a stream.
func (s *source) IsWatchListSemanticsUnSupported() bool { return s.paged }

func (s *source) request(raw metav1.ListOptions) (client.ObjectList, *client.ListOptions) {
	_, list, options := s.feed.Watches()
	return list, (&client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}).ApplyOptions(options)
}

// list reads one page, and trims its objects at once, since the Reflector keeps every page until it has the last.
func (s *source) list(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
	list, options := s.request(raw)
	if err := s.client.List(ctx, list, options); err != nil {
		return nil, err
	}
	return list, s.feed.Trim(list)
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
