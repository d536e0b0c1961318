package claims

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestClaimThatShrankIsNotShownItsSurplus(t *testing.T) {
	page := &work.Ledger{}
	for serial := range int64(3) {
		page.Spec.Replicas = append(page.Spec.Replicas, work.Replica{Serial: serial, State: work.Held, Holder: &work.Holder{UID: "c"}})
	}
	w := &replica.World{Share: &work.Share{}}
	h := read(w, slices.Collect(ledger.NewBook([]*work.Ledger{page}, 1, true).All()), &claim{UID: "c", Replicas: 1}, "member")
	if len(h.Replicas) != 1 || h.balance != 2 {
		t.Errorf("got %+v", h)
	}
}

func TestGroupKeepsItsAddressesWhileTheCacheLacksItsRevisionAndPods(t *testing.T) {
	w := &replica.World{Share: &work.Share{}}
	page := &work.Ledger{}
	page.Spec.Replicas = work.Records{{State: work.Held, Holder: &work.Holder{UID: "c"}, Pods: []work.Pod{{UID: "1"}, {UID: "2"}}}}
	shown := []atoll.BoundReplica{{Name: w.Namer.Replica(0), Pods: []atoll.BoundPod{{Name: "entry", IP: "1"}, {Name: "worker", IP: "2"}}}}
	h := read(w, slices.Collect(ledger.NewBook([]*work.Ledger{page}, 1, true).All()), &claim{UID: "c", Replicas: 1, Shown: shown}, "member")
	if diff := cmp.Diff(shown, h.Replicas); diff != "" {
		t.Error(diff)
	}
}

func TestAReleasedReplicaThatIsWantedAgainStaysShownUntilTheAllocatorHasActed(t *testing.T) {
	c := &claim{Generation: 1, Shown: []atoll.BoundReplica{{Name: "shown"}}}
	for name, tc := range map[string]struct {
		released             string
		unplanned, premature bool
	}{
		"the allocator could not act":    {"shown", true, true},
		"it did, and took nothing back":  {"shown", false, false},
		"there was nothing to take back": {"other", true, false},
	} {
		a := answer{holding: holding{Holding: claimstatus.Holding{Released: []string{tc.released}}, balance: -1}}
		if a.judge(verdict{Why: poolExhausted, Generation: 1, unplanned: tc.unplanned}, c); a.premature != tc.premature {
			t.Errorf("%s: premature is %t", name, a.premature)
		}
	}
}

func TestARouteStillNamesItsRetiredPodsWhileTheLedgerCannotBeRead(t *testing.T) {
	route := &work.ClaimRoute{Status: work.ClaimRouteStatus{Retired: []string{"pod"}}}
	a := answer{holding: asShown(rt.New(rt.Group(), 1).World, new(routed(route)))}
	if got := routeStatus(route, &a).Retired; !slices.Equal(got, route.Status.Retired) {
		t.Errorf("it names %v", got)
	}
}
