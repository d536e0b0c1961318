package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// Command is a program to run in a pod.
type Command struct {
	Target
	// Args are the program and its arguments. No shell reads them. They show in the member's audit log, so pass secrets on Stdin.
	Args []string
	// Stdin, Stdout and Stderr may each be nil. Exec does not wait for a Read of Stdin that is under way when the command ends.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// TTY gives the command a terminal, all of whose output goes to Stdout. Resize carries its size, at first and after each change.
	TTY    bool
	Resize <-chan TerminalSize
}

// TerminalSize is in characters.
type TerminalSize struct{ Width, Height uint16 }

// ExitError is a command that ran to its end, and did not exit with 0.
type ExitError struct{ Code int }

// Error gives the exit code.
func (e *ExitError) Error() string { return fmt.Sprintf("the command exited with %d", e.Code) }

// Exec runs a command in a pod that the Claim holds. It returns nil only if the command exited with 0 and all of its
// output was written, and an *ExitError for another exit code. As with kubectl exec, a command may run on after ctx has ended.
func (c *Claim) Exec(ctx context.Context, command Command) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	r := c.request(wire.Exec, command.Target)
	r.Command, r.Stdin, r.TTY = command.Args, command.Stdin != nil, command.TTY
	s, err := c.client.gateway.open(ctx, r)
	if err != nil {
		return err
	}
	channels := wire.Mux(s.input)
	if command.TTY {
		go sendSizes(ctx, command.Resize, channels[wire.Resize])
	}
	if command.Stdin != nil {
		go func() {
			if _, err := io.Copy(channels[wire.Stdin], command.Stdin); err == nil {
				_ = s.input.Close()
			} else if !errors.Is(err, io.ErrClosedPipe) {
				cancel(fmt.Errorf("read the command's input: %w", err))
			}
		}()
	}
	outputs := [2]io.Writer{wire.Stdout: orDiscard(command.Stdout), wire.Stderr: orDiscard(command.Stderr)}
	if err := wire.Demux(s, outputs); err != nil || s.Exit == 0 {
		return err
	}
	return &ExitError{s.Exit}
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}

func sendSizes(ctx context.Context, sizes <-chan TerminalSize, w io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, ok := <-sizes:
			if !ok || json.NewEncoder(w).Encode(size) != nil {
				return
			}
		}
	}
}

// A Claim of Run's that has no ttl of its own gets this one, which is renewed while the command runs.
const runTTL, runRenewal = 10 * time.Minute, time.Minute

// Run acquires a Claim, runs a command in it as Exec does, and releases it, even if ctx has ended. A lost pod ends the
// Claim unless the request says otherwise. If the request has no ttl, the Claim expires ten minutes after this program dies.
func (c *Client) Run(ctx context.Context, request Request, command Command) error {
	renewed := request.Spec.TTL == nil
	request.Spec.TTL, request.Spec.OnLoss = cmp.Or(request.Spec.TTL, &metav1.Duration{Duration: runTTL}), cmp.Or(request.Spec.OnLoss, atoll.OnLossFail)
	claim, err := c.Acquire(ctx, request)
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	if renewed {
		go claim.renew(running)
	}
	err = claim.Exec(running, command)
	stop()
	cleanup, cancel := detach(ctx)
	defer cancel()
	if failure := claim.Release(cleanup); failure != nil {
		return errors.Join(err, failure)
	}
	return err
}

func (c *Claim) renew(ctx context.Context) {
	for ticks := time.Tick(runRenewal); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			// If this fails, the next one has time to succeed. If the Claim has ended, so has its stream.
			attempt, cancel := context.WithTimeout(ctx, runRenewal)
			_ = c.KeepFor(attempt, runTTL)
			cancel()
		}
	}
}
