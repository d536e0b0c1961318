package members

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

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

// Manager is a multicluster manager of the members. It runs their loops, and any ordinary controller that is added to it.
type Manager struct {
	mcmanager.Manager
	source   Source
	provider *provider

	mu sync.Mutex
	// controllers holds the names of the loops that have a controller.
	controllers map[string]bool
}

// NewManager returns the Manager of a Source's members. The local manager's cluster is the member, or the hub if the agent is hosted.
func NewManager(local process.Manager, source Source, serve Serve) (*Manager, error) {
	p := &provider{slots: map[string]*slot{}}
	multi, err := mcmanager.WithMultiCluster(local, p)
	if err != nil {
		return nil, fmt.Errorf("make the multicluster manager: %w", err)
	}
	mgr := &Manager{Manager: multi, source: source, provider: p, controllers: map[string]bool{}}
	p.follow = func(ctx context.Context) error {
		if source.Member == "" {
			return source.followSecrets(ctx, local, p)
		}
		p.set(ctx, source.Member, local.GetConfig(), func(error) {})
		return nil
	}
	p.dial = func(m *Member, cfg *rest.Config) (err error) {
		if m.Connection, err = local.Connect(m.ctx, cfg); err != nil {
			return err
		}
		if m.Cluster, err = startCluster(m.ctx, m.Connection); err != nil {
			return err
		}
		if m.loops, err = serve(m.ctx, m); err != nil {
			return err
		}
		return mgr.addControllers(m.loops)
	}
	return mgr, local.ReadyWhen(func() bool { return source.Member == "" || p.member(source.Member) != nil })
}
