package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/client"
)

func newCp() *cobra.Command {
	var job client.Copy
	cmd := &cobra.Command{
		Use:   "cp FROM TO",
		Short: "Copy a file or a folder to or from a pod that a Claim holds",
		Long: `Copy as cp -R does: into TO if that is a folder, and otherwise under the name TO. One of the two is CLAIM:PATH.
A FROM that ends in /. stands for the folder's content. A copy that is cut leaves TO as it was.`,
		Example: `  atoll cp ./src job:/workspace
  atoll cp job:/workspace/report.xml .`,
		Args: arguments(2, 2),
	}
	addTarget(cmd, &job.Target)
	addContainer(cmd, &job.Target)
	conn := addConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var source, destination string
		source, job.From = splitPath(args[0])
		destination, job.To = splitPath(args[1])
		if (source == "") == (destination == "") {
			return exitf(exitInvalid, "just one of the two paths must be in a pod, as in job:/workspace; write a local name that has a colon as ./a:b")
		}
		claim, err := conn.claim(cmd, source+destination)
		if err != nil {
			return err
		}
		job.Skipped = func(name, why string) {
			fmt.Fprintln(cmd.ErrOrStderr(), term.Clean("warning: skipped "+name+": "+why))
		}
		if source != "" {
			return claim.CopyFrom(cmd.Context(), job)
		}
		return claim.CopyTo(cmd.Context(), job)
	}
	return cmd
}

// splitPath returns the Claim that a path is in, or "" for this machine. A colon counts only before the first slash.
func splitPath(arg string) (claim, path string) {
	claim, path, found := strings.Cut(arg, ":")
	if !found || claim == "" || strings.ContainsAny(claim, `/\`) || filepath.VolumeName(arg) != "" {
		return "", arg
	}
	return claim, path
}
