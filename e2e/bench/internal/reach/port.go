package reach

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"

	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
	claims "github.com/atoll-dev/atoll/pkg/client"
)

const mebibytes = 256

// Port times a download through a forwarded local port: straight, and through the gateway with an agent that dials the
// pod and with one that goes through the member's API server.
func (b *Bench) Port(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	source, err := listen(ctx)
	if err != nil {
		return err
	}
	go serveZeros(source)
	port := int32(source.Addr().(*net.TCPAddr).Port)
	straight, err := b.forwardStraight(ctx, port)
	if err != nil {
		return err
	}
	through, err := listen(ctx)
	if err != nil {
		return err
	}
	go b.claim.Forward(ctx, through, claims.Target{}, port, nil) //nolint:errcheck // It ends with the context.

	for _, mode := range []struct{ name, flag string }{{"the agent dials the pod", "--dial-pods=true"}, {"as a hosted agent", "--dial-pods=false"}} {
		if err := b.restartAgent(ctx, port, mode.flag); err != nil {
			return err
		}
		times, err := inTurn(2*b.rounds, func() error { return download(straight) }, func() error { return download(through.Addr().String()) })
		if err != nil {
			return err
		}
		row := func(subject string, times report.Samples) report.Row {
			return report.Row{Measure: fmt.Sprintf("%d MiB through a port, %s", mebibytes, mode.name), Subject: subject, Value: times.Percentile(50), Unit: "ms"}
		}
		b.out.Add(row("straight", times[0]), row("gateway", times[1]).Per("straight", times[0].Percentile(50)).AtMost(2))
	}
	return nil
}

func (b *Bench) restartAgent(ctx context.Context, port int32, flag string) error {
	if err := b.fleet.Stop(ctx, fleet.Member(1)); err != nil {
		return err
	}
	if err := b.fleet.Start(ctx, fleet.Member(1), flag); err != nil {
		return err
	}
	return kube.Poll(ctx, "the agent to connect", 100*time.Millisecond, func() (bool, error) {
		return b.claim.CheckPort(ctx, claims.Target{}, port) == nil, nil
	})
}

// forwardStraight forwards a local port as kubectl does, and returns its address.
func (b *Bench) forwardStraight(ctx context.Context, port int32) (string, error) {
	transport, upgrader, err := spdy.RoundTripperFor(b.memberConfig)
	if err != nil {
		return "", err
	}
	dialer := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, b.straight("portforward").URL())
	ready, failed := make(chan struct{}), make(chan error, 1)
	forwarder, err := portforward.NewOnAddresses(dialer, []string{"127.0.0.1"}, []string{fmt.Sprintf("0:%d", port)}, ctx.Done(), ready, io.Discard, io.Discard)
	if err != nil {
		return "", err
	}
	go func() { failed <- forwarder.ForwardPorts() }()
	select {
	case err := <-failed:
		return "", fmt.Errorf("forward a port straight to the member: %w", err)
	case <-ready:
	}
	ports, err := forwarder.GetPorts()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("127.0.0.1:%d", ports[0].Local), nil
}

func listen(ctx context.Context) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		context.AfterFunc(ctx, func() { _ = listener.Close() })
	}
	return listener, err
}

func serveZeros(listener net.Listener) {
	mebibyte := make([]byte, 1<<20)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		for i := 0; i < mebibytes && err == nil; i++ {
			_, err = conn.Write(mebibyte)
		}
		_ = conn.Close()
	}
}

func download(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	total := 0
	for buffer := make([]byte, 256<<10); err == nil; {
		var n int
		n, err = conn.Read(buffer)
		total += n
	}
	if total != mebibytes<<20 {
		return fmt.Errorf("got %d bytes through %s, and then: %w", total, address, err)
	}
	return nil
}
