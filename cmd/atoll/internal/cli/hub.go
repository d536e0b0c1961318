package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/hub"
	"github.com/atoll-dev/atoll/hub/ocm"
)

func newHub() *cobra.Command {
	var flags serverFlags
	var adapter ocm.Adapter
	var delivery bool
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Run the hub, which spreads Pools over the members and routes Claims",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if adapter.GracePeriod < 0 {
				return exitf(exitInvalid, "--ocm-grace-period is negative: pass a duration such as 30s")
			}
			cfg, err := flags.start()
			if err != nil {
				return err
			}
			return hub.Run(cmd.Context(), hub.Options{Config: cfg, Process: flags.Options, Delivery: delivery, Extend: adapter.Extend})
		},
	}
	flags.add(cmd, "the hub")
	flags.AddLeaderFlag(cmd.Flags())
	cmd.Flags().BoolVar(&delivery, "delivery", false, "send members the labelled objects that their replicas need; the hub then needs the role atoll-hub-delivery")
	cmd.Flags().BoolVar(&adapter.Enabled, "ocm", false, "make Members of the clusters that have the Open Cluster Management add-on")
	cmd.Flags().DurationVar(&adapter.GracePeriod, "ocm-grace-period", 30*time.Second, "how long a cluster must be missing from a Placement or the add-on before that counts")
	return cmd
}
