package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
)

const runCommandsPermit = "whoever may use a pod of this fleet can run any program on this machine as you, and reach its loopback ports"

func upCommand() *cobra.Command {
	var o fleet.Options
	cmd := &cobra.Command{
		Use:   "up --dir D",
		Short: "Start a fleet, and return when it is ready",
		Args:  takes(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Nodes < 0 || o.Node.Pods < 1 {
				return errors.New("--nodes must be 0 or more, and --node-pods 1 or more")
			} else if o.Nodes == 0 {
				o.Nodes = fleet.NoNodes
			}
			o.Progress = cmd.ErrOrStderr()
			f, err := fleet.Up(cmd.Context(), o)
			if err != nil {
				return err
			}
			if err := f.Detach(cmd.Context()); err != nil {
				return errors.Join(err, f.Down(cmd.Context()))
			}
			if o.RunCommands {
				fmt.Fprintln(cmd.ErrOrStderr(), "With --run-commands, "+runCommandsPermit+".")
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "The fleet is up. Use it with\n  export KUBECONFIG=%q PATH=%q:\"$PATH\"\nand end it with\n  atoll-fleet down --dir %q\n",
				f.Kubeconfig(fleet.Hub), f.Dir()+"/bin", f.Dir())
			return err
		},
	}
	dirFlag(cmd, &o.Dir)
	flags := cmd.Flags()
	flags.IntVar(&o.Members, "members", 3, "number of members")
	flags.IntVar(&o.Nodes, "nodes", 4, "nodes in each member")
	flags.IntVar(&o.HubNodes, "hub-nodes", 0, "nodes in the hub's cluster")
	flags.StringVar(&o.Node.CPU, "node-cpu", "8", "CPUs of each node")
	flags.StringVar(&o.Node.Memory, "node-memory", "32Gi", "memory of each node")
	flags.IntVar(&o.Node.Pods, "node-pods", 110, "pods that each node takes")
	flags.BoolVar(&o.NodeLeases, "node-leases", false, "have nodes renew Leases every second, so that agents can suspect the silent ones")
	flags.BoolVar(&o.Bare, "bare", false, "start the clusters without Atoll")
	flags.BoolVar(&o.Gateway, "gateway", true, "run the gateway; an atoll of the first release needs --gateway=false")
	flags.BoolVar(&o.RunCommands, "run-commands", false, "make exec, logs and ports work: "+runCommandsPermit)
	flags.BoolVar(&o.Audit, "audit", false, "log every API write to logs/CLUSTER.audit.log")
	flags.StringVar(&o.Atoll, "atoll", "", "the atoll binary (default $ATOLL_BINARY, else the one beside atoll-fleet)")
	flags.StringArrayVar(&o.HubFlags, "hub-flag", nil, "a further flag for the hub, as in --hub-flag=--log-level=debug; repeatable")
	flags.StringArrayVar(&o.AgentFlags, "agent-flag", nil, "a further flag for every agent; repeatable")
	flags.StringVar(&o.Binaries.KubernetesDir, "kubernetes-dir", "", "a folder with the Kubernetes programs (default $ATOLL_KUBERNETES_DIR, else they are fetched)")
	return cmd
}

func downCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "down --dir D",
		Short: "End every process of a fleet; its logs stay",
		Args:  takes(0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return fleet.Down(cmd.Context(), dir) },
	}
	dirFlag(cmd, &dir)
	return cmd
}

func fetchCommand() *cobra.Command {
	all := []string{binaries.APIServer, binaries.ControllerManager, binaries.Scheduler, binaries.Kubectl, binaries.Etcd, binaries.Kwok}
	return &cobra.Command{
		Use:       "fetch [PROGRAM...]",
		Short:     "Get the programs that a fleet runs into the cache, and print their paths",
		ValidArgs: all,
		Args:      cobra.OnlyValidArgs,
		RunE: func(cmd *cobra.Command, programs []string) error {
			if len(programs) == 0 {
				programs = all
			}
			paths, err := binaries.Source{}.Get(cmd.Context(), programs...)
			if err != nil {
				return err
			}
			for _, program := range programs {
				if _, err := fmt.Fprintln(cmd.OutOrStdout(), paths[program]); err != nil {
					return err
				}
			}
			return nil
		},
	}
}
