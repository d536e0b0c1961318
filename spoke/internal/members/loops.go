package members

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

// addControllers adds a controller for each loop that has none yet. It runs the loop of that name for every member.
func (mgr *Manager) addControllers(loops []*control.Loop) error {
	mgr.mu.Lock()
	defer mgr.mu.Unlock()
	for _, loop := range loops {
		if mgr.controllers[loop.Name] {
			continue
		}
		named := namedLoop{loop.Name, mgr.provider}
		c, err := mccontroller.New(loop.Name, mgr, mgr.ControllerOptions(process.ControllerOptions(loop.Name, loop.Workers, named.run)))
		if err == nil {
			err = c.MultiClusterWatch(named)
		}
		if err != nil {
			return fmt.Errorf("add the controller %s: %w", loop.Name, err)
		}
		mgr.controllers[loop.Name] = true
	}
	return nil
}

// namedLoop is the source and the reconciler of one loop's controller.
type namedLoop struct {
	name     string
	provider *provider
}

func (n namedLoop) of(m *Member) *control.Loop {
	return m.loops[slices.IndexFunc(m.loops, func(loop *control.Loop) bool { return loop.Name == n.name })]
}

// ForCluster implements multicluster-runtime's Source. It sends the wake-ups of a member's loop to the controller.
func (n namedLoop) ForCluster(name multicluster.ClusterName, cl cluster.Cluster) (source.TypedSource[mcreconcile.Request], bool, error) {
	m, ok := cl.(*Member)
	return source.TypedFunc[mcreconcile.Request](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[mcreconcile.Request]) error {
		n.of(m).Attach(process.Queue[mcreconcile.Request]{Requests: queue, Request: func(key control.Key) (req mcreconcile.Request) {
			req.NamespacedName, req.ClusterName = key, name
			return req
		}})
		return nil
	}), ok, nil
}

// run makes one pass, which ends early if the member's connection does.
func (n namedLoop) run(ctx context.Context, req mcreconcile.Request) error {
	m := n.provider.member(req.ClusterName.String())
	if m == nil {
		return nil // The request can be dropped, since a member that returns wakes every key that it has.
	}
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", m.Name)))
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	return n.of(m).Run(process.WithKey(ctx, req.NamespacedName), req.NamespacedName)
}
