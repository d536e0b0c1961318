package members

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"
)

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
