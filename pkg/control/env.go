// Package control is the frame that the hub's and the agent's controllers are written in.
//
// A Table caches one kind and shows a process its own writes at once. A Loop is a reconcile function and its queue.
// An Env is everything else that a pass takes from its surroundings. Nothing built from them starts a goroutine or
// reads the wall clock, so the same controllers run under controller-runtime and in the deterministic simulation.
//
// It is not part of Atoll's Go API.
package control

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/names"
)

// Env is what a pass takes from its surroundings.
type Env struct {
	Clock clock.PassiveClock
	// Event records a Kubernetes Event of type Normal or Warning.
	Event func(regarding client.Object, eventType, reason, message string)
	// Parallel calls do for 0 to n-1, at most limit at once, and returns when all have.
	Parallel func(n, limit int, do func(i int))
	// NewMutex makes a lock that may be held across an API call.
	NewMutex func() sync.Locker
}

// maxNote is the most bytes that the API server accepts in an Event.
const maxNote = 1024

// RealEnv is the Env of a running process.
func RealEnv(recorder events.EventRecorder) Env {
	return Env{
		Clock: clock.RealClock{},
		Event: func(regarding client.Object, eventType, reason, message string) {
			recorder.Eventf(regarding, nil, eventType, reason, reason, "%s", names.Clip(message, maxNote))
		},
		Parallel: func(n, limit int, do func(int)) {
			if n == 1 {
				do(0)
				return
			}
			workqueue.ParallelizeUntil(context.Background(), limit, n, do)
		},
		NewMutex: func() sync.Locker { return &sync.Mutex{} },
	}
}

// Each calls do for every item, at most limit at once. It returns the error of the first item that had one.
func Each[T any](env Env, limit int, items []T, do func(T) error) error {
	if len(items) == 0 {
		return nil
	}
	errs := make([]error, len(items))
	env.Parallel(len(items), limit, func(i int) { errs[i] = do(items[i]) })
	return cmp.Or(errs...)
}

// Earliest returns the earlier of two deadlines, where the zero time means none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// Latest returns the later of two times.
func Latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Due reports whether a deadline has come. If it has not, wakeAt is brought forward to it.
func Due(deadline, now time.Time, wakeAt *time.Time) bool {
	if now.Before(deadline) {
		*wakeAt = Earliest(*wakeAt, deadline)
		return false
	}
	return true
}

// OneIf returns 1 for true and 0 for false, to count or to sort by a condition.
func OneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Wrap says what was being done when an error came. It returns nil if none did.
func Wrap(err error, doing string, names ...any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(doing, names...), err)
}
