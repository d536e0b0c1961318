package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/wire"
)

func TestHandshakesAndHeadersAreLimited(t *testing.T) {
	identity, identityErr := wire.NewIdentity("gateway", nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || identityErr != nil {
		t.Fatal(err, identityErr)
	}
	g := &gateway{identity: identity, handshakes: make(chan struct{}, 1), metrics: metrics.NewGateway(nil, nil, nil)}
	defer g.serve(listener, g.routes())()
	url := "http://" + listener.Addr().String() + wire.UserPath
	dial := func(header http.Header) (*websocket.Conn, int) {
		socket, resp, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{HTTPHeader: header}) //nolint:bodyclose // The library closes it.
		if resp == nil {
			t.Fatal(err)
		}
		return socket, resp.StatusCode
	}
	mute, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if _, status := dial(http.Header{"Large": {strings.Repeat("a", 2*wire.MaxHeaderBytes)}}); status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("large headers got the status %d", status)
	}
	idle, _ := dial(nil)
	if _, status := dial(nil); status != http.StatusTooManyRequests {
		t.Errorf("one handshake too many got the status %d", status)
	}

	// Both of these return only once the gateway has hung up.
	ctx, cancel := context.WithTimeout(t.Context(), 6*wire.HandshakeTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = mute.Close() })
	_, _, _ = idle.Read(ctx)
	if _, _ = io.ReadAll(mute); ctx.Err() != nil {
		t.Error("a client that says nothing keeps its connection")
	}
}
