package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/manifest"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/plan"
	"github.com/atoll-dev/atoll/internal/term"
)

func newPlan() *cobra.Command {
	var files, without []string
	var check bool
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show where the planner would put a Pool's replicas, changing nothing",
		Long: `Check the Pools in a file, and run the hub's own planner on them with the fleet as it is now. It shows where their
replicas would be once every move has been made. Nothing is changed.

If you may not read the whole fleet, it only checks the file, and says what it could not look at.`,
		Example: `  atoll plan -f pool.yaml
  kubectl get pools -o yaml | atoll plan -f - --without east --check`,
		Args: arguments(0, 0),
	}
	addFiles(cmd, &files)
	cmd.Flags().StringSliceVar(&without, "without", nil, "Plan as if these members had failed")
	cmd.Flags().BoolVar(&check, "check", false, "Exit with code 4 if a Pool would not be Ready")
	conn, out := addConnection(cmd), addOutput(cmd)
	_ = cmd.RegisterFlagCompletionFunc("without", conn.complete("Member", -1))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		docs, err := readFiles(cmd, files)
		if err != nil {
			return exitError{exitInvalid, err}
		}
		hub, namespace, err := conn.open()
		if err != nil {
			return err
		}
		reader := plan.Reader{Hub: hub, Namespace: namespace, Enforce: cmd.Flags().Changed("namespace"), Warn: progress(cmd)}
		pools, err := reader.Pools(cmd.Context(), docs)
		if _, mistaken := errors.AsType[*manifest.Mistake](err); mistaken {
			return exitError{exitInvalid, err}
		} else if err != nil {
			return err
		} else if len(pools) == 0 {
			return exitf(exitInvalid, "there is no Pool in %s", strings.Join(files, ", "))
		}
		fleet, err := hub.ReadFleet(cmd.Context())
		if apierrors.IsForbidden(err) {
			return printUnplanned(cmd, out, &reader, pools, err, check || len(without) > 0)
		} else if err != nil {
			return err
		}
		for _, name := range without {
			if !slices.ContainsFunc(fleet.Members, func(m *atoll.Member) bool { return m.Name == name }) {
				return exitf(exitNotFound, "--without: there is no Member %s: kubectl get members lists them", name)
			}
		}
		results := plan.Make(fleet, pools, without, time.Now())
		for i, pool := range pools {
			results[i].NotChecked = reader.NotChecked(pool)
		}
		return printPlans(cmd, out, results, check)
	}
	return cmd
}

// printUnplanned fails if the user asked for something that takes a plan, so that no script takes silence for a yes.
func printUnplanned(cmd *cobra.Command, out *output, reader *plan.Reader, pools []*atoll.Pool, refusal error, needsPlan bool) error {
	checked, err := reader.Unplanned(cmd.Context(), pools, refusal)
	if err != nil {
		return err
	}
	err = out.print(cmd.OutOrStdout(), checked, func(page *term.Page) {
		for i := range checked {
			checked[i].Write(page)
		}
	})
	if err == nil && needsPlan {
		return exitf(exitFailed, "--check and --without take a plan, and you may not read the whole fleet: leave them out, or ask the hub's administrator")
	}
	return err
}

func printPlans(cmd *cobra.Command, out *output, results []plan.Result, check bool) error {
	var unready []string
	for _, r := range results {
		if r.Reason != "" {
			unready = append(unready, r.Namespace+"/"+r.Name)
		}
	}
	err := out.print(cmd.OutOrStdout(), results, func(page *term.Page) {
		for i := range results {
			results[i].Write(page)
		}
	})
	if err == nil && check && len(unready) > 0 {
		return exitf(exitUnhealthy, "would not be Ready: %s", term.Some(unready))
	}
	return err
}
