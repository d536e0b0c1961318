package desk

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
)

// Stream is claims of one replica that arrive at a fixed rate, whatever the answers.
type Stream struct {
	// Rate is in claims a second.
	Rate float64
	// Length is how long they arrive, and Hold how long each is held once it is ready.
	Length, Hold time.Duration
	// Limit is the time within which 99 of 100 must be ready.
	Limit time.Duration
}

// Stream runs a Stream, and returns when every claim has been released. Each time, in milliseconds, counts from when its claim
// was due to arrive. The Stream stops arriving, and is not kept, once more than a hundredth of all its claims have passed the limit.
func (d *Desk) Stream(ctx context.Context, s Stream) (times report.Samples, kept bool, err error) {
	planned, start := int(s.Rate*s.Length.Seconds()), time.Now()
	var mu sync.Mutex
	var late atomic.Int64
	onTime := func() bool { return late.Load() <= int64(planned/100) }
	group, ctx := errgroup.WithContext(ctx)
	for i := 0; i < planned && onTime() && ctx.Err() == nil; i++ {
		due := start.Add(time.Duration(float64(i) / s.Rate * float64(time.Second)))
		time.Sleep(time.Until(due))
		group.Go(func() error {
			limit := time.AfterFunc(time.Until(due.Add(s.Limit)), func() { late.Add(1) })
			name, wait := d.expect(1)
			ready, err := wait(ctx)
			if limit.Stop(); err != nil {
				return err
			}
			mu.Lock()
			times = append(times, report.Millis(ready.Sub(due)))
			mu.Unlock()
			time.Sleep(time.Until(ready.Add(s.Hold)))
			return d.release(ctx, name)
		})
	}
	err = group.Wait()
	return times, onTime(), err
}
