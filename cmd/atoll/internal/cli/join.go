package cli

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/setup"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/pkg/names"
)

type joinOptions struct {
	member, output string
	settings       *settingFlags

	hosted                                          bool
	memberKubeconfig, memberServer, hostedNamespace string
}

func newJoin() *cobra.Command {
	o := joinOptions{settings: newSettingFlags()}
	cmd := &cobra.Command{
		Use:   "join NAME",
		Short: "Add a member to the hub, and print what to apply on it",
		Long: `Make the Member NAME, the hub namespace NAME and a credential that reaches only that namespace, and print the
member's manifests. They hold the credential, so keep them secret. Deleting the Member revokes it. It is safe to repeat.

The hub remembers the agent's settings, so a later join changes only those that it names. An empty value clears one.

With --hosted the member runs no agent. It is given CRDs and RBAC, and the hub's hosted agent a credential for it.`,
		Example: `  atoll join east --kubeconfig hub.kubeconfig --image registry.example.com/atoll:dev |
    kubectl --kubeconfig east.kubeconfig apply -f -
  atoll join west --kubeconfig hub.kubeconfig --hosted --member-kubeconfig west.kubeconfig`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one member, as in: atoll join east")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.AddFlagSet(o.settings.FlagSet)
	flags.StringVarP(&o.output, "output", "o", "yaml", "What to print: yaml (the member's manifests) or kubeconfig (only the agent's hub kubeconfig)")
	flags.BoolVar(&o.hosted, "hosted", false, "Have the hub's hosted agent serve the member")
	flags.StringVar(&o.memberKubeconfig, "member-kubeconfig", "", "With --hosted, an administrator's kubeconfig for the member; it is used once and not stored")
	flags.StringVar(&o.memberServer, "member-server", "", "With --hosted, URL of the member's API server as the hub reaches it (default: its kubeconfig's)")
	flags.StringVar(&o.hostedNamespace, "hosted-namespace", deploy.Namespace, "With --hosted, the namespace of the hosted agent")
	connect := addSetupConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.member = args[0]
		if err := o.check(flags.Changed); err != nil {
			return exitError{exitInvalid, err}
		}
		hub, err := connect()
		if err != nil {
			return err
		}
		if o.hosted {
			return o.host(cmd, hub)
		}
		return o.join(cmd, hub)
	}
	return cmd
}

func (o *joinOptions) check(given func(flag string) bool) error {
	misplaced, rule := []string{"member-kubeconfig", "member-server", "hosted-namespace"}, "needs --hosted"
	if o.hosted {
		misplaced, rule = []string{"output"}, "is for an agent in the member: leave it or --hosted out"
		o.settings.VisitAll(func(flag *pflag.Flag) {
			if !slices.Contains([]string{"gateway", "delivery", "node-leases"}, flag.Name) {
				misplaced = append(misplaced, flag.Name)
			}
		})
	}
	for _, flag := range misplaced {
		if given(flag) {
			return fmt.Errorf("--%s %s", flag, rule)
		}
	}
	switch {
	case o.hosted && o.memberKubeconfig == "":
		return errors.New("--hosted needs --member-kubeconfig")
	case o.output != "yaml" && o.output != "kubeconfig":
		return fmt.Errorf("unknown output %q: use yaml or kubeconfig", o.output)
	}
	if _, err := o.settings.over(setup.Settings{}); err != nil {
		return err
	}
	return names.CheckMember(o.member)
}

func (o *joinOptions) join(cmd *cobra.Command, hub *setup.Cluster) error {
	remembered, unknown, err := hub.Recall(cmd.Context(), o.member)
	if err != nil {
		return err
	}
	agent := setup.Agent{Member: o.member}
	if agent.Settings, err = o.settings.over(remembered); err != nil {
		return exitError{exitInvalid, err}
	}
	if agent.HubKubeconfig, err = hub.Join(cmd.Context(), o.member, agent.HubServer); err != nil {
		return err
	}
	if o.output == "kubeconfig" {
		_, err = cmd.OutOrStdout().Write(agent.HubKubeconfig)
		return err
	}
	if err := hub.Remember(cmd.Context(), o.member, agent.Settings); err != nil {
		return err
	}
	if unknown {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: the hub has no record of how %s was joined, so the manifests have only this command's "+
			"flags: if its agent has others, such as --admit-namespaces, join again with them\n", o.member)
	}
	if agent.HubServer == "" && isLoopback(hub.Server()) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: a pod cannot reach the hub at %s: set --hub-server\n", hub.Server())
	}
	return agent.WriteManifests(cmd.OutOrStdout())
}

func (o *joinOptions) host(cmd *cobra.Command, hub *setup.Cluster) error {
	config, err := clientcmd.BuildConfigFromFlags("", o.memberKubeconfig)
	if err != nil {
		return fmt.Errorf("--member-kubeconfig: %w", err)
	}
	member, err := setup.Connect(config)
	if err != nil {
		return err
	}
	if err := hub.Host(cmd.Context(), o.member, o.hostedNamespace, member, o.memberServer, extras(cmd)); err != nil {
		return err
	}
	if o.memberServer == "" && isLoopback(member.Server()) {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: a pod cannot reach the member at %s: set --member-server\n", member.Server())
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "The hosted agent has a credential for %s.\n", o.member)
	return err
}

func isLoopback(server string) bool {
	u, err := url.Parse(server)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
