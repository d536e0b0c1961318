package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

const forceUsage = "Treat claimed replicas as lost, and do not wait for their Claims to end"

func newDrain() *cobra.Command {
	var force, wait bool
	cmd := &cobra.Command{
		Use:   "drain MEMBER",
		Short: "Move a member's replicas elsewhere",
		Long: `Cordon a member and move its replicas away. An idle replica leaves once its replacement is Ready elsewhere, and a
claimed one when its Claim ends. The drain goes on if this command stops; atoll uncordon ends it.`,
		Example: "  atoll drain east --timeout 1h",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceUsage)
	cmd.Flags().BoolVar(&wait, "wait", true, "Wait until no replica is left")
	return waitingCommand(cmd, func(ctx context.Context, hub client.Client, name string) (string, error) {
		member, err := startDrain(cmd.Context(), hub, name, force)
		if err != nil || !wait {
			return "draining", err
		}
		return "drained", awaitDrain(ctx, cmd, hub, member)
	})
}

func newLeave() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "leave MEMBER",
		Short: "Drain a member, then delete its Member",
		Long: `Drain a member, then delete its Member, which revokes its credential. Nothing is uninstalled from the cluster.
A member that does not report cannot be drained: with --force its Member is deleted, and its pods stay where they are.`,
		Example: "  atoll leave east",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&force, "force", false, forceUsage+" or for a silent member")
	return waitingCommand(cmd, func(ctx context.Context, hub client.Client, name string) (string, error) {
		return "deleted", leave(ctx, cmd, hub, name, force)
	})
}

// waitingCommand makes a command that acts on one member, with a context that ends at --timeout.
func waitingCommand(cmd *cobra.Command, act func(ctx context.Context, hub client.Client, name string) (string, error)) *cobra.Command {
	conn, out, timeout := addFleetConnection(cmd), addOutput(cmd), addTimeout(cmd, 0)
	cmd.ValidArgsFunction = conn.complete("Member", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, _, err := conn.open()
		if err != nil {
			return err
		}
		ctx, cancel := timeout.context(cmd.Context())
		defer cancel()
		return changeEach(cmd, out, "Member", args, func(name string) (string, error) {
			return act(ctx, hub, name)
		})
	}
	return cmd
}

func leave(ctx context.Context, cmd *cobra.Command, hub client.Client, name string, force bool) error {
	member, err := getMember(ctx, hub, name)
	if err != nil {
		return err
	}
	if source.FromOCM(member) {
		return fmt.Errorf("the Member %s would be made again from its ManagedCluster: run atoll drain %[1]s, then take the add-on off that cluster", name)
	}
	connected := meta.FindStatusCondition(member.Status.Conditions, atoll.ConditionConnected)
	switch {
	case connected == nil || connected.Status == metav1.ConditionTrue:
		if member, err = startDrain(ctx, hub, name, force); err != nil {
			return err
		}
		if err := awaitDrain(ctx, cmd, hub, member); err != nil {
			return err
		}
	case !force:
		return fmt.Errorf("the member %s does not report, so it cannot be drained: bring its agent back, or add --force "+
			"to delete the Member and leave any pods running there", name)
	}
	if err := hub.Delete(ctx, member, client.Preconditions{UID: &member.UID}); client.IgnoreNotFound(err) != nil {
		return err
	}
	return awaitGone(ctx, cmd, hub, member, "the hub to remove the shares of "+name)
}

func startDrain(ctx context.Context, hub client.Client, name string, force bool) (*atoll.Member, error) {
	mode := atoll.DrainIdle
	if force {
		mode = atoll.DrainForce
	}
	return patchMember(ctx, hub, name, fmt.Sprintf(`{"spec":{"drain":%q}}`, mode))
}

func awaitDrain(ctx context.Context, cmd *cobra.Command, hub client.Client, started *atoll.Member) error {
	return await(ctx, cmd, func(ctx context.Context) (string, error) {
		member, err := getMember(ctx, hub, started.Name)
		if err != nil {
			return "", err
		}
		drained := meta.FindStatusCondition(member.Status.Conditions, atoll.ConditionDrained)
		switch {
		case member.UID != started.UID || member.Spec.Drain == atoll.DrainNone:
			return "", exitf(exitFailed, "the drain of %s was called off", member.Name)
		case drained == nil || member.Status.ObservedGeneration < started.Generation:
			return "the hub to start the drain", nil
		case drained.Status == metav1.ConditionTrue:
			return "", nil
		}
		return term.Why(member.Name+" to drain", drained.Message), nil
	})
}

// awaitGone waits until an object, by its UID, no longer exists.
func awaitGone(ctx context.Context, cmd *cobra.Command, hub client.Client, object client.Object, waitingFor string) error {
	key, uid := client.ObjectKeyFromObject(object), object.GetUID()
	return await(ctx, cmd, func(ctx context.Context) (string, error) {
		if err := hub.Get(ctx, key, object); err != nil || object.GetUID() != uid {
			return "", client.IgnoreNotFound(err)
		}
		return waitingFor, nil
	})
}
