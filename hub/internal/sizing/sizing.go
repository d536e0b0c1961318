// Package sizing says how many replicas a Pool should have.
package sizing

import (
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Max returns the most replicas that a Pool may have.
func Max(spec *atoll.PoolSpec) int32 {
	if spec.Buffer == nil || spec.MaxReplicas == nil {
		return spec.GetReplicas()
	}
	return *spec.MaxReplicas
}

// History holds the sizes that demand asked for within the scale-down delay and has not asked for since, largest and
// oldest first. The last is the one that it asks for now.
type History []peak

type peak struct {
	size int32
	// until is when demand last asked for it. It is zero for the one that it asks for now.
	until time.Time
}

// Resume returns the History of a Pool that had a size when the hub started, so that a restart does not shrink it early.
func Resume(size int32) History { return History{{size: size}} }

// Size returns a Pool's size, the History to pass next time, and when the size will fall by itself.
//
// Without a buffer it is replicas. With one it is claimed + waiting + buffer, the highest within the scale-down delay,
// kept between replicas and maxReplicas. The buffer is percent of claimed, rounded up, kept between min and max.
func Size(spec *atoll.PoolSpec, claimed, waiting int64, history History, now time.Time) (int32, History, time.Time) {
	b := spec.Buffer
	if b == nil {
		return spec.GetReplicas(), nil, time.Time{}
	}
	buffer := max(int64(b.Min), (claimed*int64(b.Percent)+99)/100)
	if b.Max != nil {
		buffer = min(buffer, int64(*b.Max))
	}
	demand := int32(min(claimed+waiting+buffer, int64(Max(spec))))

	history = slices.Clone(history)
	if last := len(history) - 1; last >= 0 {
		history[last].until = now
	}
	history = slices.DeleteFunc(history, func(p peak) bool {
		return p.size <= demand || !now.Before(p.until.Add(b.GetScaleDownDelay()))
	})
	history = append(history, peak{size: demand})

	var fallsAt time.Time
	if len(history) > 1 {
		fallsAt = history[0].until.Add(b.GetScaleDownDelay())
	}
	return max(spec.GetReplicas(), min(history[0].size, Max(spec))), history, fallsAt
}
