package gateway

import (
	"context"
	"net/http"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// maxHandshakes is how many sessions may be opening at once, whoever opens them.
	maxHandshakes = 512
	// idleSession is how long a user's connection stays without a stream.
	idleSession = time.Minute
)

// handshake accepts a session and has greet finish its opening, within the limits on handshakes. It returns nil on failure.
func (g *gateway) handshake(w http.ResponseWriter, r *http.Request, greet func(context.Context, *wire.Session) error) *wire.Session {
	select {
	case g.handshakes <- struct{}{}:
		defer func() { <-g.handshakes }()
	default:
		g.refuse(w, wire.Errorf(wire.TooManyStreams, "%d sessions are being opened with this replica of the gateway, which is its limit: try again", maxHandshakes))
		return nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), wire.HandshakeTimeout)
	defer cancel()
	session, err := wire.Accept(ctx, w, r, g.identity)
	if err == nil {
		if err = greet(ctx, session); err == nil {
			return session
		}
		_ = session.Close()
	}
	log.FromContext(ctx).V(1).Info("A session was not opened", "from", r.RemoteAddr, "cause", err.Error())
	return nil
}

func (g *gateway) serveUser(w http.ResponseWriter, r *http.Request) {
	session := g.handshake(w, r, func(context.Context, *wire.Session) error { return nil })
	if session == nil {
		return
	}
	certificates := session.ConnectionState().PeerCertificates
	session.Serve(r.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.serveStream(w, r, certificates); err != nil {
			g.refuse(w, err)
		}
	}), idleSession)
}

func (g *gateway) serveAgent(w http.ResponseWriter, r *http.Request) {
	if slices.Contains(r.URL.Query()[wire.HaveParameter], g.name) {
		w.WriteHeader(http.StatusConflict)
		return
	}
	var member string
	session := g.handshake(w, r, func(ctx context.Context, session *wire.Session) (refusal error) {
		if member, refusal = g.agents.identify(ctx, session.ConnectionState().PeerCertificates); refusal != nil {
			g.metrics.Refused(string(wire.AsError(refusal).Reason))
			log.FromContext(ctx).Info("Refused an agent", "from", r.RemoteAddr, "cause", refusal.Error())
		}
		greeting, err := wire.Encode(wire.Greeting{Replica: g.name, Refusal: wire.AsError(refusal)})
		if err == nil {
			_, err = session.Write(greeting)
		}
		if err != nil {
			return err
		}
		return refusal
	})
	if session != nil {
		g.agents.keep(r.Context(), member, session)
	}
}

func (g *gateway) refuse(w http.ResponseWriter, err error) {
	g.metrics.Refused(string(wire.AsError(err).Reason))
	wire.Refuse(w, err)
}
