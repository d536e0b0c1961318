package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/doctor"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/internal/term"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the install on a hub or a member",
		Long:  "Check the install on a hub or a member, and say what to do about each fault. It exits with code 4 if a check fails.",
		Args:  arguments(0, 0),
	}
	conn, out := addConnection(cmd), addOutput(cmd)
	cmd.Flags().Lookup("namespace").Usage = "The namespace that Atoll runs in (default " + deploy.Namespace + ")"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, _, err := conn.open()
		if err != nil {
			return err
		}
		report, err := doctor.Examine(cmd.Context(), cluster, cmp.Or(*conn.flags.Namespace, deploy.Namespace))
		if err != nil {
			return err
		}
		if err := out.print(cmd.OutOrStdout(), report, report.Write); err != nil {
			return err
		}
		if n := report.Failures(); n > 0 {
			return exitf(exitUnhealthy, "%s failed", term.Count(n, "check"))
		}
		return nil
	}
	return cmd
}
