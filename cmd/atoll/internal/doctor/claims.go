package doctor

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// judging makes a check of a verdict on the hub's Pools and Claims, which are listed once for all such checks.
func (d *doctor) judging(judge func(*overview.Objects) Finding) func(context.Context) (Finding, error) {
	return func(ctx context.Context) (Finding, error) {
		if d.listed == nil {
			var pools atoll.PoolList
			var claims atoll.ClaimList
			if err := cmp.Or(d.client.List(ctx, &pools), d.client.List(ctx, &claims)); err != nil {
				return Finding{}, err
			}
			d.listed = &overview.Objects{Pools: source.Pointers(pools.Items), Claims: source.Pointers(claims.Items)}
		}
		return judge(d.listed), nil
	}
}

func deliveredVerdict(objects *overview.Objects) Finding {
	var lacking []string
	for _, pool := range objects.Pools {
		if c := meta.FindStatusCondition(pool.Status.Conditions, atoll.ConditionDelivered); c != nil {
			lacking = append(lacking, fmt.Sprintf("Pool %s/%s (%s)", pool.Namespace, pool.Name, c.Reason))
		}
	}
	for _, claim := range objects.Claims {
		if c := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionDataDelivered); c != nil && !claim.Status.Phase.Final() {
			lacking = append(lacking, fmt.Sprintf("Claim %s/%s (%s)", claim.Namespace, claim.Name, c.Reason))
		}
	}
	return verdict("no Pool lacks a dependency, and no Claim lacks its data", Warn, "something is not delivered for", lacking,
		"run atoll explain pool or atoll explain claim on each")
}

func teamsVerdict(objects *overview.Objects) Finding {
	var held []string
	for _, t := range overview.Build(overview.Objects{Claims: objects.Claims}).Teams {
		if t.Limit != nil && t.Waiting > 0 && t.Held+t.Waiting > *t.Limit {
			held = append(held, fmt.Sprintf("%s (holds %d of %d from %s/%s)", t.Namespace, t.Held, *t.Limit, t.PoolNamespace, t.Pool))
		}
	}
	return verdict("no namespace waits at its limit", Warn, "these namespaces wait at their limit", held,
		"have each release a Claim, or raise its maxReplicas in the Pool's spec.claims.namespaces")
}
