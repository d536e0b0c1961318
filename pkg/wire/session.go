package wire

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/net/http2"
)

// The paths at which users and agents dial the gateway.
const (
	UserPath  = "/sessions/user"
	AgentPath = "/sessions/agent"
)

// HaveParameter names, in an agent's query, each replica that the agent has a session with. Those answer 409.
const HaveParameter = "have"

// tuning returns the settings of an end that reads frames up to a size. The window of a session is larger than those of
// all its streams together, so readers that stall hold up no other.
func tuning(frameSize int) *http.HTTP2Config {
	return &http.HTTP2Config{
		MaxConcurrentStreams:          MaxMemberStreams + 256,
		MaxReceiveBufferPerStream:     1 << 20,
		MaxReceiveBufferPerConnection: 3 << 29,
		MaxReadFrameSize:              frameSize,
		SendPingTimeout:               5 * time.Second,
		PingTimeout:                   10 * time.Second,
	}
}

// Each open stream has a buffer of inputFrame for its input. Output needs one only for each session.
const inputFrame, outputFrame = 16 << 10, 128 << 10

// Session is a TLS connection inside a WebSocket.
type Session struct {
	*tls.Conn
	socket *websocket.Conn
	// batcher is below TLS, or on the dialing side below the WebSocket too.
	batcher *batcher
	writing sync.Mutex
	once    sync.Once
	closed  chan struct{}
}

// secure completes a Session's TLS handshake, until ctx ends.
func secure(ctx context.Context, socket *websocket.Conn, b *batcher, conn *tls.Conn) (*Session, error) {
	s := &Session{Conn: conn, socket: socket, batcher: b, closed: make(chan struct{})}
	stop := context.AfterFunc(ctx, func() { _ = s.Close() })
	if err := s.Handshake(); !stop() || err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("secure the session: %w", cmp.Or(ctx.Err(), err))
	}
	return s, nil
}

func connOf(socket *websocket.Conn) net.Conn {
	return websocket.NetConn(context.Background(), socket, websocket.MessageBinary)
}

// Accept makes a Session of a request, until ctx ends. The other end may show any certificate, or none.
func Accept(ctx context.Context, w http.ResponseWriter, r *http.Request, identity *tls.Certificate) (*Session, error) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	conn := connOf(socket)
	b := &batcher{next: conn}
	return secure(ctx, socket, b, tls.Server(writingTo{conn, b}, &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*identity}, ClientAuth: tls.RequestClientCert, SessionTicketsDisabled: true,
	}))
}

// Write implements net.Conn.
func (s *Session) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.batcher.join(s.Conn, p)
}

// Greeted returns the name of the replica that has accepted an agent's Session. On failure it closes the Session.
func (s *Session) Greeted() (replica string, err error) {
	defer time.AfterFunc(HandshakeTimeout, func() { _ = s.Close() }).Stop()
	greeting, err := Decode[Greeting](s)
	if err == nil && greeting.Refusal != nil {
		err = greeting.Refusal
	}
	if err != nil {
		_ = s.Close()
		return "", fmt.Errorf("be accepted by the gateway: %w", err)
	}
	return greeting.Replica, nil
}

// Close ends the Session at once, with no farewell that a dead peer could hold up.
func (s *Session) Close() error {
	s.once.Do(func() {
		_ = s.socket.CloseNow()
		close(s.closed)
	})
	return nil
}

// Closed returns a channel that is closed with the Session.
func (s *Session) Closed() <-chan struct{} { return s.closed }

// Serve serves streams until the Session or ctx ends, or until there has been none for the idle time, unless that is zero.
func (s *Session) Serve(ctx context.Context, handler http.Handler, idle time.Duration) {
	// The streams get a moment to say why they end.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, func() { _ = s.Close() }) })()
	(&http2.Server{IdleTimeout: idle}).ServeConn(s, &http2.ServeConnOpts{Context: ctx, BaseConfig: &http.Server{
		Handler: handler, HTTP2: tuning(inputFrame), MaxHeaderBytes: MaxHeaderBytes, ErrorLog: stdlog.New(io.Discard, "", 0),
	}})
}

// Client returns the end that opens streams. It closes when it has had none for the idle time, unless that is zero.
func (s *Session) Client(ctx context.Context, idle time.Duration) (*http.ClientConn, error) {
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return s, nil },
		Protocols:   &http.Protocols{}, HTTP2: tuning(outputFrame), IdleConnTimeout: idle, DisableCompression: true, MaxResponseHeaderBytes: MaxHeaderBytes,
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return transport.NewClientConn(ctx, "http", "atoll:80")
}
