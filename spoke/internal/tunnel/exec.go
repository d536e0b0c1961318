package tunnel

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"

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
		go feed(input, streams[corev1.StreamTypeStdin], streams[corev1.StreamTypeResize])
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
		return exitCode(<-status)
	}, nil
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

// exitCode reads what the kubelet said of a command's end.
func exitCode(text []byte) (int, error) {
	var status metav1.Status
	if json.Unmarshal(text, &status) != nil {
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
