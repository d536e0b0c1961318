package hublink

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/claims"
)

func TestOnlyRoutineNewsIsReportedSlowly(t *testing.T) {
	type status = work.PoolShardStatus
	old := status{Ready: 100, Available: 100}
	for name, tc := range map[string]struct {
		cur  status
		want time.Duration
	}{
		"replicas are starting":       {status{Ready: 110, Available: 110, Starting: 5}, routineEvery},
		"the last has started":        {status{Ready: 115, Available: 115}, reportEvery},
		"a new order is under way":    {status{ObservedGeneration: 1, Ready: 100, Available: 100, Starting: 5}, reportEvery},
		"a few are claimed":           {status{Ready: 100, Available: 90, Claimed: 10}, routineEvery},
		"many are claimed":            {status{Ready: 100, Available: 89, Claimed: 11}, reportEvery},
		"a Claim waits":               {status{Ready: 100, Available: 100, Starting: 5, Waiting: 105}, reportEvery},
		"one is lost":                 {status{Ready: 99, Available: 99, Starting: 1}, reportEvery},
		"a node has failed":           {status{Ready: 99, Available: 99, Stranded: 1}, urgentEvery},
		"the share meets an obstacle": {status{Ready: 100, Available: 100, Starting: 1, Obstacle: &work.Obstacle{}}, urgentEvery},
	} {
		if got := pace(&old, &tc.cur); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}

func TestDemandDoesNotDipWhileTheKeeperAndTheAllocatorDisagree(t *testing.T) {
	type status = work.PoolShardStatus
	waiting := status{Claimed: 1, Waiting: 2, WaitingLocal: 2, Starved: 2}
	for name, tc := range map[string]struct {
		last, keeper, want status
		allocator          claims.Counts
	}{
		"a Claim begins to wait": {
			last: status{Claimed: 1}, keeper: status{Claimed: 1}, allocator: claims.Counts{Claimed: 1, Waiting: 2},
			want: status{Claimed: 1, Waiting: 2},
		},
		"it is bound, and the keeper has not counted that": {last: waiting, keeper: status{Claimed: 1}, allocator: claims.Counts{Claimed: 3}, want: waiting},
		"the keeper has":                     {last: waiting, keeper: status{Claimed: 3}, allocator: claims.Counts{Claimed: 3}, want: status{Claimed: 3}},
		"it is deleted instead":              {last: waiting, keeper: status{Claimed: 1}, allocator: claims.Counts{Claimed: 1}, want: status{Claimed: 1}},
		"a Claim that never waited is bound": {last: status{Claimed: 1}, keeper: status{Claimed: 1}, allocator: claims.Counts{Claimed: 3}, want: status{Claimed: 1}},
		"a route loses a replica, and the allocator has not counted that": {
			last: status{Claimed: 2, Routed: 2}, keeper: status{Claimed: 1, Routed: 1}, allocator: claims.Counts{Claimed: 2, Routed: 2},
			want: status{Claimed: 1, Routed: 1, Waiting: 1},
		},
	} {
		if diff := cmp.Diff(tc.want, compose(tc.keeper, tc.allocator, &tc.last)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
