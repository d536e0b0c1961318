package claims

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestWithTheHubAwayAMemberServesItsOwnLineWithinItsAllowance(t *testing.T) {
	for name, tc := range map[string]struct {
		reachable bool
		keptFor   time.Duration
		binds     int
		wakeAfter time.Duration
	}{
		"the hub is at work":        {true, 0, 0, 30 * time.Second},
		"it is slow":                {true, 29 * time.Second, 0, time.Second},
		"it decides nothing":        {true, 30 * time.Second, 2, 0},
		"it cannot even be reached": {false, 0, 2, 0},
	} {
		s := rt.New(rt.Single(), 4)
		s.Add(4)
		allow(work.Allowance{Replicas: 2, Cutoff: &work.Position{Priority: 9}})(s)
		book := s.Book()
		p := allocate(snapshot{
			world: s.World, book: book, candidates: candidates(s.Share, book, firstWindow), claims: []claim{ask("a", 3, 0)},
			hubReachable: tc.reachable, keptSince: rt.Now.Add(-tc.keptFor),
		})
		if len(p.changes) != tc.binds || max(0, p.wakeAt.Sub(rt.Now)) != tc.wakeAfter {
			t.Errorf("%s: %d binds, and the next pass is at %s", name, len(p.changes), p.wakeAt)
		}
	}
}

func TestALongLineListsItsFirstClaimsAndThoseThatHoldReplicas(t *testing.T) {
	s := rt.New(rt.Single(), 4)
	rt.Hold("last", -1, s.Add(1))
	claims := []claim{ask("last", 3, -1), ask("large", 9, 0, together), ask("larger", 10, 0, together)}
	for i := range work.ListedWaiters + 5 {
		claims = append(claims, ask(fmt.Sprintf("%03d", i), 2, 0))
	}
	line := count(s.World, s.Book().All(), lineUp(s.World, s.Book().All(), claims), 7).Line
	line.Waiters = line.Waiters[work.ListedWaiters-1:]
	want := work.Line{
		Epoch: 7, Claimed: 1, TooLarge: 9, Rest: &work.Waiter{Position: work.Position{UID: "064"}, Need: 10},
		Waiters: []work.Waiter{{Position: work.Position{UID: "063"}, Need: 2}, {Position: work.Position{Priority: -1, UID: "last"}, Need: 2, Held: 1}},
	}
	if diff := cmp.Diff(want, line); diff != "" {
		t.Error(diff)
	}
}

func TestAClaimThatIsToYieldIsNotServedWhenTheCutoffLapses(t *testing.T) {
	s := rt.New(rt.Single(), 4)
	s.Add(4)
	allow(work.Allowance{Replicas: 4, Cutoff: &work.Position{Priority: 9}, Yield: []types.UID{"a"}})(s)
	book := s.Book()
	p := allocate(snapshot{
		world: s.World, book: book, candidates: candidates(s.Share, book, firstWindow), claims: []claim{ask("a", 1, 1), ask("b", 1, 0)},
		hubReachable: true, keptSince: rt.Now.Add(-time.Hour),
	})
	if len(p.changes) != 1 || p.changes[0].After.Holder.Name != "b" {
		t.Errorf("got %+v, want one bind, to b", p.changes)
	}
}
