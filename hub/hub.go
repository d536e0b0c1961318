// Package hub is what runs on the hub cluster. It never sees a pod or a node, and holds no member's credential.
// It is not part of Atoll's Go API.
package hub

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/atoll-dev/atoll/hub/internal/members"
	"github.com/atoll-dev/atoll/hub/internal/routing"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/hub/internal/tombstones"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/process"
)

// Options configure the hub.
type Options struct {
	Config  *rest.Config
	Process process.Options
	// Delivery has the hub send members the objects that their replicas need.
	Delivery bool
	// Extend adds an adapter's controllers to the manager, and returns its Gate or nil. The adapter calls wake,
	// once the manager runs, with a namespace whose Pools the Gate now answers differently for, or "" for all.
	// No Pool is placed until it has called ready.
	Extend func(mgr manager.Manager, wake func(namespace string), ready func()) (placement.Gate, error)
}

// Run runs the hub until ctx ends.
func Run(ctx context.Context, o Options) error {
	return o.Process.Run(ctx, o.Config, "atoll-hub", func(ctx context.Context, mgr process.Manager) error {
		conn, err := mgr.Connect(ctx, o.Config)
		if err != nil {
			return err
		}
		var h *Hub
		var gateReady atomic.Bool
		gate, err := o.Extend(mgr, func(namespace string) { h.WakePools(namespace) }, func() { gateReady.Store(true) })
		if err != nil {
			return fmt.Errorf("add the adapter: %w", err)
		}
		h = New(control.RealEnv(mgr.GetEventRecorder("atoll.dev/hub")), conn, gate)
		if o.Delivery {
			if err := h.addDelivery(ctx, mgr, conn); err != nil {
				return fmt.Errorf("set up delivery: %w", err)
			}
		}
		metrics.Serve(ctx, "", metrics.NewHub(h.Env.Clock, metrics.HubTables{Pools: h.Pools, Claims: h.Claims, Members: h.Members, Leases: h.Leases}))

		// Only the leader watches, so its first lists, which are consistent, show all that the former leader wrote.
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			conn.FeedInPages(ctx, h.Feeds)
			return nil
		})); err != nil {
			return err
		}
		for _, loop := range h.All {
			mayStart := func() bool { return process.Synced(h.Feeds) && (loop != h.Loops.Placement || gateReady.Load()) }
			if err := addController(mgr, loop, mayStart); err != nil {
				return fmt.Errorf("add controller %s: %w", loop.Name, err)
			}
		}
		return mgr.ReadyWhen(func() bool { return process.Synced(h.Feeds) })
	})
}

func addController(mgr manager.Manager, loop *control.Loop, mayStart func() bool) error {
	c, err := controller.NewTyped(loop.Name, mgr, process.ControllerOptions(loop.Name, loop.Workers, func(ctx context.Context, key control.Key) error {
		return loop.Run(process.WithKey(ctx, key), key)
	}))
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[control.Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[control.Key]) error {
		go func() {
			if wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) { return mayStart(), nil }) == nil {
				loop.Attach(queue)
			}
		}()
		return nil
	}))
}

// Hub is the hub's tables and loops. It starts nothing by itself.
type Hub struct {
	*state.Hub
	// Feeds must be synced before the loops run.
	Feeds []control.Feed
	// All lists the loops.
	All []*control.Loop
}

const workers = 16

// New returns the Hub of the cluster that a client reaches. The client must not read from a cache. The gate may be nil.
func New(env control.Env, c client.Client, gate placement.Gate) *Hub {
	s, loops := state.New(env), &control.Loops{Env: env}
	s.Loops.Members = loops.Add("members", workers, members.New(s).Reconcile)
	placer := placement.New(s, gate)
	s.Loops.Placement, s.WakeSelecting = loops.Add("placement", workers, placer.Reconcile), placer.WakeSelecting
	s.Loops.Routing = loops.Add("routing", workers, routing.New(s).Reconcile)
	s.Loops.Tombstones = loops.Add("tombstones", workers, tombstones.Reconciler{Hub: s}.Reconcile)
	h := &Hub{Hub: s, Feeds: s.Tables(), All: loops.All}
	for _, feed := range h.Feeds {
		feed.Connect(c)
	}
	wakeups{s}.register()
	return h
}
