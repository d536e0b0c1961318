package kubelet

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"
)

func (p *pods) serveExec(w http.ResponseWriter, r *http.Request) {
	options, err := remotecommand.NewOptions(r)
	target, podErr := p.of(r)
	if err := errors.Join(err, podErr); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	remotecommand.ServeExec(w, r, target, target.name, "", r.PathValue("container"), r.URL.Query()["command"], options,
		idleTimeout, creationTimeout, remotecommand.SupportedStreamingProtocols)
}

// ExecInContainer implements remotecommand.Executor.
func (p *pod) ExecInContainer(_ context.Context, _, _, _ string, args []string, in io.Reader, out, errOut io.WriteCloser,
	tty bool, resize <-chan remotecommand.TerminalSize, _ time.Duration,
) (err error) {
	cmd := exec.CommandContext(p.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = p.folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.folder, "TMPDIR=" + p.folder + "/.tmp", "HOSTNAME=" + p.name, podEnv + p.folder}
	if tty {
		err = runInTerminal(cmd, in, out, resize)
	} else {
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, errOut, &syscall.SysProcAttr{Setpgid: true, Pgid: p.group}
		err = run(cmd, in)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code := exit.ExitCode()
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
		return utilexec.CodeExitError{Err: err, Code: code}
	}
	return err
}

// run does not wait for the end of the input, as cmd.Run would.
func run(cmd *exec.Cmd, in io.Reader) error {
	if in != nil {
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go func() {
			_, _ = io.Copy(stdin, in)
			_ = stdin.Close()
			_, _ = io.Copy(io.Discard, in) // Input that nobody reads would hold up the connection.
		}()
	}
	return cmd.Run()
}

func runInTerminal(cmd *exec.Cmd, in io.Reader, out io.Writer, resize <-chan remotecommand.TerminalSize) error {
	terminal, err := pty.Start(cmd)
	if err != nil {
		return err
	}
	defer func() { _ = terminal.Close() }()
	go func() {
		for size := range resize {
			_ = pty.Setsize(terminal, &pty.Winsize{Rows: size.Height, Cols: size.Width})
		}
	}()
	if in != nil {
		go io.Copy(terminal, in) //nolint:errcheck // It ends with the terminal or the connection.
	}
	_, _ = io.Copy(out, terminal) // Reading fails once the command has closed the terminal.
	return cmd.Wait()
}
