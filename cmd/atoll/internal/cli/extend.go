package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

func newExtend() *cobra.Command {
	var life timeLimit
	cmd := &cobra.Command{
		Use:     "extend CLAIM... --for DURATION",
		Short:   "Have Claims expire some time from now",
		Long:    "Set each Claim's ttl so that it expires this long from now, whatever its ttl was. It works on the hub and on a member.",
		Example: "  atoll extend job --for 10m",
		Args:    arguments(1, -1),
	}
	cmd.Flags().Var(&life, "for", "How long from now, such as 90s or 24h")
	conn, out, timeout := addConnection(cmd), addOutput(cmd), addTimeout(cmd, 30*time.Second)
	cmd.ValidArgsFunction = conn.complete("Claim", -1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if life == 0 {
			return exitf(exitInvalid, "--for must say how long, as in --for 10m")
		}
		ctx, cancel := timeout.context(cmd.Context())
		defer cancel()
		return changeEach(cmd, out, "Claim", args, func(name string) (string, error) {
			claim, err := conn.claim(cmd, name)
			if err == nil {
				err = claim.KeepFor(ctx, time.Duration(life))
			}
			switch {
			case errors.Is(err, context.DeadlineExceeded):
				return "", exitf(exitNotInTime, "the new expiry of Claim %s is not in force yet: check that the hub runs, with atoll doctor", name)
			case err != nil:
				return "", err
			case claim.Object().Status.ExpiresAt == nil:
				return "expires " + life.String() + " after it is bound", nil
			}
			return "expires at " + claim.Object().Status.ExpiresAt.Format(time.RFC3339), nil
		})
	}
	return cmd
}
