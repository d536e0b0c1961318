package claims

import (
	"iter"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// claim is a Claim as a share sees it: one made on the member, or the ClaimRoute that stands for one on the hub.
type claim struct {
	// UID, Namespace, Name and Generation are the object's own.
	UID             types.UID
	Namespace, Name string
	Generation      int64
	Routed          bool
	// Ref names the user's Claim, here or on the hub.
	Ref work.ClaimRef

	Replicas    int
	Priority    int32
	Together    bool
	Preempts    bool
	FailsOnLoss bool
	Selector    *metav1.LabelSelector
	PodMetadata *atoll.PodMetadata
	Data        *atoll.ClaimData
	// Local is the object of a Claim made on the member, which the member holds to the Pool's rules. The hub does so for a route.
	Local *atoll.Claim
	// ReleaseFirst go first when it shrinks, and Keep last.
	ReleaseFirst, Keep []string

	// Shown, Completed and Observed are from its stored status.
	Shown     []atoll.BoundReplica
	Completed []string
	Observed  int64
	// Retired is from the stored status of a route.
	Retired []string
	// CountedLoss is set once its status has counted a loss.
	CountedLoss bool
	// Ended is set in a final phase, and Deleting while someone's finalizer holds it.
	Ended, Deleting bool
	// Paused and Inherits are as in a route's spec.
	Paused   bool
	Inherits string
	// Orphaned is set for a route to a share that the hub no longer has. The hub would give up whatever it was granted.
	Orphaned bool
}

func local(obj *atoll.Claim) claim {
	return claim{
		UID: obj.UID, Namespace: obj.Namespace, Name: obj.Name, Generation: obj.Generation,
		Ref:      work.ClaimRef{Name: obj.Name, UID: obj.UID, Created: work.MillisOf(obj.CreationTimestamp.Time)},
		Replicas: int(obj.Spec.GetReplicas()), Priority: obj.Spec.Priority, Together: obj.Spec.Together,
		Preempts: obj.Spec.PreemptionPolicy == atoll.PreemptLowerPriority, FailsOnLoss: obj.Spec.OnLoss == atoll.OnLossFail,
		Selector: obj.Spec.MemberSelector, PodMetadata: obj.Spec.PodMetadata, ReleaseFirst: obj.Spec.ReleaseFirst, Data: obj.Spec.Data, Local: obj,
		Shown: obj.Status.Replicas, Completed: obj.Status.Completed, Observed: obj.Status.ObservedGeneration,
		CountedLoss: obj.Status.LastLoss != nil, Ended: obj.Status.Phase.Final(), Deleting: obj.DeletionTimestamp != nil,
	}
}

func routed(r *work.ClaimRoute) claim {
	return claim{
		UID: r.UID, Namespace: r.Namespace, Name: r.Name, Generation: r.Generation, Routed: true, Ref: r.Spec.Claim,
		Replicas: int(r.Spec.Replicas), Priority: r.Spec.Priority, Together: r.Spec.Together,
		Preempts: r.Spec.Preempt, FailsOnLoss: r.Spec.OnLoss == atoll.OnLossFail,
		PodMetadata: r.Spec.PodMetadata, Keep: r.Spec.Keep, Paused: r.Spec.Paused, Inherits: r.Spec.Inherits, Data: r.Spec.Data,
		Shown: r.Status.Replicas, Completed: r.Status.Completed, Observed: r.Status.ObservedGeneration,
		Retired: r.Status.Retired, CountedLoss: r.Status.LastLoss != nil, Deleting: r.DeletionTimestamp != nil,
	}
}

// Holder returns the record of a bind to this Claim.
func (c *claim) Holder(now time.Time) *work.Holder {
	return &work.Holder{
		UID: c.UID, Name: c.Name, Routed: c.Routed, Priority: c.Priority, Together: c.Together,
		Generation: c.Generation, At: work.MillisOf(now),
	}
}

// fact returns the Fact that the Claim or route is as the cache has it.
func (c *claim) fact() control.Fact {
	key := control.Key{Namespace: c.Namespace, Name: c.Name}
	if c.Routed {
		return control.FactOf[*work.ClaimRoute](key, string(c.UID))
	}
	return control.FactOf[*atoll.Claim](key, string(c.UID))
}

// Position returns where the Claim stands in its Pool's line, before an Allowance has placed it.
func (c *claim) Position() work.Position {
	return work.Position{Priority: c.Priority, Created: c.Ref.Created, UID: c.Ref.UID}
}

// wanted returns how many replicas the Claim is to hold, once some have completed. The hub may have lowered a route before
// it heard of those, so they take the place of none that the route names to keep.
func (c *claim) wanted(completed int, namer replica.Namer, records iter.Seq[*work.Replica]) int {
	rest, kept := max(0, c.Replicas-completed), 0
	if completed > 0 && len(c.Keep) > rest {
		keep := sets.New(c.Keep...)
		for r := range records {
			kept += control.OneIf(r.State == work.Held && r.Holder.UID == c.UID && keep.Has(namer.Replica(r.Serial)))
		}
	}
	return max(rest, min(kept, c.Replicas))
}

// Shows reports whether its stored status lists a replica.
func (c *claim) Shows(name string) bool {
	return slices.ContainsFunc(c.Shown, func(r atoll.BoundReplica) bool { return r.Name == name })
}

func byUID(claims []claim) map[types.UID]*claim {
	index := make(map[types.UID]*claim, len(claims))
	for i := range claims {
		index[claims[i].UID] = &claims[i]
	}
	return index
}

// shareFor picks, among the shares that bear the name of a Claim's Pool, the one that serves it: the one that it holds
// replicas of, and otherwise the last in cluster.Precedence.
func shareFor(obj *atoll.Claim, shares []*work.Share) *work.Share {
	if len(shares) == 0 || obj.GetPoolNamespace() != obj.Namespace {
		return nil
	}
	for _, share := range shares {
		if share.UID == obj.Status.Source.UID && len(obj.Status.Replicas) > 0 {
			return share
		}
	}
	return slices.MaxFunc(shares, cluster.Precedence)
}

// Directory finds the Claims that a share serves.
type Directory struct {
	Member *cluster.Member
	Hub    *cluster.Hub
}

func (d Directory) claims(share *work.Share) []claim {
	objects := d.Member.ClaimsOfPool.Get(cluster.PoolKey(share.Namespace, share.Spec.Pool.Name))
	siblings, routes := d.Member.Siblings(share), d.Hub.RoutesOfShare.Get(string(share.Spec.Shard.UID))
	claims := make([]claim, 0, len(objects)+len(routes))
	for _, obj := range objects {
		if server := shareFor(obj, siblings); server != nil && server.UID == share.UID {
			claims = append(claims, local(obj))
		}
	}
	for _, route := range routes {
		c := routed(route)
		c.Orphaned = d.Hub.Shards.Synced() && d.Hub.Orphan(share)
		claims = append(claims, c)
	}
	return claims
}

// Holders returns the holders that a share serves, by their replica.HolderMark and by each replica that they show.
func (d Directory) Holders(share *work.Share) map[string]*work.Holder {
	holders := map[string]*work.Holder{}
	for _, c := range d.claims(share) {
		// The time of the bind was lost with the page. A later one could cost the Claim its grace period on a failed node.
		holder := c.Holder(time.UnixMilli(0))
		holders[replica.HolderMark(holder)] = holder
		for _, r := range c.Shown {
			holders[r.Name] = holder
		}
	}
	return holders
}

// key returns the key of a holder's Claim or route.
func (d Directory) key(share *work.Share, h *work.Holder) control.Key {
	if h.Routed {
		return control.Key{Namespace: d.Member.Name, Name: h.Name}
	}
	return control.Key{Namespace: share.Namespace, Name: h.Name}
}

// find returns a holder's Claim, or nil if the tables do not have it.
func (d Directory) find(share *work.Share, h *work.Holder) *claim {
	var c claim
	if route := d.Hub.Routes.Get(d.key(share, h)); h.Routed && route != nil {
		c = routed(route)
	} else if obj := d.Member.Claims.Get(d.key(share, h)); obj != nil {
		c = local(obj)
	}
	if c.UID != h.UID {
		return nil
	}
	return &c
}
