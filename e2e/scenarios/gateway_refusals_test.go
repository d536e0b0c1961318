package scenarios

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// dialGateway opens a session that shows a certificate, unless that is nil.
func dialGateway(e *h.Env, path string, identity *tls.Certificate) *wire.Session {
	e.T.Helper()
	dialer, err := wire.NewDialer(e.Hub.Config)
	e.Must(err)
	points := e.AccessPoints()
	attempt := wire.Attempt{Point: points[0], Points: points, Path: path, Timeout: h.Patience}
	if identity != nil {
		attempt.Certificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return identity, nil }
	}
	session, err := dialer.Dial(e.Ctx, attempt)
	e.Must(err)
	e.T.Cleanup(func() { _ = session.Close() })
	return session
}

func expectReason(e *h.Env, what string, err error, reason wire.Reason, words ...string) {
	e.T.Helper()
	got := wire.AsError(err)
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		got = &wire.Error{Reason: wire.Reason(refusal.Reason), Message: refusal.Message}
	}
	if err == nil || got.Reason != reason || mentionsAll(got.Message, words...) != nil {
		e.T.Errorf("%s: got %v, want %s with %q", what, err, reason, words)
	}
}

// bearing sends a token with each request.
type bearing struct {
	http.RoundTripper
	token string
}

func (b bearing) RoundTrip(r *http.Request) (*http.Response, error) {
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.RoundTripper.RoundTrip(r)
}

func touching(e *h.Env, claim string, uid types.UID, pod string) wire.Request {
	return wire.Request{Kind: wire.Exec, Namespace: e.Namespace, Claim: claim, UID: uid, Pod: pod, Command: []string{"touch", "intruded"}}
}

func TestGatewayRefusesAllButTheHolder(t *testing.T) {
	e := h.Shared(t)
	s := newSandbox(e, 3)
	other := e.Bind(e.Hub, "other", "sandboxes", 1)
	viewer := e.Tenant("atoll-view").Config.BearerToken
	forged, err := wire.NewIdentity("admin", nil)
	e.Must(err)
	open := func(identity *tls.Certificate, token string, r wire.Request) error {
		conn, err := dialGateway(e, wire.UserPath, identity).Client(e.Ctx, 0)
		e.Must(err)
		_, err = wire.Open(e.Ctx, bearing{conn, token}, r, http.NoBody)
		return err
	}
	holder := s.tenant.Config.BearerToken
	for _, kind := range []wire.Kind{wire.Exec, wire.Logs, wire.Port, wire.Link} {
		r := touching(e, "job", "", "")
		r.Kind, r.Port, r.Life = kind, 8080, time.Minute
		expectReason(e, "no credential", open(nil, "", r), wire.Unauthenticated, "no credential")
		expectReason(e, "a token that is none", open(nil, "made-up", r), wire.Unauthenticated, "does not accept the token")
		expectReason(e, "a certificate of nobody's", open(forged, "", r), wire.Unauthenticated, "does not accept the client certificate")
		expectReason(e, "one who may only read", open(nil, viewer, r), wire.Forbidden, "atoll-view may not", "role atoll-claim")
		r.Pod = other.Status.Replicas[0].Pods[0].Name
		expectReason(e, "another Claim's pod", open(nil, holder, r), wire.NotHeld, r.Pod)
		r.Pod, r.Namespace = "", "default"
		expectReason(e, "a user of another namespace", open(nil, holder, r), wire.Forbidden, "in namespace default")
	}
	expectReason(e, "a Pool's log for one who may only read", open(nil, viewer, wire.Request{Kind: wire.Logs, Namespace: e.Namespace, Pool: "sandboxes"}), wire.Forbidden, "pools/log")
	_, err = s.claim.Dial(e.Ctx, client.Target{}, 22)
	expectReason(e, "a port outside access", err, wire.NoAccess, "port 22", "access.ports")
	runCommand(e, e.Hub, "atoll exec job -n $NS --as system:serviceaccount:$NS:atoll-view -- touch intruded", 125, "atoll-view may not create claims/exec")
	runCommand(e, e.Hub, "atoll exec job -n $NS --as system:serviceaccount:$NS:atoll-claim -- true", 0)

	intrude := client.Command{Args: []string{"touch", "intruded"}}
	e.CreateClaim(e.Hub, "pending", "sandboxes", 3)
	expectReason(e, "a Pending Claim", s.get("pending").Exec(e.Ctx, intrude), wire.NotBound, "Pending")
	e.Release(e.Hub, "pending")
	e.EditClaim(e.Hub, "other", func(c *atoll.ClaimSpec) { c.TTL = h.Duration(time.Millisecond) })
	e.WaitPhase(e.Hub, "other", atoll.ClaimExpired)
	earlier := s.get("other")
	expectReason(e, "an expired Claim", earlier.Exec(e.Ctx, intrude), wire.Expired, "ttl ran out")
	e.Release(e.Hub, "other")
	e.Bind(e.Hub, "other", "sandboxes", 1)
	e.Must(s.get("other").Exec(e.Ctx, client.Command{Args: []string{"true"}}))
	err = earlier.Exec(e.Ctx, intrude)
	expectReason(e, "a Claim that was recreated", err, wire.Released, "is another")
	e.Must(h.Equal([]bool{errors.Is(err, client.ErrRefused), errors.Is(err, client.ErrReleased)}, []bool{true, true}))

	impostor, err := wire.NewIdentity(s.held().Member, nil)
	e.Must(err)
	_, err = dialGateway(e, wire.AgentPath, impostor).Greeted()
	expectReason(e, "an agent that gives another member's name", err, wire.Unauthenticated, "not the one on that member's Lease")
	e.Must(h.Equal(s.sh("ls intruded 2>/dev/null || echo untouched"), "untouched"))

	if h.Simulated() {
		var logs string
		for _, gateway := range e.Local().Gateways() {
			logs += e.Local().LogTail(gateway, 100_000) + "\n"
		}
		pod := s.held().Pods[0].Name
		if !slices.ContainsFunc(strings.Split(logs, "\n"), func(line string) bool {
			return mentionsAll(line, "Opened a stream", e.Namespace+":atoll-claim", `"claim":"job"`, pod) == nil
		}) || strings.Contains(logs, holder) || strings.Contains(logs, "intruded") {
			t.Error("the gateway's log must name each stream's user, Claim and pod, and no token or command")
		}
	}
}

