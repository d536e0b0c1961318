package gateway

import (
	"context"
	"crypto/x509"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// agentPatience is how long a stream waits for an agent that may be about to connect.
const agentPatience = 2 * time.Second

// agents holds the session of each member's agent.
type agents struct {
	hub client.Reader

	mu       sync.Mutex
	byMember map[string]*http.ClientConn
	// arrival is closed, and replaced, whenever an agent connects.
	arrival chan struct{}
}

func newAgents(hub client.Reader) *agents {
	return &agents{hub: hub, byMember: map[string]*http.ClientConn{}, arrival: make(chan struct{})}
}

// identify returns the member that an agent's certificate names, if its key is the one on that member's Lease. Only
// the member's own agent can write there.
func (a *agents) identify(ctx context.Context, certificates []*x509.Certificate) (string, error) {
	if len(certificates) == 0 {
		return "", wire.Errorf(wire.Unauthenticated, "the agent shows no certificate")
	}
	member := certificates[0].Subject.CommonName
	if err := names.CheckMember(member); err != nil {
		return "", wire.Errorf(wire.Unauthenticated, "%v", err)
	}
	key, err := a.publishedKey(ctx, member)
	if err == nil && key != wire.KeyOf(certificates[0]) {
		err = wire.Errorf(wire.Unauthenticated, "the agent gives the name %s, but its key is not the one on that member's Lease", member)
	}
	return member, err
}

func (a *agents) publishedKey(ctx context.Context, member string) (string, error) {
	var lease coordinationv1.Lease
	err := a.hub.Get(ctx, client.ObjectKey{Namespace: member, Name: work.AgentObjectName}, &lease)
	return lease.Annotations[work.AnnotationKey], control.Wrap(client.IgnoreNotFound(err), "read the Lease of %s", member)
}

// keep uses a session for a member until it or ctx ends. It ends the member's earlier one, which may be a former leader's.
func (a *agents) keep(ctx context.Context, member string, session *wire.Session) {
	defer func() { _ = session.Close() }()
	conn, err := session.Client(ctx, 0)
	if err != nil {
		return
	}
	a.mu.Lock()
	earlier := a.byMember[member]
	a.byMember[member] = conn
	close(a.arrival)
	a.arrival = make(chan struct{})
	a.mu.Unlock()
	if earlier != nil {
		_ = earlier.Close()
	}
	log.FromContext(ctx).Info("An agent is connected", "member", member)
	select {
	case <-ctx.Done():
	case <-session.Closed():
		log.FromContext(ctx).Info("An agent's session has ended", "member", member)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byMember[member] == conn {
		delete(a.byMember, member)
	}
}

// now returns a member's session, or nil and a channel that is closed when it may have one.
func (a *agents) now(member string) (*http.ClientConn, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if conn := a.byMember[member]; conn != nil && conn.Err() == nil {
		return conn, nil
	}
	return nil, a.arrival
}

// await returns a member's session, or says why there is none.
func (a *agents) await(ctx context.Context, member string) (*http.ClientConn, error) {
	conn, arrival := a.now(member)
	if conn != nil {
		return conn, nil
	}
	if key, err := a.publishedKey(ctx, member); err == nil && key == "" {
		return nil, wire.Errorf(wire.GatewayOff, "the agent of %s does not use the gateway: have its administrator run it with --gateway", member)
	}
	for late := time.After(agentPatience); conn == nil; conn, arrival = a.now(member) {
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-late:
			return nil, wire.Errorf(wire.NotConnected, "the agent of %s is not connected to the gateway: check that it runs, and read its log", member)
		}
	}
	return conn, nil
}

// connected returns the members whose agents have a session.
func (a *agents) connected() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Keys(a.byMember))
}
