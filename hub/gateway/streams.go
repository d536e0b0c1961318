package gateway

import (
	"context"
	"crypto/x509"
	"io"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// serveStream serves one request in a user's session. It returns an error only for a refusal.
func (g *gateway) serveStream(w http.ResponseWriter, r *http.Request, certificates []*x509.Certificate) error {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	who, err := g.users.authenticate(ctx, r.Header, certificates)
	if err != nil {
		return err
	}
	request, err := wire.Receive(w, r)
	if err != nil {
		return err
	}
	if err := g.users.authorize(ctx, who, &request); err != nil {
		return logRefusal(ctx, who.Username, &request, err)
	}

	var answer []byte
	switch request.Kind {
	case wire.Link:
		answer, err = g.makeLink(ctx, who.Username, request)
	case wire.Pods:
		answer, err = g.listPods(ctx, request)
	default:
		var s *stream
		if s, err = g.open(ctx, who.Username, request, r.Body); err != nil {
			return err
		}
		wire.Reply(s.ctx, w, func(output io.Writer) (int, error) {
			err := wire.Copy(output, s)
			return s.Exit, err
		})
		return nil
	}
	if err == nil {
		wire.Reply(ctx, w, wire.Send(answer))
	}
	return logRefusal(ctx, who.Username, &request, err)
}

func logRefusal(ctx context.Context, user string, r *wire.Request, err error) error {
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Info("Refused a stream", "user", user, "kind", r.Kind, "namespace", r.Namespace, "claim", r.Claim, "pool", r.Pool,
			"reason", wire.AsError(err).Reason, "cause", err.Error())
	}
	return err
}

// stream is a stream to an agent, whose context ends when the Claim no longer holds its pod.
type stream struct {
	*wire.Stream
	ctx   context.Context
	moved func()
}

// Read implements io.Reader.
func (s *stream) Read(p []byte) (int, error) { return noted{s.Stream, s.moved}.Read(p) }

// noted is a reader whose bytes count as traffic.
type noted struct {
	io.ReadCloser
	moved func()
}

func (n noted) Read(p []byte) (int, error) {
	count, err := n.ReadCloser.Read(p)
	if count > 0 {
		n.moved()
	}
	return count, err
}

// open opens a stream for a user who has the right to it. The caller must end ctx when it is done with the stream.
func (g *gateway) open(ctx context.Context, user string, r wire.Request, input io.ReadCloser) (_ *stream, err error) {
	defer func() { err = logRefusal(ctx, user, &r, err) }()
	s := &stream{ctx: ctx, moved: func() {}}
	var claim *atoll.Claim
	var to place
	if r.Claim != "" {
		claim, to, err = g.locate(ctx, &r)
	} else {
		to, err = g.locateUnheld(ctx, &r)
	}
	if err != nil {
		return nil, err
	}
	if r.Replica, r.Pod = "", to.pod; claim != nil {
		key := control.KeyOf(claim)
		s.ctx = g.guards.Add(ctx, key, func() error { return stillHeld(&r, g.claims.Get(key), claim.Status.LostReplicas) })
		s.moved = func() { g.traffic.note(claim) }
	}

	agent, err := g.agents.await(s.ctx, to.member)
	if err != nil {
		return nil, err
	}
	// The agent has a limit of its own for the member's answer. This one is for an agent that hangs.
	opening, giveUp := context.WithCancelCause(s.ctx)
	late := time.AfterFunc(2*wire.HandshakeTimeout, func() { giveUp(wire.Errorf(wire.Failed, "the agent of %s does not answer", to.member)) })
	forAgent := r
	if claim != nil {
		forAgent.Namespace = claim.GetPoolNamespace() // That is where its pods are.
	}
	s.Stream, err = wire.Open(opening, agent, forAgent, noted{input, s.moved})
	if late.Stop(); err != nil || r.DryRun {
		return s, err
	}
	s.moved()
	context.AfterFunc(ctx, g.metrics.Opened(string(r.Kind)))
	log.FromContext(ctx).Info("Opened a stream", "user", user, "kind", r.Kind, "namespace", r.Namespace, "claim", r.Claim, "pool", r.Pool,
		"member", to.member, "pod", r.Pod, "container", r.Container, "port", r.Port)
	return s, nil
}

// locate admits a request for a Claim, and fills in its UID. A user may know of a change before the tables do, so a
// refusal stands only once the Claim and its Pool have been read again.
func (g *gateway) locate(ctx context.Context, r *wire.Request) (claim *atoll.Claim, to place, err error) {
	key := control.Key{Namespace: r.Namespace, Name: r.Claim}
	for _, fresh := range []bool{false, true} {
		var pool *atoll.Pool
		if claim, err = read(ctx, g.claims, key, fresh); claim != nil {
			pool, err = read(ctx, g.pools, control.Key{Namespace: claim.GetPoolNamespace(), Name: claim.Spec.Pool}, fresh)
		}
		if err != nil {
			break
		}
		if to, err = admit(r, claim, pool); err == nil {
			r.UID = claim.UID
			break
		}
	}
	return claim, to, err
}

func read[T control.Object](ctx context.Context, table *control.Table[T], key control.Key, fresh bool) (T, error) {
	if !fresh {
		return table.Get(key), nil
	}
	object, err := table.Refresh(ctx, key)
	return object, control.Wrap(err, "read %s from the hub", key)
}
