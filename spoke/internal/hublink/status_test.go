package hublink

import (
	"testing"
	"time"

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

func TestABindIsReportedAheadOfTheKeeperOnlyIfTheHubNeedsIt(t *testing.T) {
	for name, tc := range map[string]struct {
		waited, waits work.Count
		allowance     int32
		want          work.Count
	}{
		"nobody waits":           {allowance: 9},
		"its Claim had waited":   {waited: 1, allowance: 9, want: 3},
		"another Claim waits":    {waits: 1, allowance: 9, want: 3},
		"the allowance is lower": {allowance: 2, want: 3},
	} {
		counts := claims.Counts{Waiting: tc.waits, Line: work.Line{Claimed: 3}}
		status := compose(work.PoolShardStatus{Claimed: 2}, counts, &work.Allowance{Replicas: tc.allowance}, &work.PoolShardStatus{Waiting: tc.waited})
		if status.Line.Claimed != tc.want {
			t.Errorf("%s: the line has %d claimed, want %d", name, status.Line.Claimed, tc.want)
		}
	}
}
