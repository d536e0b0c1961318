package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// Calls are what a replica of the gateway offers to an API that is served beside its own. The errors are *wire.Error.
// Only Authorize checks a right: the other calls take the caller's word for the user.
type Calls struct{ g *gateway }

// Authorize returns the name of a token's user, and an error unless that user has the right that a request needs.
func (c Calls) Authorize(ctx context.Context, token string, r wire.Request) (string, error) {
	who, err := c.g.users.byToken(ctx, token)
	if err == nil {
		err = c.g.users.authorize(ctx, who, &r)
	}
	return who.Username, err
}

// Sign returns 32 bytes that only the gateway can derive from a text, the same in every replica.
func (c Calls) Sign(text string) []byte { return signer(c.g.links.sum("calls")).sum(text) }

// Named returns the Claims that have a name, in every namespace, without their labels and annotations.
func (c Calls) Named(name string) []*atoll.Claim { return c.g.named.Get(name) }

// Exec runs a request's command, or only judges it in a dry run, and returns its exit code. The command's input stays open
// until stdin ends. A failure of stdin cuts the stream.
func (c Calls) Exec(ctx context.Context, user string, r wire.Request, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r.Kind, r.Stdin = wire.Exec, true
	input, writer := io.Pipe()
	s, err := c.g.open(ctx, user, r, input)
	if err != nil {
		return 0, err
	}
	go func() {
		if _, err := io.Copy(wire.Mux(writer)[wire.Stdin], stdin); err == nil {
			_ = writer.Close()
		} else if !errors.Is(err, io.ErrClosedPipe) {
			cancel(wire.Errorf(wire.BadRequest, "the input was cut: %v", err))
		}
	}()
	err = wire.Demux(s, [2]io.Writer{wire.Stdout: stdout, wire.Stderr: stderr})
	return s.Exit, err
}

// Proxy passes a request to a port that has a host name of its own. No header that holds the credential reaches the pod.
func (c Calls) Proxy(w http.ResponseWriter, r *http.Request, user string, port wire.Request, credential string) {
	port.Kind = wire.Port
	c.g.proxy(w, r, user, port, fence{ownOrigin: true, port: port.Port, credential: credential})
}
