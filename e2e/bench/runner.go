package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/atoll-dev/atoll/e2e/bench/internal/cost"
	"github.com/atoll-dev/atoll/e2e/bench/internal/queue"
	"github.com/atoll-dev/atoll/e2e/bench/internal/reach"
	"github.com/atoll-dev/atoll/e2e/bench/internal/repair"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/sandboxes"
	"github.com/atoll-dev/atoll/e2e/bench/internal/scale"
	"github.com/atoll-dev/atoll/e2e/bench/internal/speed"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

// The parts, by the fleet that they share. Each scale part has fleets of its own.
var (
	speedParts  = []string{"fill", "single", "paced", "burst", "batch", "cost", "sustained"}
	queueParts  = []string{"queue"}
	repairParts = []string{"writes", "stall", "replacement", "failover"}
	reachParts  = []string{"exec", "port", "cuts", "crowd"}
	kindParts   = []string{"sandboxes"}
	scaleParts  = []string{"hub", "agent", "sizes"}
)

// runner runs the chosen parts, on one fleet at a time.
type runner struct {
	parts    []string
	rounds   int
	percents []int
	peer     speed.Peer
	dir      string
	out      *report.Report
}

// step is the work of one part.
type step struct {
	part string
	do   func(context.Context) error
}

func (r *runner) run(ctx context.Context) (err error) {
	if r.dir == "" {
		if r.dir, err = os.MkdirTemp("", "atoll-bench-"); err != nil {
			return err
		}
		defer func() {
			if err == nil || ctx.Err() != nil {
				_ = os.RemoveAll(r.dir)
			} else {
				err = fmt.Errorf("%w (the logs are in %s)", err, r.dir)
			}
		}()
	}
	if err := r.onFleet(ctx, "speed", speed.Fleet, speedParts, r.speed); err != nil {
		return err
	}
	if err := r.onFleet(ctx, "queue", queue.Fleet, queueParts, func(ctx context.Context, f *fleet.Fleet) error {
		return r.steps(ctx, step{"queue", func(ctx context.Context) error { return queue.Measure(ctx, f, r.out) }})
	}); err != nil {
		return err
	}
	if err := r.onFleet(ctx, "repair", repair.Fleet, repairParts, r.repair); err != nil {
		return err
	}
	if err := r.onFleet(ctx, "reach", reach.Fleet, reachParts, r.reach); err != nil {
		return err
	}
	if err := r.steps(ctx, step{"sandboxes", func(ctx context.Context) error { return sandboxes.Measure(ctx, r.rounds, r.out) }}); err != nil {
		return err
	}
	return r.scale(ctx)
}

func (r *runner) speed(ctx context.Context, f *fleet.Fleet) error {
	b, err := speed.New(ctx, f, r.peer, r.rounds, r.out)
	if err == nil {
		err = r.steps(ctx, step{"fill", b.Fill}, step{"single", b.Single}, step{"paced", b.Paced}, step{"burst", b.Burst}, step{"batch", b.Batch},
			step{"cost", b.Cost}, step{"sustained", b.Sustained})
	}
	return errors.Join(err, b.Close(ctx))
}

func (r *runner) repair(ctx context.Context, f *fleet.Fleet) error {
	return r.steps(ctx,
		step{"writes", func(ctx context.Context) error { return cost.Writes(ctx, f, r.rounds, r.out) }},
		step{"stall", func(ctx context.Context) error { return cost.Stall(ctx, f, r.out) }},
		step{"replacement", func(ctx context.Context) error { return repair.Replacement(ctx, f, r.out) }},
		step{"failover", func(ctx context.Context) error { return repair.Failover(ctx, f, r.rounds, r.out) }},
	)
}

func (r *runner) reach(ctx context.Context, f *fleet.Fleet) error {
	b, err := reach.New(ctx, f, r.rounds, r.out)
	if err != nil {
		return err
	}
	return r.steps(ctx, step{"exec", b.Exec}, step{"port", b.Port}, step{"cuts", b.Cuts}, step{"crowd", b.Crowd})
}

func (r *runner) scale(ctx context.Context) error {
	for _, part := range []struct {
		name    string
		fleet   fleet.Options
		measure func(context.Context, *fleet.Fleet, int, *report.Report) error
	}{{"hub", scale.HubFleet, scale.Hub}, {"agent", scale.AgentFleet, scale.Agent}} {
		for _, percent := range r.percents {
			if err := r.onFleet(ctx, fmt.Sprintf("%s-%d", part.name, percent), part.fleet, []string{part.name}, func(ctx context.Context, f *fleet.Fleet) error {
				return r.steps(ctx, step{part.name, func(ctx context.Context) error { return part.measure(ctx, f, percent, r.out) }})
			}); err != nil {
				return err
			}
		}
	}
	return r.steps(ctx, step{"sizes", func(context.Context) error { return scale.Sizes(r.out) }})
}

// onFleet starts a fleet for some parts, if any of them was chosen.
func (r *runner) onFleet(ctx context.Context, name string, options fleet.Options, parts []string, do func(context.Context, *fleet.Fleet) error) error {
	if !slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(r.parts, part) }) {
		return nil
	}
	options.Dir, options.Progress = filepath.Join(r.dir, name), os.Stderr
	f, err := fleet.Up(ctx, options)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	err = do(ctx, f)
	cancel()
	return errors.Join(err, f.Down(ctx))
}

func (r *runner) steps(ctx context.Context, steps ...step) error {
	for _, s := range steps {
		if !slices.Contains(r.parts, s.part) {
			continue
		}
		start := time.Now()
		if err := s.do(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.part, err)
		}
		fmt.Fprintf(os.Stderr, "Measured %s in %s\n", s.part, time.Since(start).Round(time.Second))
	}
	return nil
}
