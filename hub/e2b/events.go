package e2b

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// keepAliveEvery keeps a proxy from dropping the stream of a command that is quiet.
const keepAliveEvery = 20 * time.Second

type processResponse struct {
	Event processEvent `json:"event"`
}

type processEvent struct {
	Start     *startEvent `json:"start,omitempty"`
	Data      *dataEvent  `json:"data,omitempty"`
	End       *endEvent   `json:"end,omitempty"`
	KeepAlive *empty      `json:"keepalive,omitempty"`
}

type startEvent struct {
	PID uint32 `json:"pid"`
}

type dataEvent struct {
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	PTY    []byte `json:"pty,omitempty"`
}

type endEvent struct {
	ExitCode int    `json:"exitCode"`
	Exited   bool   `json:"exited"`
	Status   string `json:"status"`
	Error    string `json:"error,omitempty"`
}

// events makes events of a script's output. Its first line is "PID pipe" or "PID pty", and the rest is the command's.
// A script that fails before that line has started nothing.
type events struct {
	send func(processEvent) error

	mu           sync.Mutex
	started, pty bool
	// first is the first line so far, and early what has come on stderr meanwhile.
	first, early []byte
}

// maxEarly is more than a command can write to stderr while its first line is still on its way.
const maxFirst, maxEarly = 64, 4 << 20

var errNoStart = errorf(http.StatusInternalServerError, "the sandbox did not say which command it has started")

func (e *events) stdout(p []byte) error {
	if !e.started {
		line, rest, whole := bytes.Cut(p, []byte("\n"))
		if e.first = append(e.first, line...); len(e.first) > maxFirst {
			return errNoStart
		} else if !whole {
			return nil
		}
		if err := e.start(); err != nil {
			return err
		}
		p = rest
	}
	switch {
	case len(p) == 0:
		return nil
	case e.pty:
		return e.send(processEvent{Data: &dataEvent{PTY: p}})
	}
	return e.send(processEvent{Data: &dataEvent{Stdout: p}})
}

func (e *events) start() error {
	var event startEvent
	var kind string
	if _, err := fmt.Sscan(string(e.first), &event.PID, &kind); err != nil {
		return errNoStart
	}
	e.started, e.pty = true, kind == "pty"
	if err := e.send(processEvent{Start: &event}); err != nil || len(e.early) == 0 {
		return err
	}
	return e.stderr(e.early)
}

func (e *events) stderr(p []byte) error {
	if e.started {
		return e.send(processEvent{Data: &dataEvent{Stderr: p}})
	}
	if e.early = append(e.early, p...); len(e.early) > maxEarly {
		return errNoStart
	}
	return nil
}

// end sends the last event, or returns the error of a script that has started nothing.
func (e *events) end(code int) error {
	if !e.started {
		return failure(code, string(e.early))
	}
	event := &endEvent{ExitCode: code, Exited: true, Status: fmt.Sprint("exit status ", code)}
	if code != 0 {
		event.Error = event.Status
	}
	return e.send(processEvent{End: event})
}

// writer makes an io.Writer of one of the events' methods.
type writer struct {
	*events
	take func([]byte) error
}

func (w writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(p), w.take(p)
}

// relayEvents runs a script that follows a command. Its input stays open, since its end tells the script that nobody listens.
func relayEvents(ctx context.Context, s *sandbox, script string, args []string, sink eventSink) error {
	e := &events{send: func(event processEvent) error { return sink.Send(&processResponse{event}) }}
	listening, leave := io.Pipe()
	defer func() { _ = leave.Close() }()
	running, stop := context.WithCancel(ctx)
	var pinging sync.WaitGroup
	pinging.Go(func() { e.keepAlive(running) })
	code, err := s.exec(running, script, args, listening, writer{e, e.stdout}, writer{e, e.stderr})
	stop()
	pinging.Wait()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return e.end(code)
}

func (e *events) keepAlive(ctx context.Context) {
	for ticks := time.Tick(keepAliveEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if e.mu.Lock(); e.started {
				_ = e.send(processEvent{KeepAlive: &empty{}})
			}
			e.mu.Unlock()
		}
	}
}
