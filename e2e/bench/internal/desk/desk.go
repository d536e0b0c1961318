// Package desk makes claims, of Atoll or of a peer, and times each from before its create to the watch event that shows
// it ready with its addresses.
package desk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
)

const (
	patience = 5 * time.Minute
	// parallelDeletes is how many claims are released at once.
	parallelDeletes = 16
)

// Kind describes one system's claims.
type Kind[T any] struct {
	Claims kube.Collection[T]
	New    func(name string, replicas int) *T
	// Addresses returns nothing until the claim is ready.
	Addresses func(*T) []string
	// Serve, if set, stands in for a controller.
	Serve func(ctx context.Context, name string, replicas int) error
}

// Desk makes the claims of one Kind, and holds them until Release.
type Desk struct {
	create func(ctx context.Context, name string, replicas int) error
	delete func(ctx context.Context, name string) error
	prefix string

	mu     sync.Mutex
	serial int
	// made holds the addresses of each claim that has not been released.
	made    map[string][]string
	waiting map[string]waiter
	holders map[string]string
	twice   int
}

type waiter struct {
	replicas int
	ready    chan time.Time
}

// Open returns a Desk that watches until ctx ends. The names of its claims start with the prefix.
func Open[T any, P kube.Object[T]](ctx context.Context, prefix string, kind Kind[T]) (*Desk, error) {
	d := &Desk{prefix: prefix, delete: kind.Claims.Delete, made: map[string][]string{}, waiting: map[string]waiter{}, holders: map[string]string{}}
	d.create = func(ctx context.Context, name string, replicas int) error {
		if err := kind.Claims.Create(ctx, kind.New(name, replicas)); err != nil || kind.Serve == nil {
			return err
		}
		return kind.Serve(ctx, name, replicas)
	}
	_, err := kube.Watch[T, P](ctx, kind.Claims, func(claim *T) { d.see(P(claim).GetName(), kind.Addresses(claim)) })
	return d, err
}

func (d *Desk) see(name string, addresses []string) {
	now := time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	w, waits := d.waiting[name]
	if !waits || len(addresses) < w.replicas {
		return
	}
	delete(d.waiting, name)
	for _, address := range addresses {
		if d.holders[address] != "" {
			d.twice++
		}
		d.holders[address] = name
	}
	d.made[name] = addresses
	w.ready <- now
}

// Claim makes one claim, and returns when it began and when it was seen ready.
func (d *Desk) Claim(ctx context.Context, replicas int) (began, ready time.Time, err error) {
	_, wait := d.expect(replicas)
	began = time.Now()
	ready, err = wait(ctx)
	return began, ready, err
}

// expect names the next claim, and returns a function that makes it and waits until it is ready.
func (d *Desk) expect(replicas int) (name string, wait func(context.Context) (time.Time, error)) {
	w := waiter{replicas: replicas, ready: make(chan time.Time, 1)}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serial++
	name = d.prefix + "-" + strconv.Itoa(d.serial)
	d.waiting[name], d.made[name] = w, nil
	return name, func(ctx context.Context) (ready time.Time, err error) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := d.create(ctx, name, replicas); err != nil {
			return ready, err
		}
		select {
		case ready = <-w.ready:
			return ready, nil
		case <-ctx.Done():
			return ready, fmt.Errorf("waiting for claim %s: %w", name, ctx.Err())
		}
	}
}

// Series makes n claims of one replica, each once the last is ready and no sooner than a pace after it began.
// It returns their times in milliseconds.
func (d *Desk) Series(ctx context.Context, n int, pace time.Duration) (times report.Samples, err error) {
	for range n {
		began, ready, err := d.Claim(ctx, 1)
		if err != nil {
			return nil, err
		}
		times = append(times, report.Millis(ready.Sub(began)))
		time.Sleep(time.Until(began.Add(pace)))
	}
	return times, nil
}

// Burst makes n claims at once, and returns the milliseconds until the last is ready.
func (d *Desk) Burst(ctx context.Context, n, replicas int) (float64, error) {
	start, times := time.Now(), make(report.Samples, n)
	err := kube.Each(ctx, n, n, func(ctx context.Context, i int) error {
		_, ready, err := d.Claim(ctx, replicas)
		times[i] = report.Millis(ready.Sub(start))
		return err
	})
	return times.Percentile(100), err
}

// Release deletes the claims made so far.
func (d *Desk) Release(ctx context.Context) error {
	d.mu.Lock()
	made := slices.Sorted(maps.Keys(d.made))
	d.mu.Unlock()
	return kube.Each(ctx, len(made), parallelDeletes, func(ctx context.Context, i int) error { return d.release(ctx, made[i]) })
}

func (d *Desk) release(ctx context.Context, name string) error {
	d.mu.Lock()
	for _, address := range d.made[name] {
		delete(d.holders, address)
	}
	delete(d.made, name)
	d.mu.Unlock()
	return d.delete(ctx, name)
}

// GivenTwice counts the addresses that a claim was given while another held them.
func (d *Desk) GivenTwice() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.twice
}
