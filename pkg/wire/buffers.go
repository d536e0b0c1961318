package wire

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net"
	"sync"
)

// Most streams and sessions are quiet most of the time, so they borrow their buffers.
var (
	chunks  = sync.Pool{New: func() any { return new([chunkSize]byte) }}
	batches = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

// chunkSize is the most output that is passed on at once. Each chunk costs several goroutines a wake-up.
const chunkSize = 128 << 10

// Copy is io.Copy with a larger buffer. From a Stream, which answers an empty read only once it has something, it holds
// no buffer while it waits.
func Copy(w io.Writer, r io.Reader) error {
	for {
		_, err := r.Read(nil)
		if err == nil {
			err = copyChunk(w, r)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func copyChunk(w io.Writer, r io.Reader) error {
	chunk, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(chunk)
	n, err := r.Read(chunk[:])
	if n > 0 {
		_, writeErr := w.Write(chunk[:n])
		err = cmp.Or(writeErr, err)
	}
	return err
}

// batcher joins the small writes that a layer above it makes of a large one. TLS cuts at 16 KiB, and a WebSocket's client
// at 4 KiB, and a system call for each piece would be most of the cost of a stream.
type batcher struct {
	next io.Writer

	mu    sync.Mutex
	batch *bytes.Buffer
}

func (b *batcher) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.batch != nil {
		return b.batch.Write(p)
	}
	return b.next.Write(p)
}

// join writes to the layer above, and passes on what that makes of it in one write. Only one call may run at a time.
func (b *batcher) join(above io.Writer, p []byte) (int, error) {
	batch, _ := batches.Get().(*bytes.Buffer)
	defer batches.Put(batch)
	batch.Reset()
	b.mu.Lock()
	b.batch = batch
	b.mu.Unlock()
	n, err := above.Write(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batch = nil
	if err == nil {
		_, err = b.next.Write(batch.Bytes())
	}
	return n, err
}

// writingTo is a connection whose writes go elsewhere.
type writingTo struct {
	net.Conn
	w io.Writer
}

func (c writingTo) Write(p []byte) (int, error) { return c.w.Write(p) }
