package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	endTrailer = "Atoll-End"
	// lastWords is how long a stream that is ended may take to say why, before it is reset.
	lastWords = 500 * time.Millisecond
)

// Stream is the output of an open stream.
type Stream struct {
	// Exit is a command's exit code, once Read has returned io.EOF.
	Exit int

	ctx    context.Context
	cancel context.CancelFunc
	resp   *http.Response
}

// Open opens a Stream, which ends with ctx. It closes the input, whose Close must end a Read that waits.
func Open(ctx context.Context, session http.RoundTripper, r Request, input io.ReadCloser) (_ *Stream, err error) {
	s := &Stream{}
	s.ctx, s.cancel = context.WithCancel(ctx)
	context.AfterFunc(s.ctx, func() { _ = input.Close() })
	defer func() {
		if err != nil {
			s.cancel()
		}
	}()
	message, err := Encode(r)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(s.ctx, http.MethodPost, "http://atoll/streams", struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(message), input), input})
	if err != nil {
		return nil, err
	}
	if s.resp, err = session.RoundTrip(req); err != nil { //nolint:bodyclose // The body is closed when the context ends.
		return nil, s.cut(err)
	}
	// The transport does not watch the context while it waits for input.
	context.AfterFunc(s.ctx, func() { _ = s.resp.Body.Close() })
	if s.resp.StatusCode != http.StatusOK {
		return nil, refusal(s.resp)
	}
	return s, nil
}

// Read returns io.EOF only if the other end has said that the output is whole.
func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.resp.Body.Read(p)
	if err == nil {
		return n, nil
	}
	if !errors.Is(err, io.EOF) {
		return n, s.cut(err)
	}
	end, _ := url.ParseQuery(s.resp.Trailer.Get(endTrailer))
	if end.Has("reason") {
		return n, Errorf(Reason(end.Get("reason")), "%s", end.Get("message"))
	}
	if s.Exit, err = strconv.Atoi(end.Get("exit")); err != nil {
		return n, s.cut(io.ErrUnexpectedEOF)
	}
	return n, io.EOF
}

func (s *Stream) cut(err error) error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return cmp.Or(context.Cause(s.ctx), Errorf(Cut, "the connection to the pod was cut (%v): try again", err))
}

// Close ends the Stream in both directions.
func (s *Stream) Close() error {
	s.cancel()
	return nil
}

// Receive reads the Request of a stream. The rest of the body is its input.
func Receive(w http.ResponseWriter, r *http.Request) (Request, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(HandshakeTimeout))
	request, err := Decode[Request](r.Body)
	_ = control.SetReadDeadline(time.Time{})
	if _, known := errors.AsType[*Error](err); err != nil && !known {
		err = Errorf(BadRequest, "the request cannot be read: %v", err)
	}
	return request, cmp.Or(err, request.Check())
}

// Work writes the output of a stream, and returns its exit code.
type Work func(output io.Writer) (exit int, err error)

// Reply accepts a stream, has work write its output, and says how it ended. Once ctx has ended, no more output is
// written, and its cause takes the place of work's error.
func Reply(ctx context.Context, w http.ResponseWriter, work Work) {
	control := http.NewResponseController(w)
	w.Header().Set("Content-Type", "application/octet-stream")
	w.WriteHeader(http.StatusOK)
	_ = control.Flush()

	done := Interrupt(ctx, w)
	exit, err := work(output{ctx, w, control})
	if done(); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}

	end := url.Values{"exit": {strconv.Itoa(exit)}}
	if e := AsError(err); e != nil {
		end = url.Values{"reason": {string(e.Reason)}, "message": {e.Message}}
	}
	w.Header().Set(http.TrailerPrefix+endTrailer, end.Encode())
}

// Interrupt fails the writes of a response soon after ctx ends, so that a reader that has stalled cannot keep it open.
// The handler must call done before it returns.
func Interrupt(ctx context.Context, w http.ResponseWriter) (done func()) {
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(lastWords))
	})
	return func() {
		if !stop() {
			<-interrupted
		}
	}
}

type output struct {
	ctx     context.Context
	w       io.Writer
	control *http.ResponseController
}

func (o output) Write(p []byte) (int, error) {
	if o.ctx.Err() != nil {
		return 0, context.Cause(o.ctx)
	}
	n, err := o.w.Write(p)
	return n, cmp.Or(err, o.control.Flush())
}

// Send returns the Work of a stream whose whole output is known.
func Send(data []byte) Work {
	return func(output io.Writer) (int, error) {
		_, err := output.Write(data)
		return 0, err
	}
}
