package tunnel

import (
	"context"
	"io"

	"github.com/moby/spdystream"
)

// framesAhead is how many of a kubelet's frames may wait, each of up to 32 KiB.
const framesAhead = 8

// ahead reads a stream while its last frames are still being sent on, and gives all that have come in one Read. A busy
// stream thus crosses the gateway in fewer and larger pieces.
type ahead struct {
	frames chan []byte
	rest   []byte
}

func readAhead(ctx context.Context, stream *spdystream.Stream) io.Reader {
	a := &ahead{frames: make(chan []byte, framesAhead)}
	go func() {
		defer close(a.frames)
		for frame, err := stream.ReadData(); err == nil; frame, err = stream.ReadData() {
			select {
			case a.frames <- frame:
			case <-ctx.Done():
			}
		}
	}()
	return a
}

func (a *ahead) Read(p []byte) (n int, err error) {
	for {
		if len(a.rest) == 0 {
			var open bool
			if a.rest, open = <-a.frames; !open {
				return n, io.EOF
			}
		}
		copied := copy(p[n:], a.rest)
		if n, a.rest = n+copied, a.rest[copied:]; n == len(p) || len(a.frames) == 0 {
			return n, nil
		}
	}
}
