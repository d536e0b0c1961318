package source

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
)

// annotationOCM is on the Members that the hub made from Open Cluster Management's clusters.
const annotationOCM = "ocm.atoll.dev/cluster-uid"

// FromOCM reports whether a Member follows a ManagedCluster.
func FromOCM(member *atoll.Member) bool { return member.Annotations[annotationOCM] != "" }

// Gate stands in for the hub's Open Cluster Management adapter. Its answer depends only on a Pool's namespace and
// ocmPlacement, so it can be read from the status of any Pool that shares them.
type Gate struct {
	// Pools are those on the hub, and Namespace returns the labels of one's namespace.
	Pools     []*atoll.Pool
	Namespace func(name string) labels.Set
	// Assumed is called for a member that is taken to be admitted, for want of such a Pool.
	Assumed func(member string)
}

// admitAll leaves only a Pool's and a Member's own selectors to decide.
type admitAll struct{}

func (admitAll) Admits(*atoll.Pool, *atoll.Member) (placement.Verdict, string) {
	return placement.Admitted, ""
}

// Admits implements placement.Gate.
func (g *Gate) Admits(pool *atoll.Pool, member *atoll.Member) (placement.Verdict, string) {
	name := pool.Spec.Placement.OCMPlacement
	switch {
	case FromOCM(member):
	case name != "":
		return placement.Refused, "ocmPlacement is set, and Open Cluster Management does not manage this member"
	default:
		return placement.Admitted, ""
	}
	for _, witness := range g.Pools {
		if witness.Namespace != pool.Namespace || witness.Spec.Placement.OCMPlacement != name || !g.asked(witness, member) {
			continue
		}
		if slices.ContainsFunc(witness.Status.Members, func(m atoll.PoolMember) bool { return m.Name == member.Name && m.Reason != atoll.ReasonNotSelected }) {
			return placement.Admitted, ""
		}
		why := "Open Cluster Management does not offer it: check the namespace's ManagedClusterSetBindings"
		if name != "" {
			why += ", and the Placement " + name
		}
		return placement.Refused, why
	}
	if g.Assumed != nil {
		g.Assumed(member.Name)
	}
	return placement.Admitted, ""
}

// asked reports whether the hub has put the question about a member to its adapter, for a Pool.
func (g *Gate) asked(pool *atoll.Pool, member *atoll.Member) bool {
	rules, err := placement.NewRules(pool)
	if err != nil || pool.Status.ObservedGeneration < pool.Generation {
		return false
	}
	verdict, _ := rules.Eligible(g.Namespace(pool.Namespace), member, admitAll{})
	return verdict == placement.Admitted
}
