package replica

import (
	"crypto/sha256"
	"time"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

const (
	firstDelay = time.Second
	maxDelay   = 5 * time.Minute
	// forgiveAfter is how long a replica that became available must last for its earlier failures to be forgotten.
	forgiveAfter = 2 * time.Minute
	// seniority is how much longer than the others the oldest group may stay partly scheduled.
	seniority = 5 * time.Second
	// MaxFalseStarts is how often in a row replicas may fail before they are available, until that is an obstacle.
	MaxFalseStarts = 3
)

// backsOff reports whether a failure may be the replica's own doing, and so would happen again at once. A pod that was
// Ready and has finished has done a job.
func backsOff(cause string, wasReady bool) bool {
	switch cause {
	case string(NodeNotReady), string(NodeDeleted):
		return false
	case string(Deleted), string(Evicted), CauseFinished:
		return !wasReady
	default:
		return true
	}
}

// nextBackoff counts one more failure. The first is repaired at once; then the delay doubles from a second to five
// minutes. A withdrawn group always waits, or it would take back the nodes that it gave up.
func nextBackoff(r *work.Replica, now time.Time, withdrawn bool) *work.Backoff {
	next := &work.Backoff{Failures: 1, Until: work.MillisOf(now), Unschedulable: withdrawn}
	if last := r.Backoff; last != nil && (!r.Proven || now.Sub(last.Until.Time()) < forgiveAfter) {
		next.Failures = last.Failures + 1
	}
	doublings := next.Failures - 2
	if withdrawn {
		doublings += 3
	}
	if doublings >= 0 {
		next.Until = work.MillisOf(now.Add(min(maxDelay, firstDelay<<min(doublings, 10))))
	}
	return next
}

// withdrawAfter differs between groups, so that those of different Pools do not give up and return in step.
func withdrawAfter(w *World, serial int64, snag Snag, senior bool) time.Duration {
	wait := snag.Patience(w.Share) + scatter(w, serial, 4*time.Second)
	if senior {
		wait += seniority
	}
	return wait
}

// scatter returns a part of a duration that depends only on the replica.
func scatter(w *World, serial int64, d time.Duration) time.Duration {
	sum := sha256.Sum256([]byte(w.Namer.Replica(serial)))
	return d / 256 * time.Duration(sum[0])
}
