package wire

import (
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

const linger = 5 * time.Second

// PortConn is a stream to a port, as a connection.
type PortConn struct {
	// Conn is the end that is read.
	net.Conn
	up     net.Conn
	stream io.Closer
	err    atomic.Pointer[error]
}

// Connect opens a stream with a new input, and returns it as a connection.
func Connect(open func(input io.ReadCloser) (io.ReadCloser, error)) (*PortConn, error) {
	up, input := net.Pipe()
	stream, err := open(input)
	if err != nil {
		return nil, err
	}
	down, output := net.Pipe()
	c := &PortConn{Conn: down, up: up, stream: stream}
	go func() {
		if _, err := io.Copy(output, stream); err != nil {
			c.err.Store(&err)
		}
		_, _ = output.Close(), stream.Close()
	}()
	return c, nil
}

// Read returns io.EOF only if the pod has closed the connection.
func (c *PortConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if cause := c.err.Load(); errors.Is(err, io.EOF) && cause != nil {
		err = *cause
	}
	return n, err
}

// Write implements net.Conn.
func (c *PortConn) Write(p []byte) (int, error) { return c.up.Write(p) }

// CloseWrite tells the pod that nothing more will be written.
func (c *PortConn) CloseWrite() error { return c.up.Close() }

// Close implements net.Conn. The stream lingers, so that the pod can read what was written last.
func (c *PortConn) Close() error {
	time.AfterFunc(linger, func() { _ = c.stream.Close() })
	return errors.Join(c.up.Close(), c.Conn.Close())
}

// SetWriteDeadline implements net.Conn.
func (c *PortConn) SetWriteDeadline(t time.Time) error { return c.up.SetWriteDeadline(t) }

// SetDeadline implements net.Conn. Either direction may be over already, so it reports no error.
func (c *PortConn) SetDeadline(t time.Time) error {
	_, _ = c.SetReadDeadline(t), c.SetWriteDeadline(t)
	return nil
}
