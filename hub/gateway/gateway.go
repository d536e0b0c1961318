// Package gateway lets the users of the hub reach the pods that their Claims hold. It is not part of Atoll's Go API.
//
// It runs in several replicas with no leader, and every agent dials each of them. A replica authenticates a user, has the
// hub authorize the request, picks a pod that the Claim's status shows, and relays the stream to that member's agent. The
// agent decides again, by its Ledger.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	stdlog "log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// Options configure a replica of the gateway.
type Options struct {
	Config  *rest.Config
	Process process.Options
	// Name names the replica's AccessPoint.
	Name string
	// Listen is where to serve plain HTTP.
	Listen string
	// Address is the gateway's own URL, and Service its Service in the process's namespace. One may be empty.
	Address, Service string
	// Authority holds the certificates that vouch for the Address, in PEM, if the public ones do not.
	Authority string
	// Extend returns a handler that serves further routes, and leaves the rest to next.
	Extend func(calls Calls, next http.Handler) http.Handler
}

// gateway is one replica.
type gateway struct {
	name     string
	identity *tls.Certificate
	links    signer

	claims *control.Table[*atoll.Claim]
	pools  *control.Table[*atoll.Pool]
	named  *control.Index[*atoll.Claim]
	guards wire.Guards

	users      *users
	agents     *agents
	traffic    *traffic
	metrics    *metrics.Gateway
	handshakes chan struct{}
}

// gcPercent is low because the memory of open streams stays in use, and relaying them makes little garbage.
const gcPercent = 10

// Run runs a replica of the gateway until ctx ends.
func Run(ctx context.Context, o Options) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }()
	return o.Process.Run(ctx, o.Config, "", func(ctx context.Context, mgr process.Manager) error {
		// The connection outlasts ctx, for the AccessPoint to be withdrawn.
		hub, err := mgr.Connect(context.WithoutCancel(ctx), o.Config)
		if err != nil {
			return err
		}
		g, err := newGateway(ctx, hub, o)
		if err != nil {
			return err
		}
		feeds := []control.Feed{g.claims, g.pools}
		var serving atomic.Bool
		return errors.Join(mgr.ReadyWhen(serving.Load), mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			go hub.Feed(ctx, feeds)
			if err := process.WaitForSync(ctx, feeds); err != nil {
				return fmt.Errorf("wait for Claims and Pools: %w", err)
			}
			defer g.serve(listener, o.Extend(Calls{g}, g.routes()))()
			spec := work.AccessPointSpec{
				Key: wire.KeyOf(g.identity.Leaf), Address: o.Address, Authority: o.Authority, Namespace: o.Process.Namespace, Service: o.Service,
			}
			announce(ctx, hub, o.Name, spec, g.agents.connected, func() { serving.Store(true) })
			return nil
		})))
	})
}

func newGateway(ctx context.Context, hub client.Client, o Options) (*gateway, error) {
	g := &gateway{
		name:   o.Name,
		claims: control.TableOf[atoll.Claim, atoll.ClaimList](trimClaim), pools: control.TableOf[atoll.Pool, atoll.PoolList](trimPool),
		users: newUsers(hub), agents: newAgents(hub), handshakes: make(chan struct{}, maxHandshakes),
	}
	var err error
	if g.identity, g.links, err = loadKeys(ctx, hub, o.Process.Namespace); err != nil {
		return nil, err
	}
	g.named = g.claims.Index((*atoll.Claim).GetName)
	g.claims.OnChange(func(old, _ *atoll.Claim) {
		if old != nil {
			g.guards.Recheck(control.KeyOf(old))
		}
	})
	g.traffic = newTraffic(ctx, g.claims)
	var reasons []string
	for reason := range wire.Statuses {
		reasons = append(reasons, string(reason))
	}
	g.metrics = metrics.NewGateway(g.agents.connected, []string{string(wire.Exec), string(wire.Logs), string(wire.Port)}, reasons)
	metrics.Serve(ctx, "", g.metrics)
	return g, nil
}

func (g *gateway) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+wire.UserPath, g.serveUser)
	mux.HandleFunc("GET "+wire.AgentPath, g.serveAgent)
	mux.HandleFunc("/claims/{namespace}/{claim}/ports/{port}/", g.serveBearer)
	mux.HandleFunc("/claims/{namespace}/{claim}/pods/{pod}/ports/{port}/", g.serveBearer)
	mux.HandleFunc(linkPath+"{link}/", g.serveLink)
	return mux
}

// serve serves until the function that it returns is called. That ends every stream, with its cause.
func (g *gateway) serve(listener net.Listener, handler http.Handler) (stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return ctx }, ErrorLog: debugLog(),
		ReadHeaderTimeout: wire.HandshakeTimeout, IdleTimeout: idleSession, MaxHeaderBytes: wire.MaxHeaderBytes,
	}
	go server.Serve(listener) //nolint:errcheck // It returns when it is closed.
	return func() {
		cancel(wire.Errorf(wire.Cut, "this replica of the gateway is stopping: try again"))
		time.Sleep(time.Second) // The streams say why they end.
		_ = server.Close()
	}
}

// debugLog is for what net/http says of clients that misbehave or leave.
func debugLog() *stdlog.Logger {
	return slog.NewLogLogger(logr.ToSlogHandler(log.Log), slog.LevelDebug)
}

func trimClaim(claim *atoll.Claim) *atoll.Claim {
	claim.Labels, claim.Annotations, claim.Spec.PodMetadata, claim.Spec.Data, claim.Status.Source.Routes = nil, nil, nil, nil, nil
	return claim
}

func trimPool(pool *atoll.Pool) *atoll.Pool {
	pool.Labels, pool.Annotations = nil, nil
	pool.Spec, pool.Status = atoll.PoolSpec{Access: pool.Spec.Access}, atoll.PoolStatus{Members: pool.Status.Members}
	return pool
}