func TestGatewayEndsAStreamWithItsCause(t *testing.T) {
	s := newSandbox(h.Shared(t), 1)
	running := s.hang("job")
	member, pod := s.PodOf(s.held())
	s.Linger(member, pod)
	s.Must(member.Delete(s.Ctx, pod))
	running.exits(125, "ReplicaLost")

	s.WaitStanding(s.Hub, "job", h.Whole(1, 1))
	running = s.hang("job")
	s.atoll("claim", "sandboxes", "--name", "urgent", "--priority", "1", "--preempt").exits(0)
	running.exits(125, "Preempted")

	running = s.hang("urgent")
	s.EditPool("sandboxes", func(p *atoll.PoolSpec) { p.Access.Exec = false })
	running.exits(125, "does not allow running commands")

	log, err := s.get("urgent").Logs(s.Ctx, client.LogOptions{Follow: true})
	s.Must(err)
	s.atoll("release", "urgent").exits(0)
	if _, err := io.ReadAll(log); !errors.Is(err, client.ErrReleased) || !errors.Is(err, client.ErrCut) {
		t.Errorf("the log of a released Claim ended with %v", err)
	}
}

func TestGatewayRefusesOneStreamTooMany(t *testing.T) {
	s := newSandbox(h.Shared(t), 1)
	s.Local()
	ctx, cancel := context.WithCancel(s.Ctx)
	defer cancel()
	for range wire.MaxClaimStreams {
		_, err := s.claim.Logs(ctx, client.LogOptions{Follow: true})
		s.Must(err)
	}
	s.atoll("exec", "job", "--", "true").exits(125, "TooManyStreams", strconv.Itoa(wire.MaxClaimStreams))
	cancel()
	s.Eventually("a stream to be let in again", func() error { return s.claim.Exec(s.Ctx, client.Command{Args: []string{"true"}}) })
	err := s.claim.Exec(s.Ctx, client.Command{Args: []string{"echo", strings.Repeat("a", wire.MaxMessageBytes)}})
	expectReason(s.Env, "a long command", err, wire.TooLarge, "on stdin")
}

