package runner

import (
	"slices"
	"time"
)

// promptly is the longest that a loop may put work off in order to do it in one pass.
const promptly = 2 * time.Second

// audit is in the context of a pass that nothing asked for.
type audit struct {
	queue *queue
	entry *entry
	// wakeUps is the process's count when the audit began.
	wakeUps int
}

type auditKey struct{}

func (q *queue) busy() bool {
	soon := q.p.world.Clock.Elapsed()
	if !q.periodic {
		soon += promptly
	}
	return slices.ContainsFunc(q.order, func(e *entry) bool {
		return e.ready || e.running || e.failures > 0 || e.waiting && e.due <= soon
	})
}

// Audit runs a pass for every key, if the process is at rest. If such a pass changes anything before the next
// wake-up, there was work to do and nothing had woken a loop for it. Loops that run on a timer are left out.
func (p *Process) Audit() {
	if slices.ContainsFunc(p.queues, (*queue).busy) {
		return
	}
	for _, q := range p.queues {
		if q.periodic {
			continue
		}
		for _, e := range q.order {
			e.ready, e.audit = true, &audit{q, e, p.wakeUps}
			q.ready = append(q.ready, e)
		}
		q.dispatch()
	}
}

// Resume lets a paused process go on. That counts as a wake-up, since its timers have run out meanwhile.
func (p *Process) Resume(delay func() time.Duration) {
	p.wakeUps++
	p.Process.Resume(delay)
}
