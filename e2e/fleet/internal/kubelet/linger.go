package kubelet

import (
	"errors"
	"io"
	"net"
	"time"
)

// lingerTime is how long a client has to stop sending once the server has ended a connection.
const lingerTime = 10 * time.Second

// lingering accepts connections that end without a reset. Closing a socket with input unread resets it, and an API server
// that is still sending then gives up before it has passed on a command's last output and exit code.
type lingering struct{ net.Listener }

// Accept implements net.Listener.
func (l lingering) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return lingeringConn{conn.(*net.TCPConn)}, nil
}

type lingeringConn struct{ *net.TCPConn }

// Close ends the output at once, and drops the input until the client has closed its side.
func (c lingeringConn) Close() error {
	err := errors.Join(c.CloseWrite(), c.SetReadDeadline(time.Now().Add(lingerTime)))
	go func() {
		_, _ = io.Copy(io.Discard, c.TCPConn)
		_ = c.TCPConn.Close()
	}()
	return err
}
