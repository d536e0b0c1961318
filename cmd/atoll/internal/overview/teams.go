package overview

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

// Team is one namespace's use of another's Pool. It is added up from the namespace's Claims, so only who may read those learns of it.
type Team struct {
	Namespace     string `json:"namespace"`
	Pool          string `json:"pool"`
	PoolNamespace string `json:"poolNamespace"`
	// Held and Waiting count replicas.
	Held    int32 `json:"held"`
	Waiting int32 `json:"waiting"`
	// Limit is nil if there is none.
	Limit *int32 `json:"limit,omitempty"`
}

// teamsOf adds up the Claims that name a Pool in another namespace, and have not ended.
func teamsOf(claims []*atoll.Claim) (teams []Team) {
	index := map[Team]int{}
	guests := slices.DeleteFunc(slices.Clone(claims), func(c *atoll.Claim) bool { return c.Namespace == c.GetPoolNamespace() || c.Status.Phase.Final() })
	for _, claim := range sorted(guests) {
		key, s := Team{Namespace: claim.Namespace, Pool: claim.Spec.Pool, PoolNamespace: claim.GetPoolNamespace()}, &claim.Status
		if _, seen := index[key]; !seen {
			index[key], teams = len(teams), append(teams, key)
		}
		t := &teams[index[key]]
		t.Held, t.Limit = t.Held+s.BoundReplicas, cmp.Or(t.Limit, s.NamespaceLimit)
		if ClaimOf(claim).Reason != atoll.ReasonNotAllowed {
			t.Waiting += max(0, claim.Spec.GetReplicas()-s.BoundReplicas-s.CompletedReplicas)
		}
	}
	return teams
}

// WriteTeams adds a table of teams to a page, if there are any.
func WriteTeams(page *term.Page, teams []Team) {
	if len(teams) == 0 {
		return
	}
	page.Section("Use of shared Pools")
	var rows []term.Row
	for _, t := range teams {
		limit := "none"
		if t.Limit != nil {
			limit = strconv.Itoa(int(*t.Limit))
		}
		rows = append(rows, term.Row{t.Namespace, path.Join(t.PoolNamespace, t.Pool), t.Held, limit, t.Waiting})
	}
	page.Table("NAMESPACE POOL HELD LIMIT WAITING", rows)
}
