package claims

import (
	"testing"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestRelease(t *testing.T) {
	const stays, dropped = "stays", "dropped"
	shows := []atoll.BoundReplica{{Name: "replica"}}
	for name, tc := range map[string]struct {
		state    work.ReplicaState
		recycle  atoll.RecyclePolicy
		revision string
		holder   claim
		want     string
	}{
		"held":                                  {work.Held, atoll.RecycleDelete, "", claim{}, stays},
		"its holder ended":                      {work.Held, atoll.RecycleDelete, "", claim{Ended: true}, dropped},
		"its holder ended, under Reuse":         {work.Held, atoll.RecycleReuse, "", claim{Ended: true}, string(work.Cleaning)},
		"an outdated one is not reused":         {work.Held, atoll.RecycleReuse, "old", claim{Ended: true}, dropped},
		"nor is a completed one":                {work.Completed, atoll.RecycleReuse, "", claim{Ended: true}, dropped},
		"released and still shown":              {work.Released, atoll.RecycleReuse, "", claim{Observed: 2, Shown: shows}, stays},
		"released, and the status is older":     {work.Released, atoll.RecycleReuse, "", claim{Observed: 1}, stays},
		"released and no longer shown":          {work.Released, atoll.RecycleReuse, "", claim{Observed: 2}, string(work.Cleaning)},
		"lost, and its holder has not heard":    {work.Lost, atoll.RecycleReuse, "", claim{Shown: shows}, stays},
		"lost, and its holder has":              {work.Lost, atoll.RecycleReuse, "", claim{}, dropped},
		"being evicted, whatever its holder is": {work.Evicting, atoll.RecycleReuse, "", claim{Ended: true}, stays},
	} {
		t.Run(name, func(t *testing.T) {
			record := &work.Replica{State: tc.state, Revision: tc.revision, Holder: &work.Holder{Generation: 2}}
			order := &work.ShareSpec{Order: work.Order{Recycle: tc.recycle}}
			changes, _ := reclaim(order, record, &tc.holder, func(int64) string { return "replica" }, time.Time{})
			got := stays
			if len(changes) > 0 {
				if got = dropped; changes[0].After != nil {
					got = string(changes[0].After.State)
				}
			}
			if got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}
