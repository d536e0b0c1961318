package share

import (
	"testing"
	"time"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestTheKeeperWaitsLongerOnlyWhileNobodyNeedsItsWork(t *testing.T) {
	for name, tc := range map[string]struct {
		last       work.PoolShardStatus
		taken      int
		claimsWait bool
		want       time.Duration
	}{
		"many are available":     {last: work.PoolShardStatus{Available: 300}, taken: 1, want: stockedPace},
		"many are starting":      {last: work.PoolShardStatus{Starting: 40}, want: stockedPace},
		"few are idle":           {last: work.PoolShardStatus{Available: 10, Starting: 10, Claimed: 300}},
		"over a tenth are taken": {last: work.PoolShardStatus{Available: 300}, taken: 31},
		"a Claim waits":          {last: work.PoolShardStatus{Starting: 300}, claimsWait: true},
	} {
		if got := slack(&tc.last, tc.taken, tc.claimsWait); got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}
