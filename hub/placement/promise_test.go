package placement

import (
	"errors"
	"maps"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/control/controltest"
)

// Other Pools are woken when the Promise changes, so it must show all that changes their room.
func TestAPromiseShowsAllThatChangesTheRoomOfOtherPools(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*work.PoolShard)
		want   RoomPromise
	}{
		"an order":       {func(*work.PoolShard) {}, RoomPromise{5, "a"}},
		"a ceiling":      {func(s *work.PoolShard) { s.Status.Obstacle = &work.Obstacle{Ceiling: new(work.Count(2))} }, RoomPromise{2, "a"}},
		"a new revision": {func(s *work.PoolShard) { s.Spec.Revision.Hash = "b" }, RoomPromise{5, "b"}},
		"a tombstone":    {func(s *work.PoolShard) { s.DeletionTimestamp = &metav1.Time{} }, RoomPromise{}},
	} {
		shard := &work.PoolShard{}
		shard.Spec.Replicas, shard.Spec.Revision.Hash = 5, "a"
		if tc.change(shard); Promise(shard) != tc.want {
			t.Errorf("%s: got %+v, want %+v", name, Promise(shard), tc.want)
		}
	}
}

func TestOtherPoolsAreWokenForRoomThatWasPlannedAndNeverOrdered(t *testing.T) {
	for planned, want := range map[int32]controltest.Woken{1: {}, 2: {{Name: "other"}: RoomPace}} {
		env := control.RealEnv(nil)
		r, woken := New(state.New(env), nil), controltest.Woken{}
		r.Loops.Placement = (&control.Loops{Env: env}).Add("placement", 1, r.Reconcile)
		r.Loops.Placement.Attach(woken)
		shard := func(pool string, replicas int32) *work.PoolShard {
			s := &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: pool}}
			s.Spec.Pool.Name, s.Spec.Replicas = pool, replicas
			return s
		}
		if err := errors.Join(r.Shards.Add(shard("own", 1)), r.Shards.Add(shard("other", 1))); err != nil {
			t.Fatal(err)
		}
		if r.releaseRoom(&Plan{Write: []*work.PoolShard{shard("own", planned)}}); !maps.Equal(woken, want) {
			t.Errorf("%d replicas were planned and 1 is stored: woke %v, want %v", planned, woken, want)
		}
	}
}
