package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

// orphan is a share that the hub does not know, and where it runs.
type orphan struct {
	Member       string `json:"member"`
	atoll.Orphan `json:",inline"`
}

func (o *orphan) String() string { return fmt.Sprintf("%s/%s on %s", o.Namespace, o.Pool, o.Member) }

func newOrphans() *cobra.Command {
	return group(&cobra.Command{
		Use:   "orphans",
		Short: "List or delete shares that the hub does not know",
		Long:  "An orphan is a share that the hub does not know, as after it was restored or replaced. It serves until it is deleted here.",
	}, newOrphansList(), newOrphansDelete())
}

func newOrphansList() *cobra.Command {
	cmd := &cobra.Command{Use: "list [MEMBER]", Short: "List orphaned shares", Args: arguments(0, 1)}
	conn, out := addFleetConnection(cmd), addOutput(cmd)
	cmd.ValidArgsFunction = conn.complete("Member", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, _, err := conn.open()
		if err != nil {
			return err
		}
		orphans, err := listOrphans(cmd.Context(), hub, cmp.Or(args...))
		if err != nil {
			return err
		}
		return out.print(cmd.OutOrStdout(), orphans, func(page *term.Page) {
			var rows []term.Row
			for _, o := range orphans {
				rows = append(rows, term.Row{o.Member, o.Namespace + "/" + o.Pool, o.Replicas, o.Claimed, o.UID})
			}
			if len(rows) == 0 {
				page.Linef("No orphans.")
				return
			}
			page.Table("MEMBER POOL REPLICAS CLAIMED UID", rows)
		})
	}
	return cmd
}

func newOrphansDelete() *cobra.Command {
	var all, force, wait bool
	cmd := &cobra.Command{
		Use:   "delete MEMBER [NAMESPACE/POOL | UID]...",
		Short: "Remove orphaned shares from a member, with their pods",
		Long: `Remove orphaned shares from a member. Idle replicas go at once, and so do those held for Claims of the former hub.
Claims made on the member are waited for. A share with claimed replicas is refused without --force.`,
		Example: `  atoll orphans delete east default/sandboxes
  atoll orphans delete east --all`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && all == (len(args) > 1) {
				return fmt.Errorf("name the orphans to delete, or give --all; atoll orphans list %s shows them", args[0])
			}
			return arguments(1, -1)(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "Delete every orphan of the member")
	cmd.Flags().BoolVar(&force, "force", false, "Also delete shares that have claimed replicas")
	cmd.Flags().BoolVar(&wait, "wait", true, "Wait until the agent has removed them")
	conn, out, timeout := addFleetConnection(cmd), addOutput(cmd), addTimeout(cmd, 5*time.Minute)
	cmd.ValidArgsFunction = conn.complete("Member", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		hub, _, err := conn.open()
		if err != nil {
			return err
		}
		orphans, err := listOrphans(cmd.Context(), hub, args[0])
		if err != nil {
			return err
		}
		if orphans, err = chooseOrphans(orphans, args[1:], force); err != nil {
			return err
		}
		// Every removal is ordered first, so that one that waits for a Claim holds no other back.
		tombstones, uids := map[string]*work.PoolShard{}, []string{}
		for _, o := range orphans {
			if tombstones[string(o.UID)], err = createTombstone(cmd.Context(), hub, &o); err != nil {
				return fmt.Errorf("order the removal of %s: %w", &o, err)
			}
			uids = append(uids, string(o.UID))
		}
		ctx, cancel := timeout.context(cmd.Context())
		defer cancel()
		return changeEach(cmd, out, "Share", uids, func(uid string) (string, error) {
			if !wait {
				return "deleting", nil
			}
			o := &orphans[slices.Index(uids, uid)]
			return "deleted", awaitGone(ctx, cmd, hub, tombstones[uid], "the agent to remove "+o.String()+", after any Claims made there end")
		})
	}
	return cmd
}

// listOrphans returns one member's orphans, or every member's if the name is empty.
func listOrphans(ctx context.Context, hub client.Client, name string) ([]orphan, error) {
	var members atoll.MemberList
	if name != "" {
		member, err := getMember(ctx, hub, name)
		if err != nil {
			return nil, err
		}
		members.Items = []atoll.Member{*member}
	} else if err := hub.List(ctx, &members); err != nil {
		return nil, err
	}
	orphans := []orphan{}
	for _, member := range members.Items {
		for _, o := range member.Status.Orphans {
			orphans = append(orphans, orphan{member.Name, o})
		}
	}
	return orphans, nil
}

// chooseOrphans returns those named, or all if none is. Any doubt about one name chooses nothing.
func chooseOrphans(orphans []orphan, named []string, force bool) ([]orphan, error) {
	var chosen []orphan
	if len(named) == 0 {
		chosen = orphans
	}
	for _, name := range named {
		matches := slices.DeleteFunc(slices.Clone(orphans), func(o orphan) bool {
			return name != string(o.UID) && name != o.Namespace+"/"+o.Pool
		})
		switch {
		case len(matches) == 0:
			return nil, exitf(exitNotFound, "the member has no orphan %s: give NAMESPACE/POOL or a UID from atoll orphans list", name)
		case len(matches) > 1:
			return nil, exitf(exitInvalid, "%d orphans came from a Pool %s: give a UID from atoll orphans list", len(matches), name)
		case !slices.Contains(chosen, matches[0]):
			chosen = append(chosen, matches[0])
		}
	}
	var held []string
	for _, o := range chosen {
		if o.Claimed > 0 && !force {
			held = append(held, fmt.Sprintf("%s has %s", &o, term.Count(o.Claimed, "claimed replica")))
		}
	}
	if len(held) > 0 {
		return nil, fmt.Errorf("nothing was deleted, since %s: add --force if that work may end", strings.Join(held, ", and "))
	}
	return chosen, nil
}

// createTombstone orders an orphan's removal. The name follows from the orphan, so that repeating the order is harmless.
func createTombstone(ctx context.Context, hub client.Client, o *orphan) (*work.PoolShard, error) {
	shard := &work.PoolShard{Spec: work.PoolShardSpec{
		Removes: o.UID, Order: work.Order{Pool: work.PoolRef{Namespace: o.Namespace, Name: o.Pool}},
	}}
	shard.Namespace, shard.Name, shard.Finalizers = o.Member, "orphan-"+string(o.UID), []string{atoll.Finalizer}
	err := hub.Create(ctx, shard)
	if err != nil && client.IgnoreAlreadyExists(err) == nil {
		err = client.IgnoreNotFound(hub.Get(ctx, client.ObjectKeyFromObject(shard), shard))
	}
	return shard, err
}
