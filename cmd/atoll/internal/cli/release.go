package cli

import (
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

// change is what a command did to one object.
type change struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Result string `json:"result"`
}

// changeEach acts on every name, whatever happens to the others, and prints what was done. An empty result is left out.
func changeEach(cmd *cobra.Command, out *output, kind string, names []string, act func(name string) (result string, err error)) error {
	changes := []change{}
	var errs []error
	for _, name := range names {
		if result, err := act(name); err != nil {
			errs = append(errs, err)
		} else if result != "" {
			changes = append(changes, change{kind, name, result})
		}
	}
	return errors.Join(append(errs, out.print(cmd.OutOrStdout(), changes, func(page *term.Page) {
		for _, c := range changes {
			page.Linef("%s %s %s", c.Kind, c.Name, c.Result)
		}
	}))...)
}

// claimClient first checks that Claims are served, so that a missing Claim is not confused with a missing Atoll.
func claimClient(cluster *source.Cluster, namespace string) (*client.Client, error) {
	if _, err := cluster.IsObjectNamespaced(&atoll.Claim{}); err != nil {
		return nil, err
	}
	return client.New(cluster.Config, namespace)
}

func newRelease() *cobra.Command {
	var ignoreMissing bool
	cmd := &cobra.Command{
		Use:     "release CLAIM...",
		Short:   "Delete Claims, which gives their replicas back",
		Example: "  atoll release episode-42",
		Args:    arguments(1, -1),
	}
	cmd.Flags().BoolVar(&ignoreMissing, "ignore-not-found", false, "Succeed for a Claim that is already gone")
	conn, out := addConnection(cmd), addOutput(cmd)
	cmd.ValidArgsFunction = conn.complete("Claim", -1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		claims, namespace, err := conn.claims()
		if err != nil {
			return err
		}
		return changeEach(cmd, out, "Claim", args, func(name string) (string, error) {
			claim, err := claims.Get(cmd.Context(), name)
			switch {
			case apierrors.IsNotFound(err) && ignoreMissing:
				return "", nil
			case apierrors.IsNotFound(err):
				return "", exitf(exitNotFound, "there is no Claim %s in namespace %s", name, namespace)
			case err != nil:
				return "", err
			}
			return "released", claim.Release(cmd.Context())
		})
	}
	return cmd
}
