package sched

import (
	"fmt"
	"iter"
	"runtime/debug"
	"sync"
	"time"
)

// task is a coroutine. It is reused, since growing a new stack would cost more than most passes.
type task struct {
	owner  *Process
	body   func()
	yield  func(struct{}) bool
	resume func()
	stop   func()
}

// closed unwinds the tasks that are still blocked when the Scheduler is closed.
type closed struct{}

// Go starts a task after a delay.
func (p *Process) Go(delay time.Duration, body func()) {
	p.After(delay, func() {
		t := p.s.idleTask()
		t.owner, t.body = p, body
		t.resume()
	})
}

func (s *Scheduler) idleTask() *task {
	if last := len(s.idle) - 1; last >= 0 {
		t := s.idle[last]
		s.idle = s.idle[:last]
		return t
	}
	t := &task{}
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (closed{}) {
				panic(fmt.Sprintf("%v\n%s", cause, debug.Stack()))
			}
		}()
		for t.yield = yield; ; t.block() {
			t.body()
			s.idle = append(s.idle, t)
		}
	})
	t.stop = stop
	t.resume = func() {
		s.running = t
		next()
		s.running = nil
	}
	s.tasks = append(s.tasks, t)
	return t
}

func (t *task) block() {
	if !t.yield(struct{}{}) {
		panic(closed{})
	}
}

func (t *task) wake(delay time.Duration) { t.owner.After(delay, t.resume) }

// Close frees the tasks.
func (s *Scheduler) Close() {
	for _, t := range s.tasks {
		s.running = t
		t.stop()
	}
}

// Sleep blocks the running task.
func (s *Scheduler) Sleep(delay time.Duration) {
	s.running.wake(delay)
	s.running.block()
}

// Parallel calls do for 0 to n-1 in up to limit tasks, and blocks the running task until all have returned.
func (s *Scheduler) Parallel(n, limit int, do func(int)) {
	parent, next, workers := s.running, 0, min(n, limit)
	if workers <= 0 {
		return
	}
	for range workers {
		parent.owner.Go(0, func() {
			for next < n {
				next++
				do(next - 1)
			}
			if workers--; workers == 0 {
				parent.wake(0)
			}
		})
	}
	parent.block()
}

// NewMutex returns a lock for tasks.
func (s *Scheduler) NewMutex() sync.Locker { return &mutex{s: s} }

type mutex struct {
	s       *Scheduler
	held    bool
	waiting []*task
}

func (m *mutex) Lock() {
	if m.held {
		m.waiting = append(m.waiting, m.s.running)
		m.s.running.block()
	}
	m.held = true
}

func (m *mutex) Unlock() {
	if len(m.waiting) == 0 {
		m.held = false
		return
	}
	m.waiting[0].wake(0)
	m.waiting = m.waiting[1:]
}
