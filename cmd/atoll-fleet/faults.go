package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

func faultCommands() []*cobra.Command {
	const member, process = " --dir D MEMBER", " --dir D hub|MEMBER[-second]|gateway-N"
	start := func(f *fleet.Fleet, ctx context.Context, name string) error { return f.Start(ctx, name) }
	var commands []*cobra.Command
	for _, fault := range []struct {
		use, short string
		apply      func(*fleet.Fleet, context.Context, string) error
	}{
		{"partition" + member, "Cut an agent's link to the hub", (*fleet.Fleet).Partition},
		{"hang" + member, "Make an agent's link to the hub accept connections and never answer", (*fleet.Fleet).Hang},
		{"heal" + member, "Restore an agent's link to the hub", (*fleet.Fleet).Heal},
		{"kill" + process, "Kill the hub, an agent or a replica of the gateway", (*fleet.Fleet).Kill},
		{"stop" + process, "Shut the hub or an agent down cleanly", (*fleet.Fleet).Stop},
		{"start" + process, "Start the hub or an agent again, or a second one beside it", start},
		{"pause" + process, "Freeze the hub or an agent", (*fleet.Fleet).Pause},
		{"resume" + process, "Let a paused hub or agent go on", (*fleet.Fleet).Resume},
	} {
		commands = append(commands, onFleet(&cobra.Command{Use: fault.use, Short: fault.short, Args: takes(1)},
			func(ctx context.Context, f *fleet.Fleet, args []string) error { return fault.apply(f, ctx, args[0]) }))
	}
	return commands
}

// either adds two flags of which exactly one must be set, and returns a function that reports whether it is the first.
func either(cmd *cobra.Command, first, firstUsage, second, secondUsage string) func() (bool, error) {
	a, b := cmd.Flags().Bool(first, false, firstUsage), cmd.Flags().Bool(second, false, secondUsage)
	return func() (bool, error) {
		if *a == *b {
			return false, fmt.Errorf("give either --%s or --%s", first, second)
		}
		return *a, nil
	}
}

func nodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes --dir D MEMBER --not-ready|--ready|--silent",
		Short: "Fail, silence or restore a member's nodes, and return once they show it",
		Args:  takes(1),
	}
	failing := either(cmd, "not-ready", "fail Ready nodes", "ready", "restore failed or silent nodes")
	silent := cmd.Flags().Bool("silent", false, "stop nodes from renewing their Leases while they stay Ready; the fleet needs --node-leases")
	count := cmd.Flags().Int("count", fleet.All, "how many nodes (default all)")
	return onFleet(cmd, func(ctx context.Context, f *fleet.Fleet, args []string) error {
		change, state := f.RestoreNodes, "Ready"
		switch fail, err := failing(); {
		case *silent && (cmd.Flags().Changed("ready") || cmd.Flags().Changed("not-ready")):
			return errors.New("--silent leaves nodes as Ready as they are: give it without --ready and --not-ready")
		case *silent:
			change, state = f.SilenceNodes, "Silent"
		case err != nil:
			return fmt.Errorf("%w, or else --silent", err)
		case fail:
			change, state = f.FailNodes, "NotReady"
		}
		if cmd.Flags().Changed("count") && *count < 1 {
			return errors.New("--count must be 1 or more; leave it out for all nodes")
		}
		names, err := change(ctx, args[0], *count)
		if err != nil {
			return err
		}
		for _, name := range names {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), name, state); err != nil {
				return err
			}
		}
		return nil
	})
}

func apiServerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "apiserver --dir D hub|MEMBER --stop|--start", Short: "Stop or start a cluster's API server", Args: takes(1)}
	stopping := either(cmd, "stop", "kill the API server; its data stays", "start", "start it again, and return when it is ready")
	return onFleet(cmd, func(ctx context.Context, f *fleet.Fleet, args []string) error {
		stop, err := stopping()
		if err != nil {
			return err
		}
		if stop {
			return f.StopAPIServer(ctx, args[0])
		}
		return f.StartAPIServer(ctx, args[0])
	})
}
