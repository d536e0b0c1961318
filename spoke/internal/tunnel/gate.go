package tunnel

import (
	"context"
	"io"

	"github.com/atoll-dev/atoll/pkg/wire"
)

var errNotLeading = wire.Errorf(wire.NotConnected, "another agent may have taken over the member: try again")

// gate is a stream's input or its output. No byte passes once the stream is no longer allowed, however long its
// connections take to close, or once the process may have been succeeded, as after a pause.
type gate struct {
	ctx     context.Context
	leading func() bool
	r       io.Reader
	w       io.Writer
}

func (g gate) shut() error {
	if !g.leading() {
		return errNotLeading
	}
	return context.Cause(g.ctx)
}

func (g gate) Read(p []byte) (int, error) {
	n, err := g.r.Read(p)
	if cause := g.shut(); cause != nil {
		return 0, cause
	}
	return n, err
}

func (g gate) Write(p []byte) (int, error) {
	if cause := g.shut(); cause != nil {
		return 0, cause
	}
	return g.w.Write(p)
}
