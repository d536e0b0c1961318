package tunnel

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/atoll-dev/atoll/pkg/wire"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const portForwardProtocol = "portforward.k8s.io"

// connect connects to a pod's port. The stream ends when the pod has closed its side.
func (p *Pods) connect(ctx context.Context, pod *corev1.Pod, port int32, input io.Reader) (wire.Work, error) {
	if !p.dial {
		return p.forward(ctx, pod, port, input)
	}
	// The address of a pod that has stopped may be another's by now.
	ip, err := netip.ParseAddr(pod.Status.PodIP)
	if err != nil || pod.Status.Phase != corev1.PodRunning || !replica.Live(pod) {
		return nil, wire.Errorf(wire.Failed, "the pod %s is not running", pod.Name)
	}
	conn, err := (&net.Dialer{Timeout: wire.HandshakeTimeout}).DialTCP(ctx, "tcp", netip.AddrPort{}, netip.AddrPortFrom(ip, uint16(port)))
	if err != nil {
		return nil, wire.Errorf(wire.Failed, "the agent cannot connect to port %d of pod %s (%v): "+
			"have the server listen on the pod's address and not only on localhost, and let any NetworkPolicy admit the agent", port, pod.Name, err)
	}
	context.AfterFunc(ctx, func() { _, _ = conn.SetLinger(0), conn.Close() })
	return func(output io.Writer) (int, error) {
		return 0, splice(conn, conn, conn.CloseWrite, input, output)
	}, nil
}

// forward is connect through the member's API server.
func (p *Pods) forward(ctx context.Context, pod *corev1.Pod, port int32, input io.Reader) (wire.Work, error) {
	header := func(kind string) http.Header {
		h := http.Header{}
		h.Set(corev1.StreamType, kind)
		h.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		h.Set(corev1.PortForwardRequestIDHeader, "0")
		return h
	}
	conn, streams, err := p.upgrade(ctx, pod, "portforward", portForwardProtocol, nil, header(corev1.StreamTypeError), header(corev1.StreamTypeData))
	if err != nil {
		return nil, err
	}
	return func(output io.Writer) (int, error) {
		complaint, data := collect(streams[0]), streams[1]
		if err := splice(readAhead(ctx, data), data, data.Close, input, output); err != nil {
			return 0, err
		}
		if text := <-complaint; len(text) > 0 {
			return 0, wire.Errorf(wire.Failed, "port %d of pod %s: %s", port, pod.Name, text)
		}
		select {
		case <-conn.ended:
			return 0, wire.Errorf(wire.Cut, "the connection to the node of pod %s was cut", pod.Name)
		default:
			return 0, nil
		}
	}, nil
}

// splice copies in both directions until the pod has no more to say. Only an input that ends whole is ended for the pod.
func splice(from io.Reader, to io.Writer, closeWrite func() error, input io.Reader, output io.Writer) error {
	go func() {
		if _, err := io.Copy(to, input); err == nil {
			_ = closeWrite()
		}
	}()
	if err := wire.Copy(output, from); err != nil {
		return wire.Errorf(wire.Cut, "the connection to the pod was cut: %v", err)
	}
	return nil
}
