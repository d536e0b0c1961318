package members

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

type wakeCounter int

func (c *wakeCounter) AddAfter(control.Key, time.Duration) { *c++ }

func member(uid types.UID) *atoll.Member {
	return &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "member", UID: uid}}
}

func TestPoolsAreToldOfAMemberThatWasRegisteredAnewBetweenTwoPasses(t *testing.T) {
	hub, wakes := state.New(control.RealEnv(nil)), new(wakeCounter)
	hub.WakeSelecting = func(*atoll.Member) { *wakes++ }
	r := New(hub)
	for _, uid := range []types.UID{"first", "first", "second"} {
		r.tell(member(uid), liveness.Health{Connected: true}, nil)
	}
	if *wakes != 2 {
		t.Errorf("%d wake-ups, want one for each Member", *wakes)
	}
}

func TestRoutingIsWokenWhenAMemberFallsOverdueAndWhenItAnswersAgain(t *testing.T) {
	hub, wakes := state.New(control.RealEnv(nil)), new(wakeCounter)
	loop := func() *control.Loop { return (&control.Loops{Env: hub.Env}).Add("", 1, nil) }
	hub.Loops = state.Loops{Placement: loop(), Routing: loop(), Tombstones: loop()}
	hub.Loops.Routing.Attach(wakes)
	hub.WakeSelecting = func(*atoll.Member) {}
	r := New(hub)
	for i, step := range []struct {
		silence time.Duration
		total   wakeCounter
	}{{0, 1}, {0, 1}, {15 * time.Second, 2}, {16 * time.Second, 2}, {0, 3}} {
		if r.tell(member("uid"), liveness.Health{Connected: true, Silence: step.silence}, []*work.PoolShard{{}}); *wakes != step.total {
			t.Fatalf("step %d: %d wake-ups in all, want %d", i, *wakes, step.total)
		}
	}
}
