package cli

import (
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// addTarget adds the flags that choose a pod.
func addTarget(cmd *cobra.Command, t *client.Target) {
	cmd.Flags().StringVar(&t.Replica, "replica", "", "The replica, by its name or by its index from 0 (default: the first)")
	cmd.Flags().StringVar(&t.Pod, "pod", "", "The pod, by its name (default: the replica's first)")
}

func addContainer(cmd *cobra.Command, t *client.Target) {
	cmd.Flags().StringVarP(&t.Container, "container", "c", "", "The container (default: the pod's default container, or else its first)")
}

// claims returns the client of the namespace's Claims, and the namespace.
func (c *connection) claims() (*client.Client, string, error) {
	cluster, namespace, err := c.open()
	if err != nil {
		return nil, "", err
	}
	claims, err := claimClient(cluster, namespace)
	return claims, namespace, err
}

// claim returns a Claim that exists.
func (c *connection) claim(cmd *cobra.Command, name string) (*client.Claim, error) {
	claims, namespace, err := c.claims()
	if err != nil {
		return nil, err
	}
	claim, err := claims.Get(cmd.Context(), name)
	if apierrors.IsNotFound(err) {
		return nil, exitf(exitNotFound, "there is no Claim %s in namespace %s", name, namespace)
	}
	return claim, err
}

// refusalCode returns the exit code of the gateway's refusals that have one of their own, and otherwise exitFailed.
func refusalCode(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		switch wire.Reason(refusal.Reason) {
		case wire.NotFound:
			return exitNotFound
		case wire.BadRequest, wire.TooLarge:
			return exitInvalid
		default:
		}
	}
	return exitFailed
}
