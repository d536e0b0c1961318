package claims

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

// answerClaim writes the status of a Claim made on the member, and deletes it some time after it has ended.
func (s *Server) answerClaim(ctx context.Context, key control.Key) (time.Time, error) {
	m, obj := s.member, s.member.Claims.Get(key)
	if obj == nil {
		return time.Time{}, nil
	}
	var rules *atoll.ClaimRules
	if share := shareFor(obj, m.SharesOfPool.Get(cluster.PoolKey(key.Namespace, obj.Spec.Pool))); share != nil {
		rules = share.Spec.Claims
	}
	due := claimstatus.Due(obj, rules, m.Env.Clock.Now())
	if obj.Status.Phase.Final() {
		if due && obj.DeletionTimestamp == nil {
			return time.Time{}, control.Wrap(m.Claims.Remove(ctx, obj), "delete the ended Claim %s", key.Name)
		}
		return claimstatus.Deadline(obj, &obj.Status, rules), nil
	}

	var share *work.Share
	err := control.Confirm(ctx, m.Env, m.Feeds, func(control.Facts) []control.Fact {
		share = shareFor(obj, m.SharesOfPool.Get(cluster.PoolKey(key.Namespace, obj.Spec.Pool)))
		// The Claim loses its replicas if their share is gone.
		if from := obj.Status.Source; len(obj.Status.Replicas) > 0 && from.Share != "" && (share == nil || share.UID != from.UID) {
			return []control.Fact{control.FactOf[*work.Share](control.Key{Namespace: key.Namespace, Name: from.Share}, "")}
		}
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	var a answer
	var source atoll.ClaimSource
	switch {
	case obj.GetPoolNamespace() != obj.Namespace:
		a.Short = claimstatus.NotAllowed("a Claim made on a member cannot name another namespace in poolNamespace: make it on the hub")
	case share == nil:
		a = s.noShare(key.Namespace, why(atoll.ReasonPoolNotFound,
			"no Pool %s in this namespace has a share on this member: create it on the hub, and let it select this member", obj.Spec.Pool))
	default:
		source = atoll.ClaimSource{UID: share.UID, Share: share.Name}
		if obj.Status.Source.UID == share.UID {
			source.Epoch = obj.Status.Source.Epoch
		}
		a, err = s.answerFrom(ctx, share, ptr.To(local(obj)), source.Epoch)
	}
	if a.premature && !due {
		return claimstatus.Deadline(obj, &obj.Status, rules), err
	}

	status := claimstatus.Next(obj, a.Holding, rules, m.Env.Clock.Now())
	if status.Source = source; !control.Same(&status, &obj.Status) {
		status.Source.Epoch = a.term
		err = errors.Join(err, control.Wrap(m.Claims.SaveStatus(ctx, claimstatus.With(obj, &status)), "write the status of Claim %s", key.Name))
	}
	return claimstatus.Deadline(obj, &status, rules), err
}

// answerRoute writes the status of a route from the hub.
func (s *Server) answerRoute(ctx context.Context, key control.Key) (time.Time, error) {
	m, route := s.member, s.hub.Routes.Get(key)
	if route == nil || !s.contact.Holds() {
		return time.Time{}, nil
	}
	var share *work.Share
	shareKey := m.ShareKey(route.Spec.Pool, route.Spec.Shard)
	err := control.Confirm(ctx, m.Env, m.Feeds, func(control.Facts) []control.Fact {
		if share = m.Share(shareKey); share == nil {
			return []control.Fact{control.FactOf[*work.Share](shareKey, "")}
		}
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	var a answer
	if share == nil {
		a = s.noShare(shareKey.Namespace, why(atoll.ReasonStarting, "the share is being set up"))
	} else if a, err = s.answerFrom(ctx, share, ptr.To(routed(route)), route.Status.Term); a.premature {
		return time.Time{}, err
	}

	if status := routeStatus(route, &a); !control.Same(&status, &route.Status) {
		status.Term = max(status.Term, a.term)
		route = &work.ClaimRoute{ObjectMeta: *route.ObjectMeta.DeepCopy(), Spec: *route.Spec.DeepCopy(), Status: *status.DeepCopy()}
		err = errors.Join(err, control.Wrap(s.hub.Routes.SaveStatus(ctx, route), "write the status of route %s", key.Name))
	}
	return time.Time{}, err
}

func routeStatus(route *work.ClaimRoute, a *answer) work.ClaimRouteStatus {
	_, loss := claimstatus.Losses(route.Status.Replicas, a.Holding)
	status := work.ClaimRouteStatus{
		ObservedGeneration: route.Generation, Term: route.Status.Term,
		Replicas: a.Replicas, Unavailable: a.unavailable, Cause: a.cause, Refusal: a.Refusal, Undelivered: a.Undelivered, LastLoss: cmp.Or(loss, route.Status.LastLoss),
		Retired: a.Retired[max(0, len(a.Retired)-atoll.MaxClaimPods):], Disruption: a.Disruption,
		Completed: sets.List(sets.New(route.Status.Completed...).Insert(a.Completed...)),
	}
	if len(status.Replicas)+len(status.Completed) < int(route.Spec.Replicas) {
		why := cmp.Or(a.Short, claimstatus.Why{Reason: atoll.ReasonStarting, Message: "replicas are being bound"})
		status.Reason, status.Message = why.Reason, names.Clip(why.Message, work.MaxMessageLength)
	}
	return status
}
