package members

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

// addControllers adds a controller for each loop, which runs the loop of that name for every member.
func (mgr *Manager) addControllers(loops []*control.Loop) error {
	for _, loop := range loops {
		named := namedLoop{loop.Name, mgr}
		c, err := mccontroller.New(loop.Name, mgr, mgr.ControllerOptions(process.ControllerOptions(loop.Name, loop.Workers, named.run)))
		if err != nil {
			return fmt.Errorf("add the controller %s: %w", loop.Name, err)
		}
		if err := c.MultiClusterWatch(named); err != nil {
			return fmt.Errorf("watch the loop %s: %w", loop.Name, err)
		}
	}
	return nil
}

// namedLoop is the source and the reconciler of one loop's controller.
type namedLoop struct {
	name string
	mgr  *Manager
}

func (n namedLoop) of(m *Member) *control.Loop {
	return m.loops[slices.IndexFunc(m.loops, func(loop *control.Loop) bool { return loop.Name == n.name })]
}

// ForCluster implements multicluster-runtime's Source. It sends the wake-ups of a member's loop to the controller.
func (n namedLoop) ForCluster(name multicluster.ClusterName, cl cluster.Cluster) (source.TypedSource[request], bool, error) {
	m, ok := cl.(*Member)
	return source.TypedFunc[request](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[request]) error {
		n.of(m).Attach(memberQueue{queue, name})
		return nil
	}), ok, nil
}

// memberQueue is one member's way into a controller's queue.
type memberQueue struct {
	requests workqueue.TypedRateLimitingInterface[request]
	member   multicluster.ClusterName
}

// AddAfter implements control.Queue.
func (q memberQueue) AddAfter(key control.Key, delay time.Duration) {
	q.requests.AddAfter(request{Request: reconcile.Request{NamespacedName: key}, ClusterName: q.member}, delay)
}

// run makes one pass, which ends early if the member's connection does.
func (n namedLoop) run(ctx context.Context, req request) error {
	m := n.mgr.member(req.ClusterName.String())
	if m == nil {
		return nil // The request can be dropped, since a member that returns wakes every key that it has.
	}
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", m.Name)))
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	return n.of(m).Run(process.WithKey(ctx, req.NamespacedName), req.NamespacedName)
}
