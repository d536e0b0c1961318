package process

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
