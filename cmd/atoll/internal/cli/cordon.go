package cli

import (
	"context"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func newCordon() *cobra.Command {
	return patchCommand(&cobra.Command{
		Use:     "cordon MEMBER...",
		Short:   "Keep new replicas and new hub Claims away from members",
		Example: "  atoll cordon east",
	}, `{"spec":{"cordon":true}}`, "cordoned")
}

func newUncordon() *cobra.Command {
	return patchCommand(&cobra.Command{
		Use:     "uncordon MEMBER...",
		Short:   "Put members back in use, ending a cordon or a drain",
		Example: "  atoll uncordon east",
	}, `{"spec":{"cordon":false,"drain":"None"}}`, "uncordoned")
}

func patchCommand(cmd *cobra.Command, patch, result string) *cobra.Command {
	conn, out := addFleetConnection(cmd), addOutput(cmd)
	cmd.Args, cmd.ValidArgsFunction = arguments(1, -1), conn.complete("Member", -1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, _, err := conn.open()
		if err != nil {
			return err
		}
		return changeEach(cmd, out, "Member", args, func(name string) (string, error) {
			_, err := patchMember(cmd.Context(), hub, name, patch)
			return result, err
		})
	}
	return cmd
}

func patchMember(ctx context.Context, hub client.Client, name, patch string) (*atoll.Member, error) {
	member := &atoll.Member{}
	member.Name = name
	return member, memberError(name, hub.Patch(ctx, member, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func getMember(ctx context.Context, hub client.Client, name string) (*atoll.Member, error) {
	member := &atoll.Member{}
	return member, memberError(name, hub.Get(ctx, types.NamespacedName{Name: name}, member))
}

func memberError(name string, err error) error {
	if missing(err) {
		return exitf(exitNotFound, "there is no Member %s: kubectl get members lists them", name)
	}
	return err
}

// missing reports whether an object does not exist, as opposed to its whole kind.
func missing(err error) bool { return apierrors.IsNotFound(err) && !meta.IsNoMatchError(err) }
