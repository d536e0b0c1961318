// Package hub is what runs on the hub cluster. It never sees a pod or a node, and holds no member's credential.
// It is not part of Atoll's Go API.
package hub

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/process"
)

// Options configure the hub.
type Options struct {
	Config  *rest.Config
	Process process.Options
	// Extend adds an adapter's controllers to the manager, and returns its Gate or nil. The adapter calls wake,
	// once the manager runs, with a namespace whose Pools the Gate now answers differently for, or "" for all.
	Extend func(mgr manager.Manager, wake func(namespace string)) (placement.Gate, error)
}

// Run runs the hub until ctx ends.
func Run(ctx context.Context, o Options) error {
	return o.Process.Run(ctx, o.Config, "atoll-hub", func(ctx context.Context, mgr process.Manager) error {
		conn, err := mgr.Connect(ctx, o.Config)
		if err != nil {
			return err
		}
		var h *Hub
		gate, err := o.Extend(mgr, func(namespace string) { h.WakePools(namespace) })
		if err != nil {
			return fmt.Errorf("add the adapter: %w", err)
		}
		h = New(control.RealEnv(mgr.GetEventRecorder("atoll.dev/hub")), conn, gate)
		metrics.Serve(ctx, "", metrics.NewHub(h.Env.Clock, metrics.HubTables{Pools: h.Pools, Claims: h.Claims, Members: h.Members, Leases: h.Leases}))

		// Only the leader watches, so its first lists, which are consistent, show all that the former leader wrote.
		if err := mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			conn.Feed(ctx, h.Feeds)
			return nil
		})); err != nil {
			return err
		}
		for _, loop := range h.All {
			if err := addController(mgr, h, loop); err != nil {
				return fmt.Errorf("add controller %s: %w", loop.Name, err)
			}
		}
		return mgr.ReadyWhen(func() bool { return process.Synced(h.Feeds) })
	})
}

func addController(mgr manager.Manager, h *Hub, loop *control.Loop) error {
	c, err := controller.NewTyped(loop.Name, mgr, process.ControllerOptions(loop.Name, loop.Workers, func(ctx context.Context, key control.Key) error {
		return loop.Run(process.WithKey(ctx, key), key)
	}))
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[control.Key](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[control.Key]) error {
		go func() {
			if process.WaitForSync(ctx, h.Feeds) == nil {
				loop.Attach(queue)
			}
		}()
		return nil
	}))
}
