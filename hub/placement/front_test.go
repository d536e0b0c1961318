package placement

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// An older Claim of the Pool's own namespace and a guest's Claim wait, while the member has one claimed replica.
func TestABusyReplicaCostsThePoolsNamespaceNoTurn(t *testing.T) {
	for busy, want := range [][]types.UID{{"guest"}, nil} {
		f := newFleet(1, 1)
		f.Pool.Spec.Claims = &atoll.ClaimRules{Namespaces: []atoll.NamespaceRule{{}}}
		guest := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: "guests", UID: "guest", CreationTimestamp: metav1.NewTime(f.Now)}}
		guest.Status.Source = atoll.ClaimSource{UID: f.Pool.UID, Routes: []atoll.Route{{Member: "m0", Replicas: 1}}}
		f.Waiting = append(f.Waiting, guest)
		seen := &work.PoolShardStatus{Claimed: 1, Busy: work.Count(busy), Line: &work.Line{Waiters: []work.Waiter{{Position: work.Position{UID: "own"}, Need: 1}}}}
		p := planner{Snapshot: &f.Snapshot, division: division{members: []candidate{{Member: &f.Members[0], order: &noOrder, seen: seen}}}}
		if p.findFront(); !slices.Equal(p.front, want) {
			t.Errorf("with %d busy, the front is %v, want %v", busy, p.front, want)
		}
	}
}
