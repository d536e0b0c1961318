package claims

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
)

// Allocator binds the replicas of a Share. It makes no call but the Ledger's write, so nothing else delays a bind.
type Allocator struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Allocator) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	share, space := r.Share(key)
	if share == nil {
		return time.Time{}, nil
	}
	book, err := space.Ledger.Open(ctx)
	demands := r.Demands(share)
	if err != nil {
		r.blameLedger(space, demands, err)
		return time.Time{}, err
	}
	if refusal := r.Admission(share.Namespace).Obstacle(0); refusal != nil {
		r.publish(space, turnAway(demands, atoll.ReasonNoEligibleMember, refusal.Message))
		return time.Time{}, nil
	}

	p := allocate(snapshot{
		world: r.World(share, space), book: book, demands: demands, obstacle: space.Summary.Get().Status.Obstacle,
		hubReachable: r.HubReachable.Get(), routesKnown: r.Routes.Synced(),
	})
	if len(p.changes) > 0 {
		defer space.Serving(r.Env.Clock, 0)()
	}
	if err := space.Ledger.Commit(ctx, p.changes); err != nil {
		r.Warn(share, "BindFailed", err)
		r.blameLedger(space, demands, err)
		return p.wakeAt, err
	}
	r.publish(space, p.verdicts)
	return p.wakeAt, nil
}

// blameLedger tells the demands that are short of a failure, unless it only came of being behind.
func (r Allocator) blameLedger(space *cluster.Workspace, demands []demand.Demand, err error) {
	if !control.Behind(err) {
		r.publish(space, turnAway(demands, atoll.ReasonStarting, "binds wait until the Ledger is usable: "+err.Error()))
	}
}

func turnAway(demands []demand.Demand, reason, message string) map[types.UID]cluster.Verdict {
	verdicts := make(map[types.UID]cluster.Verdict, len(demands))
	for i := range demands {
		d := &demands[i]
		if !d.Ended && len(d.Shown)+len(d.Completed) < d.Replicas {
			verdicts[d.UID] = cluster.Verdict{Why: claimstatus.Why{Reason: reason, Message: message}, Generation: d.Generation, Name: d.Name, Routed: d.Routed}
		}
	}
	return verdicts
}

// publish stores the verdicts, and wakes the demands whose verdict is new.
func (r Allocator) publish(space *cluster.Workspace, verdicts map[types.UID]cluster.Verdict) {
	old := space.Verdicts.Swap(verdicts)
	var changed []cluster.Verdict
	for uid, verdict := range verdicts {
		if old[uid] != verdict {
			changed = append(changed, verdict)
		}
	}
	r.WakeJudged(space.Key.Namespace, changed)
}
