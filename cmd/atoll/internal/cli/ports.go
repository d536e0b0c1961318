package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

// parsePorts reads REMOTE, LOCAL:REMOTE or :REMOTE. A local port of 0 is any that is free.
func parsePorts(text string) (local, remote int32, err error) {
	first, second, paired := strings.Cut(text, ":")
	if !paired {
		second = first
	} else if first == "" {
		first = "0"
	}
	l, localErr := strconv.ParseUint(first, 10, 16)
	r, remoteErr := strconv.ParseUint(second, 10, 16)
	if localErr != nil || remoteErr != nil || r == 0 {
		return 0, 0, exitf(exitInvalid, "%q names no port: give a number from 1 to 65535, or a local one and the pod's, as in 9000:8080", text)
	}
	return int32(l), int32(r), nil
}

func newPortForward() *cobra.Command {
	var target client.Target
	var address string
	cmd := &cobra.Command{
		Use:   "port-forward CLAIM [LOCAL:]PORT...",
		Short: "Forward local ports to a pod that a Claim holds",
		Long: `Forward local ports through the gateway, until Ctrl-C or the end of the Claim. Each connection goes to the pod that the
Claim holds by then, so the ports work again after a failover. :PORT takes any free local port.`,
		Example: "  atoll port-forward job 8080:8080",
		Args:    arguments(2, -1),
	}
	addTarget(cmd, &target)
	cmd.Flags().StringVar(&address, "address", "127.0.0.1", "The local address to listen on")
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.complete("Claim", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ports := make([]struct{ local, remote int32 }, len(args)-1)
		for i, text := range args[1:] {
			if ports[i].local, ports[i].remote, err = parsePorts(text); err != nil {
				return err
			}
		}
		claim, err := conn.claim(cmd, args[0])
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		group, ctx := errgroup.WithContext(ctx)
		for _, port := range ports {
			if err := claim.CheckPort(ctx, target, port.remote); err != nil {
				return err
			}
			listener, err := net.Listen("tcp", net.JoinHostPort(address, fmt.Sprint(port.local)))
			if err != nil {
				return fmt.Errorf("%w: choose another local port or --address; :%d takes a free port", err, port.remote)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Forwarding from %s to port %d\n", listener.Addr(), port.remote)
			group.Go(func() error { return claim.Forward(ctx, listener, target, port.remote, warn(cmd)) })
		}
		group.Go(func() error { return untilEnd(ctx, claim, warn(cmd)) })
		return group.Wait()
	}
	return cmd
}

func warn(cmd *cobra.Command) func(error) {
	return func(err error) { fmt.Fprintln(cmd.ErrOrStderr(), "warning:", term.Clean(err.Error())) }
}

// untilEnd reports each loss of a Claim, and returns an error that says how it or ctx has ended.
func untilEnd(ctx context.Context, claim *client.Claim, lost func(error)) error {
	for {
		switch err := claim.Watch(ctx); {
		case err == nil:
			return fmt.Errorf("the Claim %s has completed", claim.Name())
		case !errors.Is(err, client.ErrLost) || claim.Object().Status.Phase.Final():
			return err
		default:
			lost(err)
		}
	}
}

func newLink() *cobra.Command {
	var target client.Target
	life := timeLimit(time.Hour)
	cmd := &cobra.Command{
		Use:     "link CLAIM PORT",
		Short:   "Print a URL that reaches a port of a pod that a Claim holds",
		Long:    "Print a signed URL for HTTP and WebSocket. Whoever has it reaches that port, until it expires or the Claim ends.",
		Example: `  curl "$(atoll link job 8080 --for 10m)"`,
		Args:    arguments(2, 2),
	}
	addTarget(cmd, &target)
	cmd.Flags().Var(&life, "for", "How long the link lasts, at most 24h")
	conn := addConnection(cmd)
	cmd.ValidArgsFunction = conn.complete("Claim", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		port, err := strconv.ParseUint(args[1], 10, 16)
		if err != nil {
			return exitf(exitInvalid, "%q is not a port: give a number from 1 to 65535", args[1])
		}
		claim, err := conn.claim(cmd, args[0])
		if err != nil {
			return err
		}
		link, err := claim.Link(cmd.Context(), target, int32(port), time.Duration(life))
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
		}
		return err
	}
	return cmd
}
