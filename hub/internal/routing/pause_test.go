package routing

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
)

func TestARouteThatCouldBeServedIsPausedBeforeItMoves(t *testing.T) {
	waiting := atoll.Route{Member: "a", Since: 1, Epoch: 1, Replicas: 1}
	paused, moved := waiting, atoll.Route{Member: "b", Since: 2, Epoch: 2, Replicas: 1}
	paused.Epoch, paused.Paused = 2, true
	for name, tc := range map[string]struct {
		starting  int32
		wasPaused bool
		want      atoll.Route
	}{
		"a replica is starting":       {1, false, paused},
		"the pause has been answered": {1, true, moved},
		"nothing is starting":         {0, false, moved},
	} {
		from := &share{memberState: &memberState{shard: &work.PoolShard{}, health: liveness.Health{Connected: true}}}
		from.shard.Spec.Replicas, waiting.Paused = tc.starting, tc.wasPaused
		c := &hubClaim{Claim: &atoll.Claim{}, epoch: 1, routes: []*route{
			{Route: waiting, object: &work.ClaimRoute{}, share: from, answered: true}, {Route: atoll.Route{Member: "b"}, ask: 1},
		}}
		c.pauseFirst([]int{1})
		if diff := cmp.Diff([]atoll.Route{tc.want}, c.source().Routes); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
