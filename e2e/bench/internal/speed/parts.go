package speed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
)

const (
	series = 100
	// pace is the time between the claims of a paced series.
	pace         = 100 * time.Millisecond
	burst, batch = 200, 100
)

// results holds each subject's samples, by name.
type results map[string]report.Samples

// Fill times pools from their creation to being full, and reads their controllers' memory then.
func (b *Bench) Fill(ctx context.Context) error {
	times, memory := results{}, results{}
	for round := range b.rounds {
		for _, p := range rotated(b.pools, round) {
			if err := p.empty(ctx); err != nil {
				return err
			}
			start := time.Now()
			if err := p.create(ctx); err != nil {
				return err
			}
			if err := p.full(ctx, 0); err != nil {
				return err
			}
			times[p.name] = append(times[p.name], report.Millis(time.Since(start)))
			if err := p.settle(ctx); err != nil {
				return err
			}
			if p.pid != 0 {
				used, err := usage.OfPID(p.pid)
				if err != nil {
					return err
				}
				memory[p.name] = append(memory[p.name], used.Resident)
			}
		}
	}
	b.filled = true
	b.add(fmt.Sprintf("Fill from 0 to %d", warm), "ms", times, 50, map[string]float64{"Atoll": 1})
	b.add(fmt.Sprintf("Memory with %d warm", warm), "MiB", memory, 50, map[string]float64{"Atoll": 1})
	return nil
}

// Single times claims of one pod, each made as soon as the last is ready.
func (b *Bench) Single(ctx context.Context) error {
	return b.series(ctx, "back to back", 0, nil)
}

// Paced times claims of one pod that come at the same rate for every subject.
func (b *Bench) Paced(ctx context.Context) error {
	return b.series(ctx, "10 a second", pace, map[int]map[string]float64{50: {localName: 0.4, hubName: 0.6}, 99: {localName: 0.8, hubName: 1}})
}

func (b *Bench) series(ctx context.Context, title string, pace time.Duration, targets map[int]map[string]float64) error {
	times, err := b.turns(ctx, b.rounds, func(s *subject) (report.Samples, error) { return s.Series(ctx, series, pace) })
	for _, p := range []int{50, 99} {
		b.add(fmt.Sprintf("One claim, %s, p%d", title, p), "ms", times, p, targets[p])
	}
	return err
}

// Burst times many claims made at once.
func (b *Bench) Burst(ctx context.Context) error {
	bound, settled, err := b.atOnce(ctx, burst, func(*subject) int { return 1 })
	b.add(fmt.Sprintf("Burst of %d, until Bound", burst), "ms", bound, 50, map[string]float64{localName: 0.5, hubName: 0.8})
	b.add(fmt.Sprintf("Burst of %d, settled", burst), "ms", settled, 50, map[string]float64{localName: 0.8, hubName: 1})
	return err
}

// Batch times many pods for one caller.
func (b *Bench) Batch(ctx context.Context) error {
	bound, settled, err := b.atOnce(ctx, batch, func(s *subject) int {
		if s.singly {
			return 1
		}
		return batch
	})
	b.add(fmt.Sprintf("Batch of %d, until Bound", batch), "ms", bound, 50, map[string]float64{localName: 0.6, hubName: 1})
	b.add(fmt.Sprintf("Batch of %d, settled", batch), "ms", settled, 50, nil)
	return err
}

// atOnce asks for pods all at once, in claims of a size. It times them until all are ready, and until the pool has also
// labelled them and is full again.
func (b *Bench) atOnce(ctx context.Context, pods int, size func(*subject) int) (bound, settled results, err error) {
	settled = results{}
	bound, err = b.turns(ctx, b.rounds, func(s *subject) (report.Samples, error) {
		start := time.Now()
		took, err := s.Burst(ctx, pods/size(s), size(s))
		if err == nil && s.pool != nil {
			err = s.pool.refilled(ctx, pods)
			settled[s.name] = append(settled[s.name], report.Millis(time.Since(start)))
		}
		return report.Samples{took}, err
	})
	return bound, settled, err
}

// turns gives each subject its turns, each on a full pool while the others rest.
func (b *Bench) turns(ctx context.Context, rounds int, turn func(*subject) (report.Samples, error)) (results, error) {
	for i := 0; !b.filled && i < len(b.pools); i++ {
		if err := b.pools[i].create(ctx); err != nil {
			return nil, err
		}
		if err := b.pools[i].settle(ctx); err != nil {
			return nil, err
		}
	}
	b.filled = true
	all := results{}
	for round := range rounds {
		for _, s := range rotated(b.subjects, round) {
			samples, err := turn(s)
			if err == nil {
				err = s.Release(ctx)
			}
			if err == nil && s.pool != nil {
				err = s.pool.settle(ctx)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			all[s.name] = append(all[s.name], samples...)
		}
	}
	return all, nil
}

func rotated[T any](items []T, by int) []T {
	by %= len(items)
	return slices.Concat(items[by:], items[:by])
}

// add reports a percentile of each subject's samples. The targets are ratios to OpenSandbox.
func (b *Bench) add(measure, unit string, all results, percentile int, targets map[string]float64) {
	b.addRows(measure, unit, all, percentile, targets, report.Row.AtMost)
}

func (b *Bench) addRows(measure, unit string, all results, percentile int, targets map[string]float64, judge func(report.Row, float64) report.Row) {
	names := []string{b.pools[0].name}
	for _, s := range b.subjects {
		names = append(names, s.name)
	}
	for _, name := range names {
		if len(all[name]) == 0 {
			continue
		}
		row := report.Row{Measure: measure, Subject: name, Value: all[name].Percentile(percentile), Unit: unit}
		if b.peer != nil && name != b.peer.name && len(all[b.peer.name]) > 0 {
			row = row.Per(b.peer.name, all[b.peer.name].Percentile(percentile))
		}
		if target, set := targets[name]; set && row.Against == openSandboxName {
			row = judge(row, target)
		}
		b.out.Add(row)
	}
}
