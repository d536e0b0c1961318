package tunnel

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"time"

	"github.com/moby/spdystream"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// upgraded is a connection to a kubelet, through the API server.
type upgraded struct {
	// Conn is the socket, and body what is read and written.
	net.Conn
	body io.ReadWriter
	// ended is closed when the connection ends, before SPDY ends its streams as if they were whole.
	ended <-chan bool
	// ping fires once a read has waited for pingAfter.
	ping      *time.Timer
	pingAfter time.Duration
}

func (u *upgraded) Write(p []byte) (int, error) { return u.body.Write(p) }

// Read pings only while it waits for the other end. While output is unread, that end may have sent its last and closed.
// It would then answer a ping with a reset, which destroys the output that is still on its way.
func (u *upgraded) Read(p []byte) (int, error) {
	u.ping.Reset(u.pingAfter)
	defer u.ping.Stop()
	return u.body.Read(p)
}

// upgrade opens a SPDY connection to a pod, with a stream for each set of headers. All of it ends with ctx.
//
// client-go's executors are not used. Over WebSocket as over SPDY, they report success for a command whose kubelet went
// away without giving an exit code.
func (p *Pods) upgrade(ctx context.Context, pod *corev1.Pod, subresource, protocol string, query url.Values, headers ...http.Header) (*upgraded, []*spdystream.Stream, error) {
	conn := &upgraded{pingAfter: p.pingAfter}
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { conn.Conn = info.Conn }})
	body, err := p.call(traced, http.MethodPost, pod, subresource, query, http.Header{
		httpstream.HeaderConnection: {httpstream.HeaderUpgrade}, httpstream.HeaderUpgrade: {spdy.HeaderSpdy31}, httpstream.HeaderProtocolVersion: {protocol},
	})
	if err != nil {
		return nil, nil, err
	}
	var ok bool
	if conn.body, ok = body.(io.ReadWriter); !ok {
		return nil, nil, wire.Errorf(wire.Failed, "the member's API server did not upgrade the connection: let any proxy before it pass SPDY")
	}
	if secured, ok := conn.Conn.(*tls.Conn); ok {
		conn.Conn = secured.NetConn()
	}
	session, err := spdystream.NewConnection(conn, false)
	if err != nil {
		return nil, nil, err
	}
	conn.ended = session.CloseChan()
	conn.ping = time.AfterFunc(p.pingAfter, func() { _, _ = session.Ping() })
	go session.Serve(spdystream.NoOpStreamHandler)
	context.AfterFunc(ctx, func() { _, _ = conn.Close(), session.Close() })
	streams := make([]*spdystream.Stream, len(headers))
	for i, header := range headers {
		if streams[i], err = session.CreateStream(header, nil, false); err == nil {
			// A stream that nobody reads would otherwise keep the session from ending.
			context.AfterFunc(ctx, func() { _ = streams[i].Reset() })
			err = streams[i].WaitTimeout(wire.HandshakeTimeout)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("open a stream to pod %s: %w", pod.Name, err)
		}
	}
	return conn, streams, nil
}

// collect reads an error stream beside the others, since one that is not read would hold them up.
func collect(stream io.Reader) <-chan []byte {
	done := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stream, maxStatus))
		done <- text
	}()
	return done
}
