package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/setup"
)

func newInstall() *cobra.Command {
	var member bool
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Atoll's CRDs and RBAC on a hub or a member",
		Long: `Install or upgrade Atoll's CRDs, the namespace atoll-system, and the ServiceAccount and RBAC of the hub or, with
--member, of the agent. It starts no process, and is safe to repeat. A cluster cannot be both a hub and a member.`,
		Example: `  atoll install --kubeconfig hub.kubeconfig
  atoll install --member --kubeconfig east.kubeconfig`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&member, "member", false, "Install what a member needs, not what a hub needs")
	cmd.Flags().Bool("gateway", false, "Also install the RBAC for the gateway. It stays through later installs, until --gateway=false removes it")
	cmd.Flags().Bool("delivery", false, "Also install the RBAC for delivery, which includes Secrets. It stays until --delivery=false removes it")
	cmd.Flags().Bool("node-leases", false, "With --member, "+nodeLeasesUsage)
	connect := addSetupConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !member && cmd.Flags().Changed("node-leases") {
			return exitf(exitInvalid, "--node-leases is a right of a member's agent: add --member, or leave it out")
		}
		cluster, err := connect()
		if err != nil {
			return err
		}
		install, side := cluster.InstallHub, "hub"
		if member {
			install, side = cluster.InstallMember, "member"
		}
		if err := install(cmd.Context(), extras(cmd)); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "The %s's CRDs and RBAC are installed.\n", side)
		return err
	}
	return cmd
}

const nodeLeasesUsage = "let the agent read the nodes' Leases, to see a dead node early. A new member has this unless it is set to false, and an upgrade leaves it as it is"

func extras(cmd *cobra.Command) setup.Extras {
	return setup.Extras{Gateway: given(cmd, "gateway"), Delivery: given(cmd, "delivery"), NodeLeases: given(cmd, "node-leases")}
}

// given returns a flag's value, or nil if it was left out.
func given(cmd *cobra.Command, flag string) *bool {
	value, err := cmd.Flags().GetBool(flag)
	if err != nil || !cmd.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// setup is open for the commands that set a cluster up.
func (c *connection) setup() (*setup.Cluster, error) {
	if _, _, err := c.open(); err != nil {
		return nil, err
	}
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	return setup.Connect(config)
}

// addSetupConnection is addFleetConnection for commands that would otherwise seem to honour --namespace.
func addSetupConnection(cmd *cobra.Command) (connect func() (*setup.Cluster, error)) {
	c := addFleetConnection(cmd)
	return func() (*setup.Cluster, error) {
		if cmd.Flags().Changed("namespace") {
			return nil, exitf(exitInvalid, "%s takes no --namespace: only the Helm chart installs elsewhere than in atoll-system", cmd.CommandPath())
		}
		return c.setup()
	}
}
