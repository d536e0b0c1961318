package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

func newLogs() *cobra.Command {
	var o client.LogOptions
	var tail int64
	cmd := &cobra.Command{
		Use:   "logs CLAIM | pool/POOL",
		Short: "Print the log of a pod that a Claim holds, or of one that nobody holds",
		Long:  "Print a container's log through the gateway. Of a Pool it takes a pod that nobody holds, and prefers one that is not Ready or has restarted.",
		Example: `  atoll logs job --follow
  atoll logs pool/sandboxes --previous --tail 50`,
		Args: arguments(1, 1),
	}
	addTarget(cmd, &o.Target)
	addContainer(cmd, &o.Target)
	cmd.Flags().BoolVarP(&o.Follow, "follow", "f", false, "Go on until the container ends")
	cmd.Flags().BoolVarP(&o.Previous, "previous", "p", false, "Print the log of the container's last run before this one")
	cmd.Flags().Int64Var(&tail, "tail", -1, "Start this many lines from the end; -1 prints all")
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.complete("Claim", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if tail < -1 {
			return exitf(exitInvalid, "--tail is %d: give a number of lines, or -1 for all", tail)
		} else if tail >= 0 {
			o.Tail = &tail
		}
		log, err := openLog(cmd, conn, args[0], o)
		if err != nil {
			return err
		}
		defer func() { _ = log.Close() }()
		_, err = io.Copy(cmd.OutOrStdout(), log)
		return err
	}
	return cmd
}

func openLog(cmd *cobra.Command, conn *connection, subject string, o client.LogOptions) (io.ReadCloser, error) {
	kind, name, qualified := strings.Cut(subject, "/")
	if !qualified {
		kind, name = "claim", subject
	}
	switch kind = strings.TrimSuffix(strings.ToLower(kind), "s"); {
	case name != "" && kind == "pool":
		return openPoolLog(cmd, conn, name, o)
	case name == "" || kind != "claim":
		return nil, exitf(exitInvalid, "%q names no log: give a Claim's name, or pool/NAME", subject)
	}
	claim, err := conn.claim(cmd, name)
	if err != nil {
		return nil, err
	}
	return claim.Logs(cmd.Context(), o)
}

func openPoolLog(cmd *cobra.Command, conn *connection, pool string, o client.LogOptions) (io.ReadCloser, error) {
	claims, _, err := conn.claims()
	if err != nil {
		return nil, err
	}
	if o.Pod == "" && o.Replica == "" {
		pods, err := claims.PoolPods(cmd.Context(), pool)
		if err != nil {
			return nil, err
		}
		o.Pod = pods[0].Name
		note := fmt.Sprintf("This is the log of %s on %s.", o.Pod, pods[0].Member)
		var others []string
		for _, pod := range pods[1:] {
			others = append(others, pod.Name)
		}
		if len(others) > 0 {
			note += " --pod chooses another: " + term.Some(others)
		}
		fmt.Fprintln(cmd.ErrOrStderr(), term.Clean(note))
	}
	return claims.PoolLogs(cmd.Context(), pool, o)
}
