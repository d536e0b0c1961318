package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/atoll-dev/atoll/pkg/process"
)

// serverFlags are the flags of the commands that run controllers.
type serverFlags struct {
	process.Options
	kubeconfig, context string
}

func (f *serverFlags) add(cmd *cobra.Command, cluster string) {
	f.AddFlags(cmd.Flags())
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "", "kubeconfig of "+cluster+"; by default $KUBECONFIG, ~/.kube/config or the pod's ServiceAccount")
	cmd.Flags().StringVar(&f.context, "context", "", "the kubeconfig's context to use")
}

// start sets up logging and loads the configuration of the cluster that the process runs in.
func (f *serverFlags) start() (*rest.Config, error) {
	if err := f.SetUpLogging(); err != nil {
		return nil, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	cfg, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("no cluster to run against: pass --kubeconfig, or run in a pod: %w", err)
	}
	return cfg, nil
}
