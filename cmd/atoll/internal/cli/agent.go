package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/atoll-dev/atoll/spoke"
)

func newAgent() *cobra.Command {
	var flags serverFlags
	var options spoke.Options
	var isHosted bool
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run a member's agent, which keeps its pods and serves Claims",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if err := checkAgentMode(cmd, isHosted, options); err != nil {
				return exitError{exitInvalid, err}
			}
			if err := spoke.CheckPatterns(options.Admit); err != nil {
				return fmt.Errorf("--admit-namespaces: %w", err)
			}
			if options.Config, err = flags.start(); err != nil {
				return err
			}
			options.Process = flags.Options
			if isHosted {
				options.Member, options.DialPods = "", false // $CLUSTER_NAME may have set the first.
			}
			return spoke.Run(cmd.Context(), options)
		},
	}
	flags.add(cmd, "the member (with --hosted, the hub)")
	flags.AddLeaderFlag(cmd.Flags())
	cmd.Flags().BoolVar(&options.Gateway, "gateway", false, "let the hub's gateway reach held pods; the agent then needs the role atoll-agent-gateway on the member")
	cmd.Flags().BoolVar(&options.Delivery, "delivery", false, "make Pools' dependencies, Claim data and volumes on the member; the agent then needs the role atoll-agent-delivery there")
	cmd.Flags().BoolVar(&options.DialPods, "dial-pods", true, "with --gateway, reach ports by the pod's address; false goes through the member's API server, as a hosted agent does")
	cmd.Flags().BoolVar(&isHosted, "hosted", false, "run beside the hub, and serve a member for each Secret in --namespace that is labelled atoll.dev/kubeconfig=true")
	cmd.Flags().StringSliceVar(&options.AllowedPlugins, "allow-exec-plugins", nil, "with --hosted, the commands that those kubeconfigs may run as exec plugins")
	cmd.Flags().StringVar(&options.Member, "member", os.Getenv("CLUSTER_NAME"), "the Member's name; by default $CLUSTER_NAME")
	cmd.Flags().StringVar(&options.HubKubeconfig, "hub-kubeconfig", os.Getenv("HUB_KUBECONFIG"), "the agent's credential for the hub, read again when it changes; by default $HUB_KUBECONFIG")
	cmd.Flags().StringVar(&options.HubCABundle, "hub-ca-bundle", os.Getenv("CA_BUNDLE_FILE_PATH"),
		"a PEM file of further certificates to trust on the way to the hub, such as a proxy's; by default $CA_BUNDLE_FILE_PATH")
	cmd.Flags().StringSliceVar(&options.Admit, "admit-namespaces", nil, "patterns of namespaces that Pools may use, and the agent may create, without the label atoll.dev/admit=true")
	return cmd
}

func checkAgentMode(cmd *cobra.Command, isHosted bool, options spoke.Options) error {
	given := cmd.Flags().Changed
	switch {
	case isHosted && (given("member") || given("hub-kubeconfig") || given("hub-ca-bundle")):
		return errors.New("a hosted agent takes its members from Secrets and reaches the hub by --kubeconfig: leave out --member, --hub-kubeconfig and --hub-ca-bundle")
	case given("dial-pods") && (isHosted || !options.Gateway):
		return errors.New("--dial-pods is for an agent in its member that has --gateway: leave it out")
	case isHosted:
		return nil
	case given("allow-exec-plugins"):
		return errors.New("--allow-exec-plugins needs --hosted")
	case len(validation.IsDNS1123Label(options.Member)) > 0:
		return fmt.Errorf("--member %q is not a Member's name: pass the name that was given to `atoll join`", options.Member)
	case options.HubKubeconfig == "":
		return errors.New("--hub-kubeconfig is not set: pass the file that `atoll join NAME -o kubeconfig` prints")
	}
	return nil
}
