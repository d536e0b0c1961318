package placement

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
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
