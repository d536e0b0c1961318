package tunnel

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// A replica that has no session is dialed again after a quarter of the time since there was news, within these bounds.
	soonestRedial, latestRedial = 100 * time.Millisecond, 30 * time.Second
	// triesPerReplica allows for an address that leads to any replica.
	triesPerReplica = 3
	dialTimeout     = 3 * time.Second
	// askEvery is how often an agent asks a hub that has its gateway off.
	askEvery = 5 * time.Second
)

// Link keeps a session with every replica of the gateway.
type Link struct {
	identity *tls.Certificate
	handler  http.Handler
	// ready reports whether the agent's key is published and it can judge streams.
	ready  func() bool
	points *control.Table[*work.AccessPoint]
	wake   chan struct{}

	mu       sync.Mutex
	dialer   *wire.Dialer
	sessions map[string]*wire.Session
	// news is when there was last a reason to think that dialing would get a new session.
	news time.Time
}

// NewLink returns a member's Link, with a fresh key. Call Wake when ready may have become true.
func NewLink(member string, handler http.Handler, ready func() bool) (*Link, error) {
	l := &Link{
		handler: handler, ready: ready, points: control.TableOf[work.AccessPoint, work.AccessPointList](nil),
		wake: make(chan struct{}, 1), sessions: map[string]*wire.Session{},
	}
	l.points.OnChange(func(_, cur *work.AccessPoint) {
		if cur != nil && slices.Contains(l.missing(), cur) {
			l.Wake()
		}
	})
	var err error
	l.identity, err = wire.NewIdentity(member, nil)
	return l, err
}

// Key returns the public key that the agent must publish.
func (l *Link) Key() string { return wire.KeyOf(l.identity.Leaf) }

// Wake has the replicas that have no session dialed now.
func (l *Link) Wake() {
	l.mu.Lock()
	l.news = time.Now()
	l.mu.Unlock()
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Follow watches the gateway's replicas through a hub's connection, and dials with its configuration, until ctx ends.
// Open sessions outlast it, so that a new credential cuts no stream.
func (l *Link) Follow(ctx context.Context, hub *process.Connection, config *rest.Config) {
	var complaint string
	err := wait.PollUntilContextCancel(ctx, askEvery, true, func(ctx context.Context) (bool, error) {
		call, cancel := context.WithTimeout(ctx, control.CallTimeout)
		defer cancel()
		dialer, err := wire.NewDialer(config)
		if err = cmp.Or(err, hub.List(call, &work.AccessPointList{}, client.Limit(1))); err != nil {
			complain(ctx, &complaint, err, "Waiting for the gateway to be turned on on the hub")
			return false, nil
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.dialer = dialer
		return true, nil
	})
	if err == nil {
		l.Wake()
		hub.Feed(ctx, []control.Feed{l.points})
	}
}

// Run dials until its context ends, which ends the sessions too.
func (l *Link) Run(serving context.Context) {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(serving))
	context.AfterFunc(serving, func() { stop(wire.Errorf(wire.Cut, "the member's agent is stopping: try again")) })
	var complaint string
	for ctx.Err() == nil {
		var again <-chan time.Time
		if l.ready() && len(l.missing()) > 0 {
			complain(ctx, &complaint, l.dialMissing(ctx), "Cannot connect to every replica of the gateway")
			l.mu.Lock()
			again = time.After(wait.Jitter(min(max(time.Since(l.news)/4, soonestRedial), latestRedial), 0.2))
			l.mu.Unlock()
		}
		select {
		case <-ctx.Done():
		case <-l.wake:
		case <-again:
		}
	}
}

// complain logs an error unless it is the last one again.
func complain(ctx context.Context, last *string, err error, message string) {
	if text := fmt.Sprint(err); text != *last && ctx.Err() == nil {
		if *last = text; err != nil {
			log.FromContext(ctx).Error(err, message)
		}
	}
}

func (l *Link) missing() []*work.AccessPoint {
	points := l.points.List()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(points, func(p *work.AccessPoint) bool { return l.sessions[p.Name] != nil })
}

// dialMissing dials for each replica that has no session. It dials one at a time, since two dials might reach the same
// replica, which keeps only the later session.
func (l *Link) dialMissing(ctx context.Context) error {
	var errs []error
	points := l.points.List()
	for _, point := range l.missing() {
		for try := 0; try < triesPerReplica*len(points) && slices.Contains(l.missing(), point); try++ {
			if err := l.dial(ctx, point, points); err != nil && !errors.Is(err, wire.ErrHave) {
				errs = append(errs, err)
				break
			}
		}
	}
	return errors.Join(errs...)
}

// dial gets a session with whichever replica answers, and serves it until it or ctx ends.
func (l *Link) dial(ctx context.Context, point *work.AccessPoint, points []*work.AccessPoint) error {
	l.mu.Lock()
	dialer, have := l.dialer, url.Values{wire.HaveParameter: slices.Sorted(maps.Keys(l.sessions))}
	l.mu.Unlock()
	session, err := dialer.Dial(ctx, wire.Attempt{
		Point: point, Points: points, Path: wire.AgentPath + "?" + have.Encode(), Timeout: dialTimeout,
		Certificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return l.identity, nil },
	})
	if err != nil {
		return err
	}
	replica, err := session.Greeted()
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.sessions[replica] = session
	l.mu.Unlock()
	log.FromContext(ctx).Info("Connected to the gateway", "replica", replica)
	go func() {
		session.Serve(ctx, l.handler, 0)
		log.FromContext(ctx).Info("A session with the gateway has ended", "replica", replica)
		l.mu.Lock()
		if l.sessions[replica] == session {
			delete(l.sessions, replica)
		}
		l.mu.Unlock()
		l.Wake()
	}()
	return nil
}
