package tunnel

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/moby/spdystream"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/remotecommand"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// exec starts a command.
func (p *Pods) exec(ctx context.Context, pod *corev1.Pod, container string, r *wire.Request, input io.Reader) (wire.Work, error) {
	query := url.Values{"container": {container}, "tty": {strconv.FormatBool(r.TTY)}, "stdout": {"true"}, "command": r.Command}
	kinds := []string{corev1.StreamTypeError, corev1.StreamTypeStdout, corev1.StreamTypeResize}
	if !r.TTY {
		kinds[2], query["stderr"] = corev1.StreamTypeStderr, []string{"true"}
	}
	if r.Stdin {
		kinds, query["stdin"] = append(kinds, corev1.StreamTypeStdin), []string{"true"}
	}
	headers := make([]http.Header, len(kinds))
	for i, kind := range kinds {
		headers[i] = http.Header{}
		headers[i].Set(corev1.StreamType, kind)
	}
	conn, opened, err := p.upgrade(ctx, pod, "exec", remotecommand.StreamProtocolV4Name, query, headers...)
	if err != nil {
		return nil, err
	}
	streams := map[string]*spdystream.Stream{}
	for i, kind := range kinds {
		streams[kind] = opened[i]
	}
	return func(output io.Writer) (int, error) {
		fed := &counting{Reader: input}
		go feed(fed, streams[corev1.StreamTypeStdin], streams[corev1.StreamTypeResize])
		status, channels := collect(streams[corev1.StreamTypeError]), wire.Mux(output)
		var copying errgroup.Group
		for channel, kind := range map[int]string{wire.Stdout: corev1.StreamTypeStdout, wire.Stderr: corev1.StreamTypeStderr} {
			if stream := streams[kind]; stream != nil {
				copying.Go(func() (err error) {
					if err = wire.Copy(channels[channel], stream); err != nil {
						_, _ = conn.Close(), stream.Reset()
					}
					return err
				})
			}
		}
		if err := copying.Wait(); err != nil {
			return 0, err
		}
		var stuck <-chan time.Time
		muchInput := fed.bytes.Load() > pipeBytes
		if muchInput {
			stuck = time.After(statusWait)
		}
		select {
		case text := <-status:
			return exitCode(text, muchInput)
		case <-stuck:
			return exitCode(nil, muchInput)
		}
	}, nil
}

// containerd never reports the end of a command that leaves more input unread than its pipes hold. So the exit code of one
// that was sent more than pipeBytes is awaited for no longer than statusWait after its output has ended.
const pipeBytes, statusWait = 64 << 10, 10 * time.Second

type counting struct {
	io.Reader
	bytes atomic.Int64
}

func (c *counting) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}

// feed passes a command its input, and the sizes of its terminal. Either stream may be nil.
func feed(input io.Reader, stdin, resize *spdystream.Stream) {
	writers := [2]io.Writer{io.Discard, io.Discard}
	if stdin != nil {
		writers[wire.Stdin] = stdin
	}
	if resize != nil {
		writers[wire.Resize] = resize
	}
	if wire.Demux(input, writers) == nil && stdin != nil {
		_ = stdin.Close()
	}
}

// exitCode reads what the kubelet said of a command's end. A command that was sent much input has a second way to lose that
// word: its node resets a connection with input unread, and the API server then drops what it had yet to pass on.
func exitCode(text []byte, muchInput bool) (int, error) {
	var status metav1.Status
	if json.Unmarshal(text, &status) != nil {
		if muchInput {
			return 0, wire.Errorf(wire.Cut, "the pod's node reported no exit code, and output may be missing: either the connection to it was cut, "+
				"or the command left much input unread, in which case have it read all of its input")
		}
		return 0, wire.Errorf(wire.Cut, "the connection to the pod's node was cut before the command had ended")
	}
	if status.Status == metav1.StatusSuccess {
		return 0, nil
	}
	if status.Reason == remotecommand.NonZeroExitCodeReason && status.Details != nil {
		for _, cause := range status.Details.Causes {
			if code, err := strconv.ParseUint(cause.Message, 10, 8); err == nil && code > 0 && cause.Type == remotecommand.ExitCodeCauseType {
				return int(code), nil
			}
		}
	}
	return 0, wire.Errorf(wire.Failed, "the command did not run: %s", status.Message)
}
