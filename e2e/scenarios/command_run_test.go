package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// transcript is output that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// says returns an error unless the output has all the words.
func (t *transcript) says(words ...string) error {
	for _, word := range words {
		if !strings.Contains(t.String(), word) {
			return fmt.Errorf("no %q in:\n%s", word, t)
		}
	}
	return nil
}

// shellCommand is atoll or kubectl, run as a user would in the scenario's namespace.
type shellCommand struct {
	e        *harness.Env
	cmd      *exec.Cmd
	out, all transcript
}

// startCommand starts a command line, split at spaces. $NS in it is the scenario's namespace.
func startCommand(e *harness.Env, c *harness.Cluster, line, stdin string) *shellCommand {
	e.T.Helper()
	s := newCommand(e, c, strings.Split(strings.ReplaceAll(line, "$NS", e.Namespace), " ")...)
	s.cmd.Stdin = strings.NewReader(stdin)
	return s.start()
}

// newCommand prepares a command, whose first argument is atoll or kubectl.
func newCommand(e *harness.Env, c *harness.Cluster, args ...string) *shellCommand {
	e.T.Helper()
	atoll, err := fleettest.Atoll()
	e.Must(err)
	program, plugins := atoll, e.T.TempDir()
	if args[0] == "kubectl" {
		program = filepath.Join(e.Local().Dir(), "bin", "kubectl")
		e.Must(os.Symlink(atoll, filepath.Join(plugins, "kubectl-atoll")))
		e.Must(os.Symlink(atoll, filepath.Join(plugins, "kubectl_complete-atoll")))
	}
	ctx, cancel := context.WithTimeout(e.Ctx, 3*harness.Patience)
	s := &shellCommand{e: e, cmd: exec.CommandContext(ctx, program, args[1:]...)}
	s.cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+plugins, "PATH="+plugins+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.cmd.Stdout, s.cmd.Stderr = io.MultiWriter(&s.out, &s.all), &s.all
	e.T.Cleanup(func() { cancel(); _ = s.cmd.Wait() })
	return s
}

// inTerminal has a command that has not started run in a terminal.
func (s *shellCommand) inTerminal(line *os.File) *shellCommand {
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr, s.cmd.SysProcAttr = line, line, line, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return s
}

func (s *shellCommand) start() *shellCommand {
	s.e.T.Helper()
	s.e.Must(s.cmd.Start())
	return s
}

// runCommand runs a command line, and requires its exit code and words in its output.
func runCommand(e *harness.Env, c *harness.Cluster, line string, code int, words ...string) *shellCommand {
	e.T.Helper()
	return startCommand(e, c, line, "").exits(code, words...)
}

func (s *shellCommand) exits(code int, words ...string) *shellCommand {
	s.e.T.Helper()
	_ = s.cmd.Wait()
	if got, err := s.cmd.ProcessState.ExitCode(), s.all.says(words...); got != code || err != nil {
		s.e.Fatalf("%s: exit code %d, want %d; %v\n%s", s.cmd.Args[1:], got, code, err, &s.all)
	}
	return s
}

func (s *shellCommand) waitToSay(words ...string) {
	s.e.T.Helper()
	s.e.Eventually(fmt.Sprint(s.cmd.Args[1:], " to print"), func() error { return s.all.says(words...) })
}

func (s *shellCommand) interrupt() *shellCommand {
	s.e.Must(s.cmd.Process.Signal(os.Interrupt))
	return s
}

func (s *shellCommand) decode(into any) {
	s.e.T.Helper()
	s.e.Must(json.Unmarshal([]byte(s.out.String()), into))
}
