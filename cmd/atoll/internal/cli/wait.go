package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const pollInterval = 500 * time.Millisecond

// timeLimit is a flag's duration, where zero is no limit.
type timeLimit time.Duration

func addTimeout(cmd *cobra.Command, fallback time.Duration) *timeLimit {
	limit := timeLimit(fallback)
	cmd.Flags().Var(&limit, "timeout", "Stop waiting after this long; 0 waits for ever")
	return &limit
}

func (l *timeLimit) String() string { return time.Duration(*l).String() }
func (l *timeLimit) Type() string   { return "duration" }

func (l *timeLimit) Set(value string) error {
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return errors.New("use a duration such as 90s or 24h")
	}
	*l = timeLimit(d)
	return nil
}

// field returns the limit as a field of a Claim, where nil is no limit.
func (l *timeLimit) field() *metav1.Duration {
	if *l == 0 {
		return nil
	}
	return &metav1.Duration{Duration: time.Duration(*l)}
}

func (l *timeLimit) context(ctx context.Context) (context.Context, context.CancelFunc) {
	if *l == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(*l))
}

// await calls check until it names nothing that it is waiting for, and prints what it names. It outlasts an API server
// that is away, but not a refusal or an error with an exit code.
func await(ctx context.Context, cmd *cobra.Command, check func(context.Context) (waitingFor string, err error)) error {
	say, last := progress(cmd), "an answer"
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		waitingFor, err := check(ctx)
		_, chosen := errors.AsType[exitError](err)
		switch {
		case chosen || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return false, err
		case err != nil && ctx.Err() != nil:
			return false, nil
		case err != nil:
			waitingFor = "the API server: " + err.Error()
		case waitingFor == "":
			return true, nil
		}
		last = waitingFor
		say("Waiting for %s", waitingFor)
		return false, nil
	})
	if wait.Interrupted(err) {
		return exitf(exitNotInTime, "stopped waiting for %s; the work goes on without this command", last)
	}
	return err
}
