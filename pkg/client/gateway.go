package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// reconnecting is how long a stream is tried again while the gateway, or the member's agent, is not there.
	reconnecting = 8 * time.Second
	redialAfter  = 100 * time.Millisecond
	// firstDial is short, since a Service still leads to a dead replica for a while. It doubles each time that it runs out.
	firstDial   = 2 * time.Second
	idleSession = 30 * time.Second
)

// gateway opens streams in one namespace, which share a session while it lasts.
type gateway struct {
	config    *rest.Config
	api       rest.Interface
	namespace string

	// dialing is the lock of what follows. It is a channel, so that a wait for it can end with a context.
	dialing chan struct{}
	current *session
}

type session struct {
	conn *http.ClientConn
	// transport adds the user's credential.
	transport http.RoundTripper
	// spent is set once it should get no new stream.
	spent atomic.Bool
	// url is where a link's path goes.
	url string
}

// stream is a wire.Stream with this package's errors.
type stream struct {
	*wire.Stream
	claim string
	// input is written only once the stream is open, so a refusal loses none of it.
	input *io.PipeWriter
	url   string
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	return n, streamError(s.claim, err, ErrCut)
}

// open opens a stream, which ends with ctx. It tries again only after a failure that has surely started nothing.
func (g *gateway) open(ctx context.Context, r wire.Request) (*stream, error) {
	r.Namespace = g.namespace
	err := r.Check()
	for deadline, timeout := time.Now().Add(reconnecting), firstDial; err == nil; {
		var s *stream
		start := time.Now()
		if s, err = g.try(ctx, r, timeout); err == nil {
			return s, nil
		}
		if wire.AsError(err).Reason != wire.NotConnected || time.Now().After(deadline) {
			break
		}
		if time.Since(start) >= timeout {
			timeout *= 2
		}
		select {
		case <-ctx.Done():
		case <-time.After(redialAfter):
			err = nil
		}
	}
	return nil, streamError(r.Claim, cmp.Or(context.Cause(ctx), err), ErrRefused)
}

func (g *gateway) try(ctx context.Context, r wire.Request, dialTimeout time.Duration) (*stream, error) {
	session, err := g.session(ctx, dialTimeout)
	if err != nil {
		return nil, err
	}
	input, writer := io.Pipe()
	opened, err := wire.Open(ctx, session.transport, r, input)
	if err != nil && wire.AsError(err).Reason == wire.NotConnected {
		session.spent.Store(true) // Another replica may have the agent.
	}
	return &stream{Stream: opened, claim: r.Claim, input: writer, url: session.url}, err
}

// session returns a session that has room for a stream.
func (g *gateway) session(ctx context.Context, dialTimeout time.Duration) (_ *session, err error) {
	select {
	case g.dialing <- struct{}{}:
		defer func() { <-g.dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := g.current; s == nil || s.spent.Load() || s.conn.Available() == 0 {
		g.current, err = g.dial(ctx, dialTimeout)
	}
	return g.current, err
}

func (g *gateway) dial(ctx context.Context, timeout time.Duration) (*session, error) {
	points, err := g.accessPoints(ctx)
	if err != nil {
		return nil, err
	}
	dialer, err := wire.NewDialer(g.config)
	if err != nil {
		return nil, err
	}
	attempt := wire.Attempt{Point: points[rand.IntN(len(points))], Points: points, Path: wire.UserPath, Timeout: timeout}
	if own, err := rest.TLSConfigFor(g.config); err != nil {
		return nil, err
	} else if own != nil {
		attempt.Certificate = own.GetClientCertificate
	}
	secured, err := dialer.Dial(ctx, attempt)
	if err != nil {
		return nil, err
	}
	s := &session{url: dialer.URLs(attempt.Point)[0]}
	if s.conn, err = secured.Client(ctx, idleSession); err != nil {
		return nil, wire.Errorf(wire.NotConnected, "the gateway has dropped the session: %v", err)
	}
	s.transport, err = rest.HTTPWrappersForConfig(g.config, s.conn)
	return s, err
}

func (g *gateway) accessPoints(ctx context.Context) (points []*work.AccessPoint, err error) {
	text, err := g.api.Get().AbsPath("/apis", work.GroupVersion.String(), "accesspoints").DoRaw(ctx)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, wire.Errorf(wire.GatewayOff, "this cluster has no gateway: use the hub, and have its administrator set gateway.enabled in the chart")
	}
	var list work.AccessPointList
	if err := cmp.Or(err, json.Unmarshal(text, &list)); err != nil {
		return nil, fmt.Errorf("find the gateway: %w", err)
	}
	for i := range list.Items {
		points = append(points, &list.Items[i])
	}
	if len(points) == 0 {
		err = wire.Errorf(wire.NotConnected, "no replica of the gateway runs: have the hub's administrator check the Deployment atoll-gateway")
	}
	return points, err
}

// Target chooses a pod, and a container of it. The zero value is the first pod's default container.
type Target struct {
	// Replica is a replica's name or, in a Claim, its index in the status.
	Replica   string
	Pod       string
	Container string
}

func (c *Claim) request(kind wire.Kind, t Target) wire.Request {
	return wire.Request{Kind: kind, Claim: c.name, UID: c.uid, Replica: t.Replica, Pod: t.Pod, Container: t.Container}
}
