package members

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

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

// hostedMembers is how many members of a hosted agent must hang, with all their workers taken, before another is delayed.
const hostedMembers = 32

// ControllerOptions completes the options of any controller of the Manager. MaxConcurrentReconciles then counts for each
// member, so that one that hangs cannot take all the workers, and the controller's name can be used again in the next term.
func (mgr *Manager) ControllerOptions(o mccontroller.Options) mccontroller.Options {
	o.SkipNameValidation = new(true)
	if mgr.source.Member != "" {
		return o
	}
	limit := max(1, o.MaxConcurrentReconciles)
	o.MaxConcurrentReconciles = limit * hostedMembers
	o.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[request]) workqueue.TypedRateLimitingInterface[request] {
		queue := priorityqueue.New(name, func(o *priorityqueue.Opts[request]) { o.RateLimiter = limiter })
		return &fairQueue{PriorityQueue: queue, limit: limit, running: map[multicluster.ClusterName]int{}, parked: map[multicluster.ClusterName][]request{}}
	}
	return o
}

type request = mcreconcile.Request

// fairQueue hands out at most limit requests of one member at a time.
type fairQueue struct {
	priorityqueue.PriorityQueue[request]
	limit int

	mu      sync.Mutex
	running map[multicluster.ClusterName]int
	parked  map[multicluster.ClusterName][]request
}

// GetWithPriority implements priorityqueue.PriorityQueue. A request that is parked still counts as in progress in the
// inner queue, which therefore hands out no duplicate of it.
func (q *fairQueue) GetWithPriority() (req request, priority int, shutdown bool) {
	for {
		if req, priority, shutdown = q.PriorityQueue.GetWithPriority(); shutdown || q.admit(req) {
			return req, priority, shutdown
		}
	}
}

func (q *fairQueue) admit(req request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.running[req.ClusterName] == q.limit {
		q.parked[req.ClusterName] = append(q.parked[req.ClusterName], req)
		return false
	}
	q.running[req.ClusterName]++
	return true
}

// Done implements priorityqueue.PriorityQueue. It puts the member's longest parked request back in the inner queue.
func (q *fairQueue) Done(req request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[req.ClusterName]--
	if parked := q.parked[req.ClusterName]; len(parked) > 0 {
		q.parked[req.ClusterName] = parked[1:]
		q.Add(parked[0])
		q.PriorityQueue.Done(parked[0])
	}
	q.PriorityQueue.Done(req)
}
