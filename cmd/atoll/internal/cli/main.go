package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

// The exit codes, which docs/commands.md promises.
const (
	exitOK          = 0
	exitFailed      = 1
	exitInvalid     = 2
	exitNotFound    = 3
	exitUnhealthy   = 4
	exitNotInTime   = 5
	exitNotRun      = 125
	exitInterrupted = 130
)

// exitError is an error with an exit code of its own.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

func exitf(code int, format string, args ...any) error {
	return exitError{code, fmt.Errorf(format, args...)}
}

// Main runs the program and returns its exit code. Under the name kubectl-atoll it is a kubectl plugin, and under the
// name kubectl_complete-atoll it completes that plugin's arguments.
func Main(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root, args := NewRoot(), append([]string{}, argv[1:]...)
	switch strings.TrimSuffix(filepath.Base(argv[0]), ".exe") {
	case "kubectl-atoll":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl atoll"}
	case "kubectl_complete-atoll":
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	beforeRun(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	_, unanswered := errors.AsType[*url.Error](err)
	exit, ran := err.(*client.ExitError) //nolint:errorlint // An error that holds more than the exit code is printed.
	switch {
	case err == nil:
		return exitOK
	case ran:
		return exit.Code
	case !started:
		fmt.Fprintf(stderr, "error: %s\nSee: %s --help\n", term.CleanLines(err.Error()), cmd.CommandPath())
		return exitInvalid
	case unanswered && ctx.Err() == nil:
		err = fmt.Errorf("%w\nThe API server does not answer: check that it runs, and --kubeconfig and --context", err)
	case meta.IsNoMatchError(err):
		err = fmt.Errorf("this cluster lacks Atoll's kinds: point --kubeconfig or --context at the hub, or run atoll install (%w)", err)
	}
	fmt.Fprintln(stderr, "error:", term.CleanLines(err.Error()))
	return exitCode(ctx, err)
}

// beforeRun calls hook when a command's flags and arguments have been accepted.
func beforeRun(cmd *cobra.Command, hook func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			hook()
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		beforeRun(child, hook)
	}
}

func exitCode(ctx context.Context, err error) int {
	exit, chosen := errors.AsType[exitError](err)
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case chosen:
		return exit.code
	case missing(err):
		return exitNotFound
	case apierrors.IsInvalid(err):
		return exitInvalid
	}
	return refusalCode(err)
}

// group makes a command that only holds others. Without this, cobra answers a mistyped one with help and exit code 0.
func group(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		return exitf(exitInvalid, "%s needs one of: %s", cmd.CommandPath(), strings.Join(names, ", "))
	}
	cmd.AddCommand(children...)
	return cmd
}

// arguments accepts from least to most arguments, none empty. A most of -1 is no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if strings.TrimSpace(arg) == "" {
				return errors.New("an argument is empty")
			}
		}
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("got %s; the form is: %s", term.Count(len(args), "argument"), cmd.UseLine())
		}
		return nil
	}
}
