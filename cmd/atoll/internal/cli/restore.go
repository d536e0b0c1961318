package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/restore"
)

func newRestore() *cobra.Command {
	var files, without []string
	cmd := &cobra.Command{
		Use:   "restore -f BACKUP",
		Short: "Restore Pools and Claims from a backup, with the pods that they held",
		Long: `Restore Pools and Claims from a backup, or finish what a backup tool has begun. Each Claim gets back the pods that it
held, and one that had ended stays so. The members must have joined this hub. If it is interrupted, run it again.`,
		Example: `  kubectl get pools,claims --all-namespaces -o yaml >backup.yaml
  atoll restore -f backup.yaml`,
		Args: arguments(0, 0),
	}
	addFiles(cmd, &files)
	cmd.Flags().StringSliceVar(&without, "without", nil, "Do not wait for these members; Claims lose what they held there")
	conn, out, timeout := addFleetConnection(cmd), addOutput(cmd), addTimeout(cmd, 5*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		docs, err := readFiles(cmd, files)
		if err != nil {
			return exitError{exitInvalid, err}
		}
		backups, err := restore.Read(docs)
		if err != nil {
			return exitError{exitInvalid, err}
		} else if len(backups) == 0 {
			return exitf(exitInvalid, "there is no Pool in %s", strings.Join(files, ", "))
		}
		hub, _, err := conn.open()
		if err != nil {
			return err
		}
		ctx, cancel := timeout.context(cmd.Context())
		defer cancel()
		// Every Pool is begun first, so that their members work side by side.
		jobs, names := map[string]*restore.Job{}, []string{}
		for _, backup := range backups {
			name, job := client.ObjectKeyFromObject(backup.Pool).String(), &restore.Job{Backup: backup, Hub: hub, Without: without, Warn: progress(cmd)}
			switch err := job.Begin(ctx); {
			case err == nil:
				jobs[name] = job
			case errors.Is(err, restore.ErrInUse):
				job.Warn("Pool %s and its Claims are left as they are, since %v.", name, err)
			default:
				return fmt.Errorf("restore Pool %s: %w", name, err)
			}
			names = append(names, name)
		}
		return changeEach(cmd, out, "Pool", names, func(name string) (string, error) {
			if jobs[name] == nil {
				return "unchanged", nil
			}
			return "restored", await(ctx, cmd, func(ctx context.Context) (string, error) {
				waitingFor, err := jobs[name].Advance(ctx)
				if apierrors.IsInvalid(err) {
					err = exitError{exitInvalid, err}
				}
				return waitingFor, err
			})
		})
	}
	return cmd
}
