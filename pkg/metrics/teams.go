package metrics

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

var (
	teamHeldDesc    = gauge("atoll_team_held_replicas", "Replicas that another namespace's Claims hold of the Pool.", "namespace", "pool", "team")
	teamWaitingDesc = gauge("atoll_team_waiting_replicas", "Replicas that another namespace's Claims wait for.", "namespace", "pool", "team")
	teamLimitDesc   = gauge("atoll_team_limit_replicas", "The most that another namespace may hold of the Pool, if it has a limit.", "namespace", "pool", "team")
)

// collectTeams adds up the Claims that name a Pool in another namespace. A Claim that the Pool has not let in makes no series.
func collectTeams(ch chan<- prometheus.Metric, claims []*atoll.Claim, pools map[types.NamespacedName]bool) {
	type team struct {
		pool types.NamespacedName
		name string
	}
	type use struct {
		held, waiting int32
		limit         *int32
	}
	uses := map[team]use{}
	for _, claim := range claims {
		t, s := team{types.NamespacedName{Namespace: claim.GetPoolNamespace(), Name: claim.Spec.Pool}, claim.Namespace}, &claim.Status
		ready := meta.FindStatusCondition(s.Conditions, atoll.ConditionReady)
		allowed := ready != nil && ready.Reason != atoll.ReasonNotAllowed
		if t.name == t.pool.Namespace || !pools[t.pool] || s.Phase.Final() || !allowed && s.BoundReplicas == 0 {
			continue
		}
		u := uses[t]
		if u.held, u.limit = u.held+s.BoundReplicas, cmp.Or(u.limit, s.NamespaceLimit); allowed {
			u.waiting += max(0, claim.Spec.GetReplicas()-s.BoundReplicas-s.CompletedReplicas)
		}
		uses[t] = u
	}
	for t, u := range uses {
		emit(ch, teamHeldDesc, u.held, t.pool.Namespace, t.pool.Name, t.name)
		emit(ch, teamWaitingDesc, u.waiting, t.pool.Namespace, t.pool.Name, t.name)
		if u.limit != nil {
			emit(ch, teamLimitDesc, *u.limit, t.pool.Namespace, t.pool.Name, t.name)
		}
	}
}
