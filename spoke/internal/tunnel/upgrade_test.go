package tunnel

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAConnectionThatWaitsForItsPodIsPinged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		pings := make(chan time.Time, 10)
		conn := &upgraded{body: near, pingAfter: time.Minute, ping: time.AfterFunc(time.Minute, func() { pings <- time.Now() })}
		go func() {
			_, _ = far.Write([]byte("output"))
			<-pings
			_ = far.Close()
		}()
		if _, err := conn.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		<-time.After(time.Hour) // The bubble's clock makes the reader this slow at no cost.
		if len(pings) > 0 {
			t.Error("it was pinged while output was unread")
		}
		start := time.Now()
		rest, err := io.ReadAll(conn)
		if quiet := time.Since(start); string(rest) != "utput" || err != nil || quiet != time.Minute {
			t.Errorf("read %q, %v, and pinged after %s of quiet", rest, err, quiet)
		}
	})
}
