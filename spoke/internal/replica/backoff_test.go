package replica

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestRepeatedFailuresBackOff(t *testing.T) {
	r := &work.Replica{}
	var delays []time.Duration
	for range 12 {
		r.Backoff = nextBackoff(r, time.Unix(1000, 0), false)
		delays = append(delays, r.Backoff.Until.Time().Sub(time.Unix(1000, 0))/time.Second)
	}
	if diff := cmp.Diff([]time.Duration{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}, delays); diff != "" {
		t.Error(diff)
	}
	r.Proven = true
	if got := nextBackoff(r, time.Unix(1000, 0).Add(time.Hour), false).Failures; got != 1 {
		t.Errorf("a replica that then ran for an hour is at failure %d", got)
	}
}
