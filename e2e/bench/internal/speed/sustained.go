package speed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
)

const (
	sustainedFor, probeFor = time.Minute, 10 * time.Second
	hold, limit            = time.Second, 250 * time.Millisecond
	// The rates that are tried are firstRate times the powers of rateStep.
	firstRate, rateStep = 20, 1.1
	// Costs are compared at one rate for all.
	costRate, costFor = 20, 20 * time.Second
)

// Sustained finds the highest rate at which each subject, for a minute, has 99 of 100 claims ready within the limit.
func (b *Bench) Sustained(ctx context.Context) error {
	left := results{}
	rates, err := b.turns(ctx, 1, func(s *subject) (report.Samples, error) {
		if s.pool == nil {
			return nil, nil
		}
		rate, err := highestRate(func(rate float64, length time.Duration) (bool, error) {
			times, kept, err := s.Stream(ctx, desk.Stream{Rate: rate, Length: length, Hold: hold, Limit: limit})
			if err != nil {
				return false, err
			}
			end := time.Now()
			err = s.pool.atRest(ctx)
			left[s.name] = report.Samples{report.Millis(time.Since(end))}
			fmt.Fprintf(os.Stderr, "%s at %.1f a second for %s: kept %t, p50 %.0f ms, p99 %.0f ms, at rest after %.0f ms\n",
				s.name, rate, length, kept, times.Percentile(50), times.Percentile(99), left[s.name][0])
			return kept, errors.Join(err, s.pool.settle(ctx))
		})
		return report.Samples{rate}, err
	})
	b.addRows("Sustained rate", "a second", rates, 50, map[string]float64{localName: 1.5, hubName: 1.1}, report.Row.AtLeast)
	b.add("Sustained: until the pool is at rest afterwards", "ms", left, 50, nil)
	return err
}

// highestRate returns the highest of the rates that is kept for the whole length, or 0 if less than one claim a second is.
// Short probes find where to start. The last trial that it makes is the one that it reports.
func highestRate(keeps func(rate float64, length time.Duration) (bool, error)) (float64, error) {
	rate := func(step int) float64 { return firstRate * math.Pow(rateStep, float64(step)) }
	const stride = 4
	step := 0
	for _, by := range []int{stride, stride / 2} {
		for {
			kept, err := keeps(rate(step+by), probeFor)
			if err != nil {
				return 0, err
			}
			if kept {
				step += by
			}
			if !kept || by < stride {
				break
			}
		}
	}
	// A probe allows fewer slow claims than a minute does, so the rate that it failed at gets its full trial too.
	for step += 2; rate(step) >= 1; step-- {
		if kept, err := keeps(rate(step), sustainedFor); kept || err != nil {
			return rate(step), err
		}
	}
	return 0, nil
}

// Cost measures the CPU and the API writes, of all of a subject's processes, for one whole claim, release and refill.
// The time ends once the pool is at rest again.
func (b *Bench) Cost(ctx context.Context) error {
	writes := results{}
	cpu, err := b.turns(ctx, 1, func(s *subject) (cpu report.Samples, err error) {
		if s.pool == nil {
			return nil, nil
		}
		var times report.Samples
		cost, err := s.pool.meter.During(ctx, func() (err error) {
			times, _, err = s.Stream(ctx, desk.Stream{Rate: costRate, Length: costFor, Hold: hold, Limit: time.Hour})
			return errors.Join(err, s.pool.atRest(ctx))
		})
		claims := float64(len(times))
		fmt.Fprintf(os.Stderr, "%s, for each claim\n  writes: %s\n  CPU in ms: %s\n", s.name, cost.Writes.Per(claims), cost.CPU.Per(claims/1000))
		if writes[s.name] = (report.Samples{cost.Writes.Sum() / claims}); len(cost.CPU) > 0 {
			cpu = report.Samples{cost.CPU.Sum() / claims}
		}
		return cpu, err
	})
	b.add("One claim, release and refill: CPU", "s", cpu, 50, nil)
	b.add("One claim, release and refill: writes", "", writes, 50, nil)
	return err
}
