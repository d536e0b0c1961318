// Package runner runs the hub's and the agent's real tables and loops on the simulation's scheduler. It stands in for
// client-go and controller-runtime, and is as unreliable as they and a network are allowed to be.
package runner

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/sched"
	"github.com/atoll-dev/atoll/pkg/control"
)

// World is what all processes share.
type World struct {
	Clock   *sched.Scheduler
	Dice    dice.Dice
	Context context.Context
	Weather Weather
	// Actor is the process whose call is being served, if any is.
	Actor *Process

	// Served is called after a server has answered a call, and Passed after each pass.
	Served func(*Process, *apiserver.Server, apiserver.Request, error)
	Passed func(p *Process, loop string, key control.Key, err error)
	// Overslept is called when a pass that nothing had asked for finds work to do.
	Overslept func(p *Process, loop string, key control.Key, r apiserver.Request)
}

func (w *World) latency() time.Duration {
	if w.Dice.Chance(w.Weather.Slow) {
		return w.Dice.Delay(100*time.Millisecond, 4*time.Second)
	}
	return w.Dice.Delay(shortest, w.Weather.Latency)
}

// Process is one run of the hub or of an agent.
type Process struct {
	*sched.Process
	Name string
	// Member is the member that an agent serves.
	Member string
	// Deposed is set once another process has taken its place.
	Deposed bool
	// OnCrash is called when the process dies by Crash, and OnFreeze when the Weather has it deposed.
	OnCrash, OnFreeze func()

	world *World
	// watches are in the order they were added. The loops start once those in needed have been listed.
	watches, needed []*watch
	loops           []*control.Loop
	queues          []*queue
	periodic        []string
	// wakeUps counts the prompt wake-ups.
	wakeUps int
}

// NewProcess returns a process with nothing to run yet.
func (w *World) NewProcess(name string) *Process {
	return &Process{Process: w.Clock.NewProcess(), Name: name, world: w}
}

// Now implements clock.PassiveClock.
func (p *Process) Now() time.Time { return p.world.Clock.Now() }

// Since implements clock.PassiveClock.
func (p *Process) Since(t time.Time) time.Duration { return p.Now().Sub(t) }

// Env returns the surroundings to build the process's loops with.
func (p *Process) Env() control.Env {
	return control.Env{
		Clock: p, Event: func(client.Object, string, string, string) {},
		Parallel: p.world.Clock.Parallel, NewMutex: p.world.Clock.NewMutex,
	}
}

// Client returns a client that calls over a link.
func (p *Process) Client(l *Link) client.Client { return apiserver.NewClient(p.transport(l)) }

// Watch feeds tables over a link. If they are needed, the loops wait for their first list.
func (p *Process) Watch(l *Link, needed bool, feeds []control.Feed) {
	for _, feed := range feeds {
		feed.Connect(p.Client(l))
		like, _, options := feed.Watches()
		w := &watch{p: p, link: l, feed: feed, filter: apiserver.NewFilter(like, options)}
		if p.watches = append(p.watches, w); needed {
			p.needed = append(p.needed, w)
		}
		l.add(w)
		w.relist()
	}
}

// Run runs loops once the needed tables are synced. Periodic names those that run on a timer.
func (p *Process) Run(loops []*control.Loop, periodic ...string) {
	p.loops, p.periodic = loops, periodic
}

func (p *Process) startLoops() {
	if p.queues != nil || slices.ContainsFunc(p.needed, func(w *watch) bool { return !w.feed.Synced() }) {
		return
	}
	for _, loop := range p.loops {
		q := &queue{p: p, loop: loop, entries: map[control.Key]*entry{}, periodic: slices.Contains(p.periodic, loop.Name)}
		p.queues = append(p.queues, q)
		loop.Attach(q)
	}
}

// Connected reports whether all the links of the process are up.
func (p *Process) Connected() bool {
	return !slices.ContainsFunc(p.watches, func(w *watch) bool { return w.link.state != Up })
}

// Crash kills the process.
func (p *Process) Crash() {
	if !p.Dead() {
		p.Kill()
		p.OnCrash()
	}
}

// StallWatch keeps one table stale for a while.
func (p *Process) StallWatch(lasting time.Duration) {
	dice.Pick(p.world.Dice, p.watches...).heldUntil = p.world.Clock.Elapsed() + lasting
}

// StallWatchOf keeps the table of one kind stale for a while.
func (p *Process) StallWatchOf(kind string, lasting time.Duration) {
	for _, w := range p.watches {
		if like, _, _ := w.feed.Watches(); apiserver.KindOf(like) == kind {
			w.heldUntil = p.world.Clock.Elapsed() + lasting
		}
	}
}

// BreakWatch makes one table miss events, and start again from a list.
func (p *Process) BreakWatch() { dice.Pick(p.world.Dice, p.watches...).relist() }
