package runner

import (
	"context"
	"slices"
	"time"

	"github.com/atoll-dev/atoll/pkg/control"
)

// queue runs a loop's passes as controller-runtime's priority queue does. In particular a key has only one entry, so an
// earlier wake-up replaces a later one.
type queue struct {
	p       *Process
	loop    *control.Loop
	entries map[control.Key]*entry
	order   []*entry
	ready   []*entry
	running int
	// periodic is set for a loop that runs on a timer.
	periodic bool
}

type entry struct {
	key control.Key
	// due counts while the entry is waiting.
	due                     time.Duration
	waiting, ready, running bool
	failures                int
	// timers counts the times that due was set.
	timers int
	// audit is set if the next pass is one of Audit's.
	audit *audit
}

// AddAfter implements control.Queue.
func (q *queue) AddAfter(key control.Key, delay time.Duration) {
	e := q.entries[key]
	if e == nil {
		e = &entry{key: key}
		q.entries[key], q.order = e, append(q.order, e)
	}
	if delay == 0 || delay <= promptly && !q.periodic {
		q.p.wakeUps++
	}
	due := q.p.world.Clock.Elapsed() + delay
	if e.ready || (e.waiting && e.due <= due) {
		return
	}
	e.timers++
	e.due, e.waiting = due, true
	timer := e.timers
	q.p.After(delay, func() {
		if e.timers == timer {
			e.waiting, e.ready = false, true
			q.ready = append(q.ready, e)
			q.dispatch()
		}
	})
}

func (q *queue) dispatch() {
	for q.running < q.loop.Workers {
		i := slices.IndexFunc(q.ready, func(e *entry) bool { return !e.running })
		if i < 0 {
			return
		}
		e := q.ready[i]
		q.ready = slices.Delete(q.ready, i, i+1)
		e.ready, e.running = false, true
		q.running++
		q.p.Go(q.p.world.Dice.Delay(10*time.Microsecond, time.Millisecond), func() { q.pass(e) })
	}
}

func (q *queue) pass(e *entry) {
	ctx := q.p.world.Context
	if e.audit != nil {
		ctx, e.audit = context.WithValue(ctx, auditKey{}, e.audit), nil
	}
	err := q.loop.Run(ctx, e.key)
	q.p.world.Passed(q.p, q.loop.Name, e.key, err)
	if err != nil {
		q.AddAfter(e.key, min(5*time.Millisecond<<min(e.failures, 20), 10*time.Second))
		e.failures++
	} else {
		e.failures = 0
	}
	e.running = false
	q.running--
	q.dispatch()
}
