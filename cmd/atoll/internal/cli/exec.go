package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/client"
)

// execOptions are the flags of the commands that run a command.
type execOptions struct {
	client.Target
	stdin, tty bool
}

func (o *execOptions) add(cmd *cobra.Command) {
	addTarget(cmd, &o.Target)
	addContainer(cmd, &o.Target)
	cmd.Flags().BoolVarP(&o.stdin, "stdin", "i", false, "Pass standard input to the command")
	cmd.Flags().BoolVarP(&o.tty, "tty", "t", false, "Give the command a terminal")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
			return fmt.Errorf("give one name, then --, and then the command; the form is: %s", cmd.UseLine())
		}
		return arguments(2, 2)(cmd, args[:2])
	}
}

// run has exec run a command with this program's input and output. Any failure but the command's own exits with exitNotRun.
func (o *execOptions) run(cmd *cobra.Command, args []string, exec func(client.Command) error) error {
	command := client.Command{Target: o.Target, Args: args, Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(), TTY: o.tty}
	if o.stdin {
		command.Stdin = cmd.InOrStdin()
	}
	if o.tty {
		t := newTerminal(cmd)
		defer t.restore()
		if command.Resize = t.sizes(cmd.Context()); o.stdin {
			command.Stdin = t
		}
	}
	err := exec(command)
	if _, ran := err.(*client.ExitError); ran || err == nil { //nolint:errorlint // One that is joined to another failure is not the whole story.
		return err
	}
	return exitError{exitNotRun, err}
}

func newExec() *cobra.Command {
	var o execOptions
	cmd := &cobra.Command{
		Use:   "exec CLAIM [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command in a pod that a Claim holds",
		Long:  "Run a command through the gateway. The exit code is the command's own, or 125 if it was refused or cut.",
		Example: `  atoll exec job -- sh -c 'echo hi'
  atoll exec job -it -- sh`,
	}
	o.add(cmd)
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.complete("Claim", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return o.run(cmd, args[1:], func(command client.Command) error {
			claim, err := conn.claim(cmd, args[0])
			if err != nil {
				return err
			}
			return claim.Exec(cmd.Context(), command)
		})
	}
	return cmd
}

func newRun() *cobra.Command {
	var o execOptions
	wanted := claimOptions{onLoss: string(atoll.OnLossFail)}
	cmd := &cobra.Command{
		Use:   "run POOL [flags] -- COMMAND [ARGUMENT...]",
		Short: "Claim a replica, run a command in it, and release it",
		Long: `Claim a replica, run a command as exec does, and release the Claim, also on Ctrl-C. Without --ttl, the Claim
lasts as long as the command runs, and expires within ten minutes if this program is killed.`,
		Example: "  atoll run sandboxes -- make test",
	}
	o.add(cmd)
	wanted.add(cmd)
	conn, timeout := addConnection(cmd), addTimeout(cmd, 5*time.Minute)
	cmd.Flags().Lookup("timeout").Usage = "Stop waiting for a replica after this long; 0 waits for ever"
	cmd.ValidArgsFunction = conn.complete("Pool", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := wanted.request(args[0])
		if err != nil {
			return exitError{exitInvalid, err}
		}
		return o.run(cmd, args[1:], func(command client.Command) error {
			claims, pool, err := poolClient(cmd, conn, &request.Spec)
			if err != nil {
				return err
			}
			if pool != nil && (pool.Spec.Access == nil || !pool.Spec.Access.Exec) {
				return fmt.Errorf("the Pool %s does not allow running commands: set its access.exec to true", pool.Name)
			}
			request.Spec.BindTimeout = timeout.field()
			defer tellProgress(cmd, &request)()
			return claims.Run(cmd.Context(), request, command)
		})
	}
	return cmd
}
