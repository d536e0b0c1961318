package client

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/atoll-dev/atoll/pkg/wire"
)

func (c *Claim) port(kind wire.Kind, t Target, port int32) wire.Request {
	r := c.request(kind, t)
	r.Port = port
	return r
}

// CheckPort returns the error with which Dial would be refused, if any. It does not connect to the pod.
func (c *Claim) CheckPort(ctx context.Context, t Target, port int32) error {
	r := c.port(wire.Port, t, port)
	r.DryRun = true
	s, err := c.client.gateway.open(ctx, r)
	if err != nil {
		return err
	}
	return s.Close()
}

// Dial connects to a port of a pod that the Claim holds. Once it has returned, ctx has no more effect. The connection
// also has CloseWrite. Its Read returns io.EOF only if the pod has closed it, and another error if it was cut.
func (c *Claim) Dial(ctx context.Context, t Target, port int32) (net.Conn, error) {
	lasting, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	s, err := c.client.gateway.open(lasting, c.port(wire.Port, t, port))
	if err != nil {
		return nil, err
	}
	return wire.Connect(func(input io.ReadCloser) (io.ReadCloser, error) {
		go func() {
			_, err := io.Copy(s.input, input)
			_, _ = s.input.CloseWithError(err), input.Close()
		}()
		return s, nil
	})
}

// Forward connects each connection that a listener accepts to a port, until ctx ends, and then closes the listener. Each
// goes to the pod that the Claim holds by then. One that fails is reset, and failed is told why, unless it is nil.
func (c *Claim) Forward(ctx context.Context, listener net.Listener, t Target, port int32, failed func(error)) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		local, err := listener.Accept()
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		running.Go(func() {
			if err := c.forward(ctx, local, c.port(wire.Port, t, port)); err != nil && ctx.Err() == nil && failed != nil {
				failed(err)
			}
		})
	}
}

func (c *Claim) forward(ctx context.Context, local net.Conn, r wire.Request) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer func() { _ = local.Close() }()
	defer context.AfterFunc(ctx, func() { _ = local.SetDeadline(time.Now()) })()
	s, err := c.client.gateway.open(ctx, r)
	if err == nil {
		go func() {
			if _, err := io.Copy(s.input, local); err != nil && !errors.Is(err, io.ErrClosedPipe) {
				cancel()
			} else {
				_ = s.input.Close()
			}
		}()
		err = wire.Copy(local, s)
	}
	if tcp, ok := local.(*net.TCPConn); ok && err != nil {
		_ = tcp.SetLinger(0) // The client must not take this for the end of what the pod sent.
	}
	if _, ours := errors.AsType[*net.OpError](err); ours || ctx.Err() != nil {
		return nil // The client has left.
	}
	return err
}

// Link returns a URL at which anyone can reach a port by HTTP and WebSocket, for at most a day, while the Claim lasts.
// Unless the Target names a pod or a replica, it follows the Claim to a replacement. If the gateway has no address of its
// own, the URL is under the hub's API server, which asks for a credential besides.
func (c *Claim) Link(ctx context.Context, t Target, port int32, life time.Duration) (string, error) {
	r := c.port(wire.Link, t, port)
	r.Life = life
	s, err := c.client.gateway.open(ctx, r)
	if err != nil {
		return "", err
	}
	defer func() { _ = s.Close() }()
	path, err := io.ReadAll(s)
	if err != nil {
		return "", err
	}
	return s.url + string(path), nil
}
