package cli

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/ui"
)

func newUI() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live, read-only view of the fleet on this machine",
		Long: `Serve a page that shows what needs attention, each Pool, member and Claim, and how their numbers have changed.
It uses your own kubeconfig, and shows every namespace unless you give --namespace or may read only your own.`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&address, "address", "127.0.0.1:8090", "The loopback address to serve on; port 0 picks a free one")
	conn, hubNamespace := addConnection(cmd), addHubNamespace(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := ui.CheckAddress(address); err != nil {
			return exitf(exitInvalid, "--address: %w", err)
		}
		cluster, namespace, err := conn.open()
		if err != nil {
			return err
		}
		cluster.HubNamespace = *hubNamespace
		options := ui.Options{Cluster: cluster.Config.Host, Namespace: namespace, NamespaceLabels: cluster.NamespaceLabels(cmd.Context())}
		switch {
		case cmd.Flags().Changed("namespace"):
		case cluster.ReadsAllNamespaces(cmd.Context()):
			options.Namespace = ""
		default:
			options.Notes = []string{"Only namespace " + namespace + " is shown, since you may not list the Claims of all namespaces."}
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("%w: choose another --address, such as 127.0.0.1:0", err)
		}
		view := ui.NewServer(options)
		server := &http.Server{Handler: view, ReadHeaderTimeout: 10 * time.Second}
		defer func() { _ = server.Close() }()
		ctx, stop := context.WithCancelCause(cmd.Context())
		defer stop(nil)
		go func() { stop(server.Serve(listener)) }()

		announce := sync.OnceFunc(func() { fmt.Fprintf(cmd.OutOrStdout(), "Serving http://%s/ until interrupted\n", listener.Addr()) })
		err = cluster.Follow(ctx, options.Namespace, func(update source.Update) error {
			view.Show(update)
			announce()
			return nil
		})
		if cmd.Context().Err() != nil {
			return nil
		}
		return cmp.Or(err, context.Cause(ctx))
	}
	return cmd
}