// poseAsGateway publishes an AccessPoint as a hub could, and returns the session of a member's agent.
func poseAsGateway(e *h.Env, member string) *http.ClientConn {
	const name = "posing"
	identity, err := wire.NewIdentity(name, nil)
	e.Must(err)
	sessions := make(chan *http.ClientConn, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, err := wire.Accept(r.Context(), w, r, identity)
		if err != nil {
			return
		}
		e.T.Cleanup(func() { _ = session.Close() })
		greeting, _ := wire.Encode(wire.Greeting{Replica: name})
		_, _ = session.Write(greeting)
		if conn, err := session.Client(e.Ctx, 0); err == nil && session.ConnectionState().PeerCertificates[0].Subject.CommonName == member {
			sessions <- conn
		}
	}))
	e.T.Cleanup(server.Close)
	point := &work.AccessPoint{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: work.AccessPointSpec{Key: wire.KeyOf(identity.Leaf), Address: server.URL, RenewTime: metav1.NowMicro()}}
	e.Must(e.Hub.Create(e.Ctx, point))
	defer func() { e.Must(e.Hub.Delete(e.Ctx, point)) }()
	e.Eventually("the agent of "+member+" to connect", func() error { return h.Equal(len(sessions), 1) })
	return <-sessions
}

func TestAnAgentLetsAHubReachOnlyWhatAClaimHolds(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	m := e.Members[0]
	s := newSandbox(e, 2, h.On(m), func(p *atoll.PoolSpec) { p.Recycle = atoll.RecycleReuse })
	local := e.Bind(m, "local", "sandboxes", 1)
	_, held := e.PodOf(s.held())
	// This pod is not Atoll's, though it has all the marks of the held one.
	stranger := &corev1.Pod{ObjectMeta: e.Meta("stranger"), Spec: held.Spec}
	stranger.Labels, stranger.Annotations = held.Labels, held.Annotations
	e.Must(m.Create(e.Ctx, stranger))
	agent, uid := poseAsGateway(e, m.Name), s.claim.Object().UID
	ask := func(r wire.Request) error {
		_, err := wire.Open(e.Ctx, agent, r, http.NoBody)
		return err
	}
	expectReason(e, "a pod that is not Atoll's", ask(touching(e, "job", uid, stranger.Name)), wire.NotHeld, "no pod stranger of Atoll's")
	expectReason(e, "a local Claim's pod", ask(touching(e, "local", local.UID, local.Status.Replicas[0].Pods[0].Name)), wire.NotHeld)
	expectReason(e, "a held pod for another Claim", ask(touching(e, "job", "other", held.Name)), wire.NotHeld)
	expectReason(e, "a held pod's log for its Pool",
		ask(wire.Request{Kind: wire.Logs, Namespace: e.Namespace, Pool: "sandboxes", UID: e.GetPool("sandboxes").UID, Pod: held.Name}), wire.NotHeld)
	port := touching(e, "job", uid, held.Name)
	port.Kind, port.Port = wire.Port, 22
	expectReason(e, "a port outside access", ask(port), wire.NoAccess)

	// This hub never closes a stream, so only the agent keeps the last holder from the next.
	writing := touching(e, "job", uid, held.Name)
	writing.Command, writing.Stdin = []string{"tee", "written"}, true
	input, writer := io.Pipe()
	stream, err := wire.Open(e.Ctx, agent, writing, input)
	e.Must(err)
	stdin := wire.Mux(writer)[wire.Stdin]
	_, err = io.WriteString(stdin, "before")
	e.Must(err)
	e.Eventually("the pod to get its input", func() error { return h.Equal(s.sh("cat written || true"), "before") })
	e.CreateClaim(e.Hub, "next", "sandboxes", 1)
	e.Release(e.Hub, "job")
	e.Must(h.Equal(e.WaitPhase(e.Hub, "next", atoll.ClaimBound).Status.Replicas[0].Pods[0].Name, held.Name))
	_, _ = io.WriteString(stdin, "after")
	_ = writer.Close()
	_, err = io.ReadAll(stream)
	expectReason(e, "the last holder's stream", err, wire.Released)
	s.claim = s.get("next")
	e.Must(h.Equal(s.sh("cat written"), "before"))
}
