package explain

import (
	"cmp"
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

// takingTurns is said where the hub's order between namespaces applies. That order is in no status, since a team may
// not learn of another's Claims.
const takingTurns = "Claims of other namespaces may be ahead too: at equal priority, the namespace that holds the fewest replicas goes first"

// wantsMore reports whether a Claim stands in line. One that cannot be served as things are blocks nobody.
func wantsMore(claim *atoll.Claim) bool {
	c := overview.ClaimOf(claim)
	return c.Waits() && c.Bound+claim.Status.CompletedReplicas < c.Wanted &&
		!slices.Contains([]string{atoll.ReasonUnsatisfiable, atoll.ReasonNoEligibleMember, atoll.ReasonNotAllowed, atoll.ReasonOverQuota}, c.Reason)
}

// ahead names the Claims that are sure to be before a Claim in line: those of higher priority, and the older ones of
// its own priority and namespace.
func ahead(claim *atoll.Claim, claims []*atoll.Claim) []string {
	inLine := func(a, b *atoll.Claim) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	}
	names := []string{}
	if !wantsMore(claim) {
		return names
	}
	for _, other := range slices.SortedFunc(slices.Values(claims), inLine) {
		switch {
		case inLine(other, claim) >= 0 || !wantsMore(other):
		case other.Namespace == claim.Namespace:
			names = append(names, other.Name)
		case other.Spec.Priority > claim.Spec.Priority:
			names = append(names, other.Namespace+"/"+other.Name)
		}
	}
	return names
}

// turns returns takingTurns for a Claim that stands in line for a Pool that namespaces share. pools is empty if the
// Claim's Pool could not be read.
func turns(claim *atoll.Claim, pools []*atoll.Pool) string {
	shared := claim.GetPoolNamespace() != claim.Namespace ||
		slices.ContainsFunc(pools, func(p *atoll.Pool) bool { return p.Spec.Claims != nil && len(p.Spec.Claims.Namespaces) > 0 })
	if shared && wantsMore(claim) {
		return takingTurns
	}
	return ""
}
