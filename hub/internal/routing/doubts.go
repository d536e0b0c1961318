package routing

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

// inDoubt reports whether the snapshot may hold an older state of some object than a Claim's status was written from,
// or the other way round, and asks for those objects to be confirmed. Acting on them could lose a replica that is fine,
// or show one that was released.
func (r *router) inDoubt(c *hubClaim) bool {
	source, before := &c.Status.Source, len(r.doubts)
	doubt := func(fact control.Fact) {
		if !r.confirmed.Has(fact) {
			r.doubts = append(r.doubts, fact)
		}
	}
	if slices.ContainsFunc(c.stored, func(o *work.ClaimRoute) bool { return o.Spec.Epoch > max(source.Epoch, firstEpoch) }) {
		doubt(control.FactOf[*atoll.Claim](control.KeyOf(c.Claim), c.ResourceVersion))
	}
	// A client gives up on a Claim that is not allowed, though its user may have only just changed the rule or the namespace.
	if c.Status.Phase == "" && r.breach(c.Claim).Reason != "" {
		doubt(control.FactOf[*atoll.Pool](state.PoolOf(c.Claim), string(c.UID)))
		doubt(control.FactOf[*corev1.Namespace](control.Key{Name: c.Namespace}, string(c.UID)))
	}
	for i := range source.Routes {
		recorded := &source.Routes[i]
		o := find(c.stored, recorded)
		if recorded.Seen != "" && (o == nil || control.Newer(recorded.Seen, o.ResourceVersion)) {
			doubt(control.FactOf[*work.ClaimRoute](routeKey(c.Claim, recorded), c.ResourceVersion))
		}
		if s := r.share(source.UID, recorded.Member); s == nil || o != nil && o.Spec.Shard != s.shard.UID {
			doubt(control.FactOf[*work.PoolShard](state.ShardKey(work.PoolRef{Name: c.Spec.Pool, UID: source.UID}, recorded.Member), c.ResourceVersion))
		}
	}
	return len(r.doubts) > before
}

// abandoned returns the routes whose Claim is confirmed to be gone, and the Claims whose absence is yet to be confirmed.
func abandoned(claims []*atoll.Claim, routes []*work.ClaimRoute, confirmed control.Facts) (gone []*work.ClaimRoute, doubts []control.Fact) {
	present := make(sets.Set[types.UID], len(claims))
	for _, claim := range claims {
		present.Insert(claim.UID)
	}
	for _, route := range routes {
		ref := &route.Spec.Claim
		if present.Has(ref.UID) {
			continue
		}
		if fact := control.FactOf[*atoll.Claim](route.Spec.ClaimKey(), string(ref.UID)); confirmed.Has(fact) {
			gone = append(gone, route)
		} else {
			doubts = append(doubts, fact)
		}
	}
	return gone, doubts
}
