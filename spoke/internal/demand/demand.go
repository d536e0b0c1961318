// Package demand shows the Claims made on a member and the routes from the hub as one thing, and puts them in line.
package demand

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Demand is a Claim made on the member, or a ClaimRoute.
type Demand struct {
	// UID, Name and Generation are the object's own.
	UID        types.UID
	Name       string
	Generation int64
	Routed     bool
	// Claim is the user's Claim, here or on the hub.
	Claim work.ClaimRef

	Replicas    int
	Priority    int32
	Together    bool
	Preempts    bool
	FailsOnLoss bool
	Selector    *metav1.LabelSelector
	PodMetadata *atoll.PodMetadata
	// ReleaseFirst go first when it shrinks, and Keep last.
	ReleaseFirst, Keep []string

	// Shown, Completed and Observed are from its stored status.
	Shown     []atoll.BoundReplica
	Completed []string
	Observed  int64
	// Suffered is set once its status has counted a loss.
	Suffered bool
	// Ended is set in a final phase, and Deleting while someone's finalizer holds it.
	Ended, Deleting bool
}

// FromClaim returns the Demand of a Claim.
func FromClaim(c *atoll.Claim) Demand {
	return Demand{
		UID: c.UID, Name: c.Name, Generation: c.Generation,
		Claim:    work.ClaimRef{Name: c.Name, UID: c.UID, Created: work.MillisOf(c.CreationTimestamp.Time)},
		Replicas: int(c.Spec.GetReplicas()), Priority: c.Spec.Priority, Together: c.Spec.Together,
		Preempts: c.Spec.PreemptionPolicy == atoll.PreemptLowerPriority, FailsOnLoss: c.Spec.OnLoss == atoll.OnLossFail,
		Selector: c.Spec.MemberSelector, PodMetadata: c.Spec.PodMetadata, ReleaseFirst: c.Spec.ReleaseFirst,
		Shown: c.Status.Replicas, Completed: c.Status.Completed, Observed: c.Status.ObservedGeneration,
		Suffered: c.Status.LastLoss != nil, Ended: c.Status.Phase.Final(), Deleting: c.DeletionTimestamp != nil,
	}
}

// FromRoute returns the Demand of a ClaimRoute.
func FromRoute(r *work.ClaimRoute) Demand {
	return Demand{
		UID: r.UID, Name: r.Name, Generation: r.Generation, Routed: true, Claim: r.Spec.Claim,
		Replicas: int(r.Spec.Replicas), Priority: r.Spec.Priority, Together: r.Spec.Together,
		Preempts: r.Spec.Preempt, FailsOnLoss: r.Spec.OnLoss == atoll.OnLossFail,
		PodMetadata: r.Spec.PodMetadata, Keep: r.Spec.Keep,
		Shown: r.Status.Replicas, Completed: r.Status.Completed, Observed: r.Status.ObservedGeneration,
		Suffered: r.Status.LastLoss != nil, Deleting: r.DeletionTimestamp != nil,
	}
}

// Holder returns the record of a bind to this Demand.
func (d *Demand) Holder(now time.Time) *work.Holder {
	return &work.Holder{
		UID: d.UID, Name: d.Name, Routed: d.Routed, Priority: d.Priority, Together: d.Together,
		Generation: d.Generation, At: work.MillisOf(now),
	}
}

// Shows reports whether its stored status lists a replica.
func (d *Demand) Shows(name string) bool {
	return slices.ContainsFunc(d.Shown, func(r atoll.BoundReplica) bool { return r.Name == name })
}

// ByUID indexes demands.
func ByUID(demands []Demand) map[types.UID]*Demand {
	index := make(map[types.UID]*Demand, len(demands))
	for i := range demands {
		index[demands[i].UID] = &demands[i]
	}
	return index
}

// ShareFor picks, among the shares that bear the name of a Claim's Pool, the one that serves it: the one that it holds
// replicas of, and otherwise the last in Precedence. There are several after a Pool or the hub was replaced.
func ShareFor(c *atoll.Claim, shares []*work.Share) *work.Share {
	if len(shares) == 0 {
		return nil
	}
	for _, share := range shares {
		if share.UID == c.Status.Source.UID && len(c.Status.Replicas) > 0 {
			return share
		}
	}
	return slices.MaxFunc(shares, Precedence)
}

// Precedence orders shares by their right to new Claims: closing ones first, then by rank, and then by age.
func Precedence(a, b *work.Share) int {
	open := func(s *work.Share) int {
		if s.Spec.Closing {
			return 0
		}
		return 1
	}
	return cmp.Or(open(a)-open(b), cmp.Compare(a.Spec.Rank, b.Spec.Rank), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}
