package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/e2e/demo"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

func demoCommand() *cobra.Command {
	show := demo.Demo{Namespace: "default"}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Start a fleet, break it, watch a Pool and a Claim recover, run a command in a claimed pod, and clean up",
		Args:  takes(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if show.Patience <= 0 {
				return errors.New("--timeout must be above zero")
			}
			log.SetLogger(logr.Discard())
			dir, err := os.MkdirTemp("", "atoll-demo-")
			if err != nil {
				return err
			}
			show.Out = cmd.OutOrStdout()
			if show.Fleet, err = fleet.Up(cmd.Context(), fleet.Options{Dir: dir, Members: demo.Members, Gateway: true, RunCommands: true, Progress: show.Out}); err == nil {
				err = errors.Join(show.Run(cmd.Context()), show.Fleet.Down(cmd.Context()))
			}
			logs := filepath.Join(dir, "logs")
			if _, missing := os.Stat(logs); err != nil && missing == nil && cmd.Context().Err() == nil {
				return fmt.Errorf("%w\nThe fleet has ended; its logs are in %s", err, logs)
			}
			if err = errors.Join(err, os.RemoveAll(dir)); err == nil {
				_, err = fmt.Fprintln(show.Out, "\nThe fleet has ended, and its folder is removed. `atoll-fleet up` starts one that stays.")
			}
			return err
		},
	}
	cmd.Flags().DurationVar(&show.Patience, "timeout", 2*time.Minute, "how long each step may take")
	return cmd
}
