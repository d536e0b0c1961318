package process

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/scheme"
	"github.com/atoll-dev/atoll/pkg/version"
)

// configure returns a copy of cfg that goes through a leaderTransport, and has no client-side rate limit. Each loop bounds
// its own concurrency, and a shared limit would queue binds behind refills.
func configure(cfg *rest.Config, f *fence) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.RateLimiter = -1, nil
	cfg.UserAgent = "atoll/" + version.String()
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return leaderTransport{next, f} })
	return cfg
}

var sharedScheme = sync.OnceValue(scheme.New)

// Connection is an uncached client of one cluster.
type Connection struct {
	client.WithWatch
	// HTTPClient and Config are for further clients of the cluster. Their writes are fenced too.
	HTTPClient *http.Client
	Config     *rest.Config
	dialer     *connrotation.Dialer
}

// Connect prepares a Connection that writes only while the Manager leads, and whose sockets close when ctx ends. It makes
// no request.
func (m Manager) Connect(ctx context.Context, cfg *rest.Config) (*Connection, error) {
	c := &Connection{Config: configure(cfg, m.fence)}
	c.dialer = connrotation.NewDialer((&net.Dialer{Timeout: 5 * time.Second, KeepAlive: 15 * time.Second}).DialContext)
	c.Config.Dial = c.dialer.DialContext
	var err error
	if c.HTTPClient, err = rest.HTTPClientFor(c.Config); err == nil {
		c.WithWatch, err = client.NewWithWatch(c.Config, client.Options{HTTPClient: c.HTTPClient, Scheme: sharedScheme(), Mapper: offlineMapper{meta.MultiRESTMapper{}}})
	}
	if err != nil {
		return nil, fmt.Errorf("make a client of %s: %w", cfg.Host, err)
	}
	context.AfterFunc(ctx, c.Reset)
	return c, nil
}

// Reset closes the open sockets, so that watches and calls that hang on a dead one start over.
func (c *Connection) Reset() { c.dialer.CloseAll() }

// offlineMapper finds a kind's resource by its regular plural, so that no client waits for discovery. Of the kinds that
// have no namespace it knows those that Atoll uses. Informers watch all namespaces, so they can use any kind.
type offlineMapper struct{ meta.RESTMapper }

// RESTMapping implements meta.RESTMapper.
func (offlineMapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	mapping := &meta.RESTMapping{GroupVersionKind: kind.WithVersion(versions[0]), Scope: meta.RESTScopeNamespace}
	mapping.Resource, _ = meta.UnsafeGuessKindToResource(mapping.GroupVersionKind)
	if slices.Contains([]string{"Node", "Namespace", "Member", "AccessPoint", "TokenReview", "SubjectAccessReview"}, kind.Kind) {
		mapping.Scope = meta.RESTScopeRoot
	}
	return mapping, nil
}

// Feed keeps tables current until ctx ends, and returns when their watches have stopped.
func (c *Connection) Feed(ctx context.Context, feeds []control.Feed) {
	var running sync.WaitGroup
	for _, feed := range feeds {
		feed.Connect(c)
		running.Go(func() { (&source{client: c, feed: feed}).run(ctx) })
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
