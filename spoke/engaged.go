package spoke

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/pkg/version"
	"github.com/atoll-dev/atoll/spoke/internal/hublink"
)

// engagedMember is a member cluster with its Agent, for as long as one connection to it is in use.
type engagedMember struct {
	cluster.Cluster
	ctx   context.Context
	agent *Agent
	// turns has an entry for each of the agent's loops.
	turns []turnstile
	hub   atomic.Pointer[process.Connection]
}

// dial connects to a member, and returns once its tables are synced. It does not wait for the hub.
func (o Options) dial(ctx context.Context, name string, cfg *rest.Config) (cluster.Cluster, error) {
	conn, err := process.Connect(cfg)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Reset)
	cl, err := cluster.New(cfg, func(options *cluster.Options) { options.Scheme = conn.Scheme() })
	if err != nil {
		return nil, err
	}
	recorder, err := startEvents(ctx, cfg, conn)
	if err != nil {
		return nil, err
	}
	agent := New(Config{Name: name, OwnNamespace: o.Process.Namespace, Admit: o.Admit, Version: version.String()}, control.RealEnv(recorder), conn)
	if err := check(ctx, conn, agent.MemberFeeds); err != nil {
		return nil, err
	}
	m := &engagedMember{Cluster: cl, ctx: ctx, agent: agent, turns: make([]turnstile, len(agent.All))}
	agent.OnHang(conn.Reset, func() { m.hub.Load().Reset() })

	go conn.Feed(ctx, agent.MemberFeeds)
	if err := process.WaitForSync(ctx, agent.MemberFeeds); err != nil {
		return nil, err
	}
	metrics.Serve(ctx, name, agent.Metrics)
	useHub := m.hubSwitch(ctx)
	if o.Members != nil {
		return m, useHub(o.Config)
	}
	go hublink.FollowKubeconfig(ctx, o.HubKubeconfig, useHub)
	return m, nil
}

// check lists each kind once, so that a bad credential or a missing CRD is an error with a cause, not a wait.
func check(ctx context.Context, conn *process.Connection, feeds []control.Feed) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	for _, feed := range feeds {
		_, list, _ := feed.Watches()
		if err := conn.List(ctx, list, client.Limit(1)); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return fmt.Errorf("%w: run `atoll install --member` on the member, and use the credential of its ServiceAccount", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func startEvents(ctx context.Context, cfg *rest.Config, conn *process.Connection) (events.EventRecorder, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS, cfg.Burst = 20, 100 // Events must not crowd out repairs.
	sink, err := eventsv1.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	broadcaster := events.NewBroadcaster(&events.EventSinkImpl{Interface: sink})
	context.AfterFunc(ctx, broadcaster.Shutdown)
	return broadcaster.NewRecorder(conn.Scheme(), "atoll.dev/agent"), broadcaster.StartRecordingToSinkWithContext(ctx)
}

// hubSwitch returns the function that connects the agent to a hub, in place of the one before.
func (m *engagedMember) hubSwitch(ctx context.Context) func(*rest.Config) error {
	stop := func() {}
	return func(cfg *rest.Config) error {
		conn, err := process.Connect(cfg)
		if err != nil {
			return err
		}
		stop()
		feedCtx, cancel := context.WithCancel(ctx)
		context.AfterFunc(feedCtx, conn.Reset)
		m.hub.Store(conn)
		m.agent.ConnectHub(conn)
		var feeding sync.WaitGroup
		feeding.Go(func() { conn.Feed(feedCtx, m.agent.HubFeeds) })
		stop = func() { cancel(); feeding.Wait() }
		return nil
	}
}

// run makes a pass of one loop. A controller's workers serve all members, so each member may take only its part of
// them, and one that hangs delays no other.
func (m *engagedMember) run(ctx context.Context, index int, key control.Key) error {
	loop, turn := m.agent.All[index], &m.turns[index]
	if !turn.enter(key, loop.Workers) {
		return nil
	}
	defer turn.leave(loop)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	return loop.Run(ctx, key)
}

// turnstile bounds the passes in progress, and remembers the keys that it turned away.
type turnstile struct {
	mu      sync.Mutex
	inside  int
	waiting []control.Key
}

func (t *turnstile) enter(key control.Key, limit int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := slices.Index(t.waiting, key)
	if t.inside == limit {
		if i < 0 {
			t.waiting = append(t.waiting, key)
		}
		return false
	}
	if i >= 0 {
		t.waiting = slices.Delete(t.waiting, i, i+1)
	}
	t.inside++
	return true
}

func (t *turnstile) leave(loop *control.Loop) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inside--
	if len(t.waiting) > 0 {
		loop.Wake(t.waiting[0])
		t.waiting = t.waiting[1:]
	}
}
