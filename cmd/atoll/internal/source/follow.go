package source

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
)

const (
	// pace is the least time between two updates, which bounds the work that a busy fleet causes.
	pace = 250 * time.Millisecond
	// A watch on a hung connection looks like one on a quiet fleet, so the API server is also asked now and then.
	probeInterval = 2 * time.Second
	// An answer that takes probePatience marks the objects as stale, and one that takes probeTimeout ends the watches.
	probePatience = 3 * time.Second
	probeTimeout  = 10 * time.Second
)

var (
	errLate   = fmt.Errorf("a request has waited for more than %s", probePatience)
	errBehind = fmt.Errorf("the watches have not caught up in %s", probeTimeout)
)

// Update is the latest that is known. If Stale is set, it says why that may be out of date.
type Update struct {
	overview.Objects
	// Failed has the Claims that failed and were then deleted since the last Update, which may never have shown them.
	Failed []*atoll.Claim
	Stale  error
}

// Outage says in a sentence or two what the Stale of an Update means, and what to do about it.
func Outage(stale error) string {
	switch {
	case apierrors.IsUnauthorized(stale):
		return "The API server no longer accepts your credential (401). Log in again, and then restart this command."
	case apierrors.IsForbidden(stale):
		return "The API server no longer lets you read this (403). Ask its administrator for the role atoll-view."
	}
	return "The API server does not answer. This resumes when it does."
}

// Follow shows the objects that Read gives, and then shows them again whenever they change and at least every few
// seconds, until ctx ends or show fails. After the first reading it outlasts an API server that is away.
func (c *Cluster) Follow(ctx context.Context, namespace string, show func(Update) error) error {
	reading, err := c.Read(ctx, namespace)
	if err != nil {
		return err
	}
	last := reading.Objects
	if err := show(Update{Objects: last}); err != nil {
		return err
	}
	for {
		// Each outage gets new watches, since old ones would sit out a backoff while what they hold looked current.
		stale, err := c.followUntilStale(ctx, namespace, reading, func(update Update) error {
			last = update.Objects
			return show(update)
		})
		if err != nil {
			return err
		}
		for stale != nil {
			if ctx.Err() != nil {
				return nil
			}
			last.Now = c.Now()
			if err := show(Update{Objects: last, Stale: stale}); err != nil {
				return err
			}
			sleep(ctx, time.Second)
			if stale = c.probe(ctx, namespace); stale == nil {
				// The user's rights may have changed too, so the reading is made anew.
				reading, stale = c.Read(ctx, namespace)
			}
		}
	}
}

func (c *Cluster) followUntilStale(ctx context.Context, namespace string, reading Reading, show func(Update) error) (stale, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	w := &watches{cluster: c, fail: cancel, changed: make(chan struct{}, 1)}
	defer w.running.Wait()
	defer cancel(nil)

	claims := start[*atoll.Claim](ctx, w, true, &atoll.Claim{}, &atoll.ClaimList{}, namespace)
	pools := start[*atoll.Pool](ctx, w, reading.Hub, &atoll.Pool{}, &atoll.PoolList{}, namespace)
	members := start[*atoll.Member](ctx, w, reading.Hub && !reading.MembersHidden, &atoll.Member{}, &atoll.MemberList{}, "")
	var polled atomic.Pointer[Update]
	polled.Store(&Update{Objects: reading.Objects})
	w.running.Go(func() {
		for sleep(ctx, probeInterval) {
			c.poll(ctx, w, namespace, &polled)
		}
	})
	started, synced := time.Now(), make(chan struct{})
	w.running.Go(func() {
		if cache.WaitForCacheSync(ctx.Done(), w.synced...) {
			close(synced)
			w.wake()
		}
	})
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx), nil
		case <-w.changed:
		}
		update := *polled.Load()
		select {
		case <-synced:
			update.Pools, update.Claims, update.Members = pools(), claims(), members()
		default:
			if update.Stale == nil && time.Since(started) < probeTimeout {
				continue
			}
			update.Stale = cmp.Or(update.Stale, errBehind)
		}
		update.Failed, update.Now = w.takeFailed(), c.Now()
		if err := show(update); err != nil {
			return nil, err
		}
		sleep(ctx, pace)
	}
}

// poll checks that the API server answers in time, and on the hub reads again what no watch follows.
func (c *Cluster) poll(ctx context.Context, w *watches, namespace string, polled *atomic.Pointer[Update]) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	before := polled.Load()
	defer time.AfterFunc(probePatience, func() {
		polled.CompareAndSwap(before, &Update{Objects: before.Objects, Stale: errLate})
		w.wake()
	}).Stop()

	next := &Update{Objects: before.Objects}
	err := c.probe(ctx, namespace)
	if err == nil && next.Controller != nil {
		err = c.readProcesses(ctx, &next.Objects)
	}
	if err != nil {
		w.fail(err)
		return
	}
	polled.Store(next)
	w.wake()
}

func (c *Cluster) probe(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return c.List(ctx, &atoll.ClaimList{}, client.InNamespace(namespace), client.Limit(1))
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
