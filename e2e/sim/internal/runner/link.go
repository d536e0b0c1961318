package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Weather is how unreliable every link is.
type Weather struct {
	// Latency and Lag are the longest that a call takes each way, and that a watch event takes.
	Latency, Lag time.Duration
	// Fail is the chance that a call fails. Ambiguous is the chance that a write commits and reports failure, and Late
	// that it reports failure and commits afterwards.
	Fail, Ambiguous, Late float64
	// Crash is the chance that the process dies at a write, just before or after it commits.
	Crash float64
	// Slow is the chance that one leg of a call takes seconds, and Depose that the process freezes just before a write
	// and another takes its place.
	Slow, Depose float64
}

// Fair is the Weather without faults.
var Fair = Weather{Latency: 3 * time.Millisecond, Lag: 5 * time.Millisecond}

const shortest = 100 * time.Microsecond

// LinkState is whether a Link carries anything.
type LinkState int

// The states.
const (
	Up LinkState = iota
	// Refused fails calls at once, as when the API server is down.
	Refused
	// Cut lets calls hang until they time out.
	Cut
)

// Link is the way from one place to an API server. It outlives the processes that use it.
type Link struct {
	// Failing names a kind for which every call fails.
	Failing string

	server  *apiserver.Server
	state   LinkState
	watches []*watch
}

// NewLink returns a Link that is up.
func NewLink(server *apiserver.Server) *Link {
	l := &Link{}
	l.Redirect(server)
	return l
}

// Redirect makes the Link lead to another server.
func (l *Link) Redirect(server *apiserver.Server) {
	l.server = server
	server.Observe(func(c apiserver.Change) {
		if l.server == server {
			for _, w := range l.watches {
				w.offer(c)
			}
		}
	})
	for _, w := range l.watches {
		w.relist()
	}
}

// State returns the Link's state.
func (l *Link) State() LinkState { return l.state }

// Set changes the Link's state. Once it is up again, each watch either resumes or starts from a new list.
func (l *Link) Set(state LinkState) {
	was := l.state
	if l.state = state; state != Up || was == Up {
		return
	}
	for _, w := range l.watches {
		if w.p.world.Dice.Chance(0.5) {
			w.relist()
		} else {
			w.pumpAfter(w.p.world.Dice.Delay(time.Millisecond, 2*time.Second))
		}
	}
}

func (l *Link) add(w *watch) {
	l.watches = append(slices.DeleteFunc(l.watches, func(w *watch) bool { return w.p.Dead() }), w)
}

var (
	errRefused  = errors.New("connection refused")
	errTimeout  = fmt.Errorf("no answer: %w", context.DeadlineExceeded)
	errInjected = apierrors.NewInternalError(errors.New("injected fault"))
)

// transport carries a process's calls. The process gives way to others on each leg of each call.
func (p *Process) transport(l *Link) apiserver.Transport {
	w := p.world
	return func(ctx context.Context, r apiserver.Request) (client.Object, error) {
		write := r.Verb != "get" && r.Verb != "list"
		a, _ := ctx.Value(auditKey{}).(*audit)
		unasked := a != nil && a.wakeUps == p.wakeUps
		if write && w.Dice.Chance(w.Weather.Depose) {
			p.OnFreeze()
		}
		w.Clock.Sleep(w.latency())
		switch {
		case l.state == Refused:
			return nil, errRefused
		case l.state == Cut:
			w.Clock.Sleep(control.CallTimeout)
			return nil, errTimeout
		case w.Dice.Chance(w.Weather.Fail), l.Failing != "" && l.Failing == apiserver.KindOf(r.Object):
			return nil, errInjected
		case write && w.Dice.Chance(w.Weather.Late):
			server := l.server
			w.Clock.After(w.Dice.Delay(time.Millisecond, 15*time.Second), func() { _, _ = p.serve(server, r) })
			return nil, errInjected
		case write && w.Dice.Chance(w.Weather.Crash):
			if w.Dice.Chance(0.5) {
				_, _ = p.serve(l.server, r)
			}
			p.Crash()
			w.Clock.Sleep(0)
		}

		version := l.server.Version()
		answer, err := p.serve(l.server, r)
		if unasked && l.server.Version() != version {
			w.Overslept(p, a.queue.loop.Name, a.entry.key, r)
		}
		w.Clock.Sleep(w.latency())
		switch {
		case l.state == Cut || write && w.Dice.Chance(w.Weather.Ambiguous/4):
			w.Clock.Sleep(control.CallTimeout)
			return nil, errTimeout
		case write && w.Dice.Chance(w.Weather.Ambiguous):
			return nil, errInjected
		}
		return answer, err
	}
}

func (p *Process) serve(server *apiserver.Server, r apiserver.Request) (client.Object, error) {
	p.world.Actor = p
	defer func() { p.world.Actor = nil }()
	answer, err := r.Serve(server)
	p.world.Served(p, server, r, err)
	return answer, err
}
