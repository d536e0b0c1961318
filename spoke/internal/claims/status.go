package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
)

// Claims writes the status of the Claims made on a member, and deletes them an hour after they end.
type Claims struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Claims) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	claim := r.Claims.Get(key)
	if claim == nil {
		return time.Time{}, nil
	}
	due := claimstatus.Due(claim, r.Env.Clock.Now())
	if claim.Status.Phase.Final() {
		if due && claim.DeletionTimestamp == nil {
			return time.Time{}, r.Claims.Remove(ctx, claim)
		}
		return claimstatus.Deadline(claim, &claim.Status), nil
	}

	share, space, err := r.shareFor(ctx, claim)
	if err != nil {
		return time.Time{}, err
	}
	var a answer
	var source atoll.ClaimSource
	if share == nil {
		a = noShare(r.Member, claim.Namespace, atoll.ReasonPoolNotFound,
			fmt.Sprintf("no Pool %s in this namespace has a share on this member: create it on the hub, and let it select this member", claim.Spec.Pool))
	} else {
		source = atoll.ClaimSource{UID: share.UID, Share: share.Name}
		if claim.Status.Source.UID == share.UID {
			source.Epoch = claim.Status.Source.Epoch
		}
		d := demand.FromClaim(claim)
		a, err = answerFrom(ctx, r.Member, share, space, &d, source.Epoch)
	}
	if a.premature && !due {
		return claimstatus.Deadline(claim, &claim.Status), err
	}

	status := claimstatus.Next(claim, a.Holding, r.Env.Clock.Now())
	if status.Source = source; !equality.Semantic.DeepEqual(&status, &claim.Status) {
		status.Source.Epoch = a.term
		if space != nil {
			defer space.Serving(r.Env.Clock, len(status.Replicas))()
		}
		err = errors.Join(err, r.Claims.SaveStatus(ctx, claimstatus.With(claim, &status)))
	}
	return claimstatus.Deadline(claim, &status), err
}

// shareFor returns the share that serves a Claim, having made sure that the one it holds replicas of is really gone.
func (r Claims) shareFor(ctx context.Context, claim *atoll.Claim) (*work.Share, *cluster.Workspace, error) {
	find := func() *work.Share {
		return demand.ShareFor(claim, r.SharesOfPool.Get(cluster.PoolKey(claim.Namespace, claim.Spec.Pool)))
	}
	share, source := find(), claim.Status.Source
	if len(claim.Status.Replicas) > 0 && source.Share != "" && (share == nil || share.UID != source.UID) {
		if _, err := r.Shares.Refresh(ctx, control.Key{Namespace: claim.Namespace, Name: source.Share}); err != nil {
			return nil, nil, err
		}
		share = find()
	}
	if share == nil {
		return nil, nil, nil
	}
	share, space := r.Share(control.KeyOf(share))
	return share, space, nil
}

// Routes writes the status of the hub's routes to a member.
type Routes struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Routes) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	route := r.Routes.Get(key)
	if route == nil {
		return time.Time{}, nil
	}
	shareKey := cluster.ShareKey(route.Spec.Pool, route.Spec.Shard)
	if r.Shares.Get(shareKey) == nil {
		if _, err := r.Shares.Refresh(ctx, shareKey); err != nil {
			return time.Time{}, err
		}
	}
	var a answer
	var err error
	share, space := r.Share(shareKey)
	if share == nil {
		a = noShare(r.Member, shareKey.Namespace, atoll.ReasonStarting, "the share is being set up")
	} else {
		d := demand.FromRoute(route)
		if a, err = answerFrom(ctx, r.Member, share, space, &d, route.Status.Term); a.premature {
			return time.Time{}, err
		}
	}

	if status := routeStatus(route, &a); !equality.Semantic.DeepEqual(&status, &route.Status) {
		status.Term = max(status.Term, a.term)
		route = &work.ClaimRoute{ObjectMeta: *route.ObjectMeta.DeepCopy(), Spec: *route.Spec.DeepCopy(), Status: *status.DeepCopy()}
		if space != nil {
			defer space.Serving(r.Env.Clock, len(status.Replicas))()
		}
		err = errors.Join(err, r.Routes.SaveStatus(ctx, route))
	}
	return time.Time{}, err
}

func routeStatus(route *work.ClaimRoute, a *answer) work.ClaimRouteStatus {
	_, loss := claimstatus.Losses(route.Status.Replicas, a.Holding)
	status := work.ClaimRouteStatus{
		ObservedGeneration: route.Generation, Term: route.Status.Term,
		Replicas: a.Replicas, Unavailable: a.unavailable, LastLoss: cmp.Or(loss, route.Status.LastLoss),
		Completed: sets.List(sets.New(route.Status.Completed...).Insert(a.Completed...)),
	}
	if len(status.Replicas)+len(status.Completed) < int(route.Spec.Replicas) {
		why := cmp.Or(a.Short, claimstatus.Why{Reason: atoll.ReasonStarting, Message: "replicas are being bound"})
		status.Reason, status.Message = why.Reason, names.Clip(why.Message, work.MaxMessageLength)
	}
	return status
}
