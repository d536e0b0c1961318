package control

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Key names what a pass works on.
type Key = types.NamespacedName

// KeyOf returns an object's Key.
func KeyOf(obj client.Object) Key { return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()} }

// Pass reconciles one key. It returns when the key next needs one though nothing changes, or the zero time.
// The deadline holds even with an error, which is retried with backoff.
type Pass func(ctx context.Context, key Key) (time.Time, error)

// Queue takes a Loop's wake-ups. It must run at most one pass for a key at a time, and start one no later than the
// earliest time asked for.
type Queue interface {
	AddAfter(key Key, delay time.Duration)
}

// Loop is a Pass and its wake-ups.
type Loop struct {
	Name    string
	Workers int

	pass  Pass
	clock clock.PassiveClock

	mu    sync.Mutex
	queue Queue
	// pending holds the keys that were woken before there was a Queue, in order and each once.
	pending   []Key
	isPending sets.Set[Key]
}

// Attach gives the Loop its Queue. Call it once the tables that the Loop reads are synced.
func (l *Loop) Attach(q Queue) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = q
	for _, key := range l.pending {
		q.AddAfter(key, 0)
	}
	l.pending, l.isPending = nil, nil
}

// Wake asks for a pass now.
func (l *Loop) Wake(key Key) { l.WakeAfter(key, 0) }

// WakeAfter asks for a pass within the delay, so that wake-ups that come close together share one.
func (l *Loop) WakeAfter(key Key, delay time.Duration) {
	l.mu.Lock()
	q := l.queue
	if q == nil && !l.isPending.Has(key) {
		l.pending, l.isPending = append(l.pending, key), l.isPending.Insert(key)
	}
	l.mu.Unlock()
	if q != nil {
		q.AddAfter(key, delay)
	}
}

// Run makes one pass and schedules the next one that it asks for. The caller retries an error.
func (l *Loop) Run(ctx context.Context, key Key) error {
	next, err := l.pass(ctx, key)
	if !next.IsZero() {
		l.WakeAfter(key, max(0, next.Sub(l.clock.Now())))
	}
	return err
}

// Loops collects the loops of a process as its parts make them.
type Loops struct {
	Env Env
	All []*Loop
}

// Add returns a new Loop, which keeps its wake-ups until it has a Queue.
func (l *Loops) Add(name string, workers int, pass Pass) *Loop {
	l.All = append(l.All, &Loop{Name: name, Workers: workers, pass: pass, clock: l.Env.Clock, isPending: sets.New[Key]()})
	return l.All[len(l.All)-1]
}
