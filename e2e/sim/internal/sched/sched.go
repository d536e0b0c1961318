// Package sched runs the simulation's events one at a time, in the order of a fake clock.
//
// Code that blocks runs as a task: a coroutine that gives way only when it sleeps or waits. So the order of everything
// follows from the delays that are asked for, and a run repeats exactly.
package sched

import (
	"container/heap"
	"time"
)

// Scheduler holds the clock and the events to come.
type Scheduler struct {
	start   time.Time
	elapsed time.Duration
	events  events
	serial  uint64

	running *task
	tasks   []*task
	idle    []*task
}

// New returns a Scheduler whose clock reads start.
func New(start time.Time) *Scheduler { return &Scheduler{start: start} }

// Now reads the clock.
func (s *Scheduler) Now() time.Time { return s.start.Add(s.elapsed) }

// Elapsed returns the time since the start.
func (s *Scheduler) Elapsed() time.Duration { return s.elapsed }

// After calls do once the delay has passed. It must not block.
func (s *Scheduler) After(delay time.Duration, do func()) { s.push(delay, nil, do) }

func (s *Scheduler) push(delay time.Duration, owner *Process, do func()) {
	s.serial++
	heap.Push(&s.events, &event{at: s.elapsed + max(delay, 0), serial: s.serial, owner: owner, do: do})
}

// Step runs the next event that is due by the limit. If there is none, it moves the clock there and returns false.
func (s *Scheduler) Step(limit time.Duration) bool {
	if len(s.events) == 0 || s.events[0].at > limit {
		s.elapsed = max(s.elapsed, limit)
		return false
	}
	e, _ := heap.Pop(&s.events).(*event)
	s.elapsed = e.at
	switch {
	case e.owner == nil:
		e.do()
	case e.owner.dead:
	case e.owner.paused:
		e.owner.parked = append(e.owner.parked, e.do)
	default:
		e.do()
	}
	return true
}

// Process owns events and tasks, so that they can be paused or killed together.
type Process struct {
	s            *Scheduler
	paused, dead bool
	parked       []func()
}

// NewProcess returns a running Process.
func (s *Scheduler) NewProcess() *Process { return &Process{s: s} }

// After is the Scheduler's, for an event that waits while the Process is paused and is dropped if it is killed.
func (p *Process) After(delay time.Duration, do func()) { p.s.push(delay, p, do) }

// Pause stops the Process wherever it is.
func (p *Process) Pause() { p.paused = true }

// Resume continues it. Each event that fell due meanwhile comes after a delay of its own, so their order changes.
func (p *Process) Resume(delay func() time.Duration) {
	for _, do := range p.parked {
		p.After(delay(), do)
	}
	p.paused, p.parked = false, nil
}

// Kill ends the Process wherever it is.
func (p *Process) Kill() { p.dead = true }

// Dead reports whether the Process was killed.
func (p *Process) Dead() bool { return p.dead }

type event struct {
	at     time.Duration
	serial uint64
	owner  *Process
	do     func()
}

type events []*event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

func (e *events) Push(item any) {
	next, _ := item.(*event)
	*e = append(*e, next)
}

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
