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
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
)

// syncTimeout bounds one attempt to connect, the first list of a large member's pods included.
const syncTimeout = 2 * time.Minute

// provider engages the members that are set, until they are removed.
type provider struct {
	// follow sets and removes members until ctx ends.
	follow func(ctx context.Context) error
	// dial starts a Member, and returns once it can be engaged.
	dial  func(m *Member, cfg *rest.Config) error
	aware multicluster.Aware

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

// Start implements multicluster.ProviderRunnable.
func (p *provider) Start(ctx context.Context, aware multicluster.Aware) error {
	p.aware = aware
	return p.follow(ctx)
}

// set starts connecting to a member, in place of any earlier attempt, and returns at once. It calls report after each
// attempt, with nil once the member is engaged. The member is served until ctx ends.
func (p *provider) set(ctx context.Context, name string, cfg *rest.Config, report func(error)) {
	logger := log.Log.WithValues("cluster", name)
	ctx = log.IntoContext(ctx, logger)
	wanted, giveUp := context.WithCancel(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.slots[name]
	if s == nil {
		s = &slot{}
		p.slots[name] = s
	} else {
		s.giveUp()
	}
	s.giveUp = giveUp
	retry := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 10, Cap: 30 * time.Second}.DelayFunc()
	go retry.Until(wanted, true, true, func(context.Context) (bool, error) { //nolint:errcheck // It fails only when it is given up.
		m := &Member{Name: name}
		m.ctx, m.stop = context.WithCancel(ctx)
		err := p.attempt(wanted, s, m, cfg)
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
func (p *provider) remove(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.slots[name]; s != nil {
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
func (p *provider) attempt(ctx context.Context, s *slot, m *Member, cfg *rest.Config) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, syncTimeout, fmt.Errorf("its caches did not sync within %s", syncTimeout))
	defer cancel()
	keep := context.AfterFunc(ctx, m.stop)
	if err := p.dial(m, cfg); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	s.engaging.Lock()
	defer s.engaging.Unlock()
	p.mu.Lock()
	for _, index := range p.indexes {
		err = errors.Join(err, index(m))
	}
	if err == nil && ctx.Err() == nil && keep() {
		s.replace(m)
	} else {
		err = cmp.Or(context.Cause(ctx), err)
	}
	p.mu.Unlock()
	if err == nil {
		err = p.aware.Engage(m.ctx, multicluster.ClusterName(m.Name), m)
	}
	if err != nil {
		m.stop()
	}
	return err
}

func (p *provider) member(name string) *Member {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.slots[name]; s != nil && s.engaged != nil && s.engaged.ctx.Err() == nil {
		return s.engaged
	}
	return nil
}

// Get implements multicluster.Provider.
func (p *provider) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	if m := p.member(name.String()); m != nil {
		return m, nil
	}
	return nil, multicluster.ErrClusterNotFound
}

// IndexField implements multicluster.Provider, for the members that are engaged and all that will be. It waits for none.
func (p *provider) IndexField(_ context.Context, kind client.Object, field string, extract client.IndexerFunc) (err error) {
	index := func(m *Member) error {
		if err := m.GetFieldIndexer().IndexField(m.ctx, kind, field, extract); err != nil && m.ctx.Err() == nil {
			return fmt.Errorf("index %s of %T on %s: %w", field, kind, m.Name, err)
		}
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.indexes = append(p.indexes, index)
	for _, s := range p.slots {
		if s.engaged != nil {
			err = errors.Join(err, index(s.engaged))
		}
	}
	return err
}
