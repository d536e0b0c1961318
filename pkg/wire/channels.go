package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// The channels of a command's input, and of its output. Resize carries sizes in the kubelet's JSON.
const (
	Stdin, Resize  = 0, 1
	Stdout, Stderr = 0, 1
)

// A frame is its channel in one byte, its length in two, and then its data.
const (
	frameHeader = 3
	maxFrame    = 1<<16 - 1
)

// Mux returns the two channels of a writer. They may be written at the same time.
func Mux(w io.Writer) [2]io.Writer {
	m := &mux{w: w}
	return [2]io.Writer{channel{m, 0}, channel{m, 1}}
}

type mux struct {
	mu    sync.Mutex
	w     io.Writer
	frame []byte
}

type channel struct {
	*mux
	number byte
}

func (c channel) Write(p []byte) (n int, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for data := range slices.Chunk(p, maxFrame) {
		c.frame = append(binary.BigEndian.AppendUint16(append(c.frame[:0], c.number), uint16(len(data))), data...)
		if _, err := c.w.Write(c.frame); err != nil {
			return n, err
		}
		n += len(data)
	}
	return n, nil
}

// Demux copies each channel that Mux wrote to its writer, until the input ends.
func Demux(r io.Reader, writers [2]io.Writer) error {
	var header [frameHeader]byte
	var data []byte
	for {
		if _, err := io.ReadFull(r, header[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if int(header[0]) >= len(writers) {
			return fmt.Errorf("a stream has no channel %d", header[0])
		}
		size := int(binary.BigEndian.Uint16(header[1:]))
		data = slices.Grow(data[:0], size)[:size]
		if _, err := io.ReadFull(r, data); errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		if _, err := writers[header[0]].Write(data); err != nil {
			return err
		}
	}
}
