package members

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

// startCluster runs a Cluster on a Connection's sockets until ctx ends. It makes no request until a controller asks for a kind.
func startCluster(ctx context.Context, conn *process.Connection) (cluster.Cluster, error) {
	cfg := rest.CopyConfig(conn.Config)
	cfg.QPS, cfg.Burst = 20, 100 // The limit is for each kind. Events and ordinary controllers must not crowd out repairs.
	var informers cache.Cache
	cl, err := cluster.New(cfg, func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = conn.Scheme(), conn.HTTPClient
		o.NewCache = func(cfg *rest.Config, o cache.Options) (_ cache.Cache, err error) {
			o.Mapper, o.DefaultTransform = conn.RESTMapper(), cache.TransformStripManagedFields()
			informers, err = cache.New(cfg, o)
			return promptCache{informers}, err
		}
	})
	if err != nil {
		return nil, fmt.Errorf("make the member's Cluster: %w", err)
	}
	go cl.Start(ctx) //nolint:errcheck // It fails only if it is called twice.
	informers.WaitForCacheSync(ctx)
	return cl, ctx.Err()
}

// promptCache starts a watch without waiting for the member. A multicluster controller starts its watches under one lock
// for all members, so waiting there for one that hangs would hold up the rest. For the same reason it uses no discovery.
// Each read still waits for its own kind.
type promptCache struct{ cache.Cache }

// GetInformer implements cache.Cache.
func (c promptCache) GetInformer(ctx context.Context, kind client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	return c.Cache.GetInformer(ctx, kind, append([]cache.InformerGetOption{cache.BlockUntilSynced(false)}, options...)...)
}

// WaitForCacheSync implements cache.Cache.
func (promptCache) WaitForCacheSync(context.Context) bool { return true }

// Get implements cache.Cache. It has a deadline, since the informers of a member that was removed never sync.
func (c promptCache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	return c.Cache.Get(ctx, key, object, options...)
}

// List implements cache.Cache, with the same deadline as Get.
func (c promptCache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	return c.Cache.List(ctx, list, options...)
}
