// Package members is the agent's multicluster-runtime provider. An agent in its member engages that one cluster. A
// hosted agent engages a member for each labelled Secret in its namespace.
//
// The stock providers wait for a member's caches under a lock and with no deadline, so one that hangs blocks the rest,
// and they drop a working member before they have tried its new credential. Here each member connects in a goroutine
// of its own, against a deadline and with retries, and an engaged connection stays until its successor works.
package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

// syncTimeout bounds one attempt to connect, the first list of a large member's pods included.
const syncTimeout = 2 * time.Minute

// Source says which members an agent serves.
type Source struct {
	// Member names the cluster that the agent runs in. It is empty for a hosted agent.
	Member string
	// Namespace holds a hosted agent's Secrets, whose kubeconfigs may name AllowedPlugins as exec plugins.
	Namespace      string
	AllowedPlugins []string
}

// Member is a member's Cluster, for as long as one connection to it is in use.
type Member struct {
	cluster.Cluster
	Name string
	// Connection is the uncached client that tables use.
	Connection *process.Connection

	ctx   context.Context
	stop  context.CancelFunc
	loops []*control.Loop
}

// Serve builds a member's loops, and returns them once their tables are synced. What it starts runs until ctx ends.
type Serve func(ctx context.Context, m *Member) ([]*control.Loop, error)

// Manager is a multicluster manager, and its provider. It runs the members' loops, and any ordinary controller that is added to it.
type Manager struct {
	mcmanager.Manager
	local  process.Manager
	source Source
	serve  Serve
	// addLoops gives the loops their controllers when the first member connects. Every member has the same loops.
	addLoops sync.Once

	mu      sync.Mutex
	slots   map[string]*slot
	indexes []func(*Member) error
}

// slot is the state of one member's name.
type slot struct {
	// giveUp ends the attempts with the latest configuration. It leaves an engaged Member alone.
	giveUp  context.CancelFunc
	engaged *Member
	// engaging makes the controllers hear of two connections in the order in which they took over.
	engaging sync.Mutex
}

// NewManager returns the Manager of a Source's members, which runs while the local manager leads.
func NewManager(local process.Manager, source Source, serve Serve) (mgr *Manager, err error) {
	mgr = &Manager{local: local, source: source, serve: serve, slots: map[string]*slot{}}
	if mgr.Manager, err = mcmanager.WithMultiCluster(local, mgr); err != nil {
		return nil, fmt.Errorf("make the multicluster manager: %w", err)
	}
	if source.Member == "" {
		return mgr, errors.Join(local.Add(manager.RunnableFunc(mgr.followSecrets)), local.ReadyWhen(func() bool { return true }))
	}
	return mgr, errors.Join(local.Add(manager.RunnableFunc(func(ctx context.Context) error {
		mgr.set(ctx, source.Member, local.GetConfig(), func(error) {})
		return nil
	})), local.ReadyWhen(func() bool { return mgr.member(source.Member) != nil }))
}

// set starts connecting to a member, in place of any earlier attempt, and returns at once. It calls report after each
// attempt, with nil once the member is engaged. The member is served until ctx ends.
func (mgr *Manager) set(ctx context.Context, name string, cfg *rest.Config, report func(error)) {
	logger := log.Log.WithValues("cluster", name)
	ctx = log.IntoContext(ctx, logger)
	wanted, giveUp := context.WithCancel(ctx)
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	s := mgr.slots[name]
	if s == nil {
		s = &slot{}
		mgr.slots[name] = s
	} else {
		s.giveUp()
	}
	s.giveUp = giveUp
	retry := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 10, Cap: 30 * time.Second}.DelayFunc()
	go retry.Until(wanted, true, true, func(context.Context) (bool, error) { //nolint:errcheck // It fails only when it is given up.
		m := &Member{Name: name}
		m.ctx, m.stop = context.WithCancel(ctx)
		err := mgr.attempt(wanted, s, m, cfg)
		switch {
		case wanted.Err() != nil:
			return true, nil
		case err != nil:
			logger.Error(err, "Cannot connect to the member")
		default:
			logger.Info("Serving the member")
		}
		report(err)
		return err == nil, nil
	})
}

// remove stops serving a member. Nothing on it is deleted.
func (mgr *Manager) remove(name string) {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	if s := mgr.slots[name]; s != nil {
		s.giveUp()
		s.replace(nil)
	}
}

func (s *slot) replace(m *Member) {
	if s.engaged != nil {
		s.engaged.stop()
	}
	s.engaged = m
}

// attempt engages a Member, or stops it and says why.
func (mgr *Manager) attempt(ctx context.Context, s *slot, m *Member, cfg *rest.Config) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, syncTimeout, fmt.Errorf("its caches did not sync within %s", syncTimeout))
	defer cancel()
	keep := context.AfterFunc(ctx, m.stop)
	if err := mgr.dial(m, cfg); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.engaging.Lock()
	defer s.engaging.Unlock()
	mgr.mu.Lock()
	for _, index := range mgr.indexes {
		err = errors.Join(err, index(m))
	}
	if err == nil && keep() && ctx.Err() == nil {
		s.replace(m)
	} else {
		err = cmp.Or(context.Cause(ctx), err)
	}
	mgr.mu.Unlock()
	if err == nil {
		err = mgr.Engage(m.ctx, multicluster.ClusterName(m.Name), m)
	}
	if err != nil {
		m.stop()
	}
	return err
}

// dial starts a Member, and returns once it can be engaged.
func (mgr *Manager) dial(m *Member, cfg *rest.Config) (err error) {
	if m.Connection, err = mgr.local.Connect(m.ctx, cfg); err != nil {
		return err
	}
	if m.Cluster, err = startCluster(m.ctx, m.Connection); err != nil {
		return err
	}
	if m.loops, err = mgr.serve(m.ctx, m); err == nil {
		mgr.addLoops.Do(func() { err = mgr.addControllers(m.loops) })
	}
	return err
}

func (mgr *Manager) member(name string) *Member {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	if s := mgr.slots[name]; s != nil && s.engaged != nil && s.engaged.ctx.Err() == nil {
		return s.engaged
	}
	return nil
}

// Get implements multicluster.Provider.
func (mgr *Manager) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	if m := mgr.member(name.String()); m != nil {
		return m, nil
	}
	return nil, multicluster.ErrClusterNotFound
}

// IndexField implements multicluster.Provider, for the members that are engaged and all that will be. It waits for none.
func (mgr *Manager) IndexField(_ context.Context, kind client.Object, field string, extract client.IndexerFunc) (err error) {
	index := func(m *Member) error {
		if err := m.GetFieldIndexer().IndexField(m.ctx, kind, field, extract); err != nil && m.ctx.Err() == nil {
			return fmt.Errorf("index %s of %T on %s: %w", field, kind, m.Name, err)
		}
		return nil
	}
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	mgr.indexes = append(mgr.indexes, index)
	for _, s := range mgr.slots {
		if s.engaged != nil {
			err = errors.Join(err, index(s.engaged))
		}
	}
	return err
}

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
