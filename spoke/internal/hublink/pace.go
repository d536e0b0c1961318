package hublink

import (
	"time"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Each report of a share costs the hub a write of the Pool too, and one that makes the Pool grow costs two more.
const (
	// urgentEvery keeps two leaders that disagree from taking turns as fast as they can.
	urgentEvery  = 10 * time.Millisecond
	reportEvery  = 100 * time.Millisecond
	routineEvery = 400 * time.Millisecond
)

// pace returns the least time since the last write of a PoolShard's status after which to write another.
func pace(old, cur *work.PoolShardStatus) time.Duration {
	starting := cur.Starting > 0 && cur.ObservedGeneration == old.ObservedGeneration
	wellStocked := cur.Claimed > old.Claimed && 10*cur.Available >= 9*old.Available
	switch {
	case urgent(old, cur):
		return urgentEvery
	case (starting || wellStocked) && cur.Ready >= old.Ready && cur.Waiting == old.Waiting:
		return routineEvery
	default:
		return reportEvery
	}
}

func urgent(old, cur *work.PoolShardStatus) bool {
	return cur.Stranded > old.Stranded || (cur.Obstacle == nil) != (old.Obstacle == nil)
}
