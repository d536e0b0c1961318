package cli

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/version"
)

func newVersion() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print this program's version", Args: arguments(0, 0)}
	out := addOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v := struct {
			Version  string `json:"version"`
			Go       string `json:"go"`
			Platform string `json:"platform"`
		}{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		return out.print(cmd.OutOrStdout(), v, func(page *term.Page) { page.Linef("atoll %s (%s, %s)", v.Version, v.Go, v.Platform) })
	}
	return cmd
}
