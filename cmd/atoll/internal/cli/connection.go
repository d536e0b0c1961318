package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// completionTimeout keeps a hub that does not answer from hanging the shell.
const completionTimeout = 3 * time.Second

// connection is kubectl's flags, and what they lead to.
type connection struct {
	flags *genericclioptions.ConfigFlags
	all   bool
}

// addConnection adds kubectl's flags. Help shows only the usual ones, or they would bury the command's own.
func addConnection(cmd *cobra.Command) *connection {
	c := &connection{flags: genericclioptions.NewConfigFlags(false)}
	c.flags.CacheDir = nil
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.flags.AddFlags(set)
	set.VisitAll(func(f *pflag.Flag) {
		f.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace"}, f.Name)
	})
	cmd.Flags().AddFlagSet(set)
	// The commands report their own errors, once. The libraries would log them again, from every retry.
	cmd.PreRun = func(cmd *cobra.Command, _ []string) { cmd.SetContext(quiet(cmd.Context())) }
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return c
}

// addFleetConnection is addConnection for a command about Members, which have no namespace.
func addFleetConnection(cmd *cobra.Command) *connection {
	c := addConnection(cmd)
	cmd.Flags().Lookup("namespace").Hidden = true
	return c
}

func (c *connection) addAllNamespaces(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&c.all, "all-namespaces", "A", false, "Show every namespace")
}

func quiet(ctx context.Context) context.Context {
	return klog.NewContext(ctx, logr.New(log.NullLogSink{}))
}

// open returns the cluster and the namespace, which is empty for all.
func (c *connection) open() (*source.Cluster, string, error) {
	loader := c.flags.ToRawKubeConfigLoader()
	// With nothing configured, client-go would try localhost:8080 and blame the network.
	if raw, err := loader.RawConfig(); err == nil && len(raw.Contexts) == 0 && *c.flags.APIServer == "" {
		if config, err := loader.ClientConfig(); err != nil || config.Host == clientcmd.ClusterDefaults.Server {
			return nil, "", errors.New("no kubeconfig names a cluster: give --kubeconfig, or set KUBECONFIG")
		}
	}
	config, err := c.flags.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, "", err
	}
	if c.all {
		namespace = ""
	}
	cluster, err := source.Connect(config)
	return cluster, namespace, err
}

// complete offers the names of Pools, Claims or Members, for at most that many arguments; -1 is no limit.
func (c *connection) complete(kind string, most int) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if most >= 0 && len(args) >= most {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		*c.flags.Timeout = completionTimeout.String()
		cluster, namespace, err := c.open()
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(atoll.GroupVersion.WithKind(kind + "List"))
		if err != nil || cluster.List(quiet(cmd.Context()), list, client.InNamespace(namespace)) != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var names []string
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, prefix) && !slices.Contains(args, item.Name) {
				names = append(names, item.Name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}
