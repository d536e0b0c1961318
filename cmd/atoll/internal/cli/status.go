package cli

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"time"

	"github.com/spf13/cobra"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

// clearScreen moves the cursor to the top and erases what follows.
const clearScreen = "\x1b[H\x1b[2J"

type status struct {
	output          *output
	namespace, pool string
}

func newStatus() *cobra.Command {
	var watch, check bool
	cmd := &cobra.Command{
		Use:   "status [POOL]",
		Short: "Show Pools by member, with anything wrong and the Claims first",
		Example: `  atoll status
  atoll status sandboxes --watch
  atoll status -A --check -o json`,
		Args: arguments(0, 1),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "Print again after each change")
	cmd.Flags().BoolVar(&check, "check", false, "Exit with code 4 if anything needs attention")
	cmd.MarkFlagsMutuallyExclusive("watch", "check")
	conn, s := addConnection(cmd), status{output: addOutput(cmd)}
	conn.addAllNamespaces(cmd)
	hubNamespace := addHubNamespace(cmd)
	cmd.ValidArgsFunction = conn.complete("Pool", 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, namespace, err := conn.open()
		if err != nil {
			return err
		}
		s.namespace, s.pool, cluster.HubNamespace = namespace, cmp.Or(args...), *hubNamespace
		if watch {
			return cluster.Follow(cmd.Context(), namespace, s.watcher(cmd))
		}
		reading, err := cluster.Read(cmd.Context(), namespace)
		if err != nil {
			return err
		}
		o := s.build(reading.Objects)
		if s.pool != "" && reading.Hub && len(o.Pools) == 0 {
			return exitf(exitNotFound, "there is no Pool %s in %s: atoll status -A lists them all", s.pool, s.where())
		}
		if err := s.print(cmd.OutOrStdout(), &o, reading.Objects); err != nil {
			return err
		}
		if check && len(o.Problems) > 0 {
			return exitf(exitUnhealthy, "found %s", term.Count(len(o.Problems), "problem"))
		}
		return nil
	}
	return cmd
}

func addHubNamespace(cmd *cobra.Command) *string {
	return cmd.Flags().String("hub-namespace", "", "The namespace that the hub's controller runs in, if it is not found by itself")
}

func (s *status) build(objects overview.Objects) overview.Overview {
	if s.pool != "" {
		objects = objects.OfPool(s.pool)
	}
	return overview.Build(objects)
}

func (s *status) where() string {
	if s.namespace == "" {
		return "any namespace"
	}
	return "namespace " + s.namespace
}

func (s *status) print(w io.Writer, o *overview.Overview, objects overview.Objects) error {
	return s.output.print(w, o, func(page *term.Page) {
		o.Write(page, objects.Now)
		if len(o.Pools)+len(o.Claims) == 0 {
			page.Section("No Pools or Claims found in %s.", s.where())
		}
		if step := objects.FirstStep(); step != nil {
			page.Section("%s", step.Text)
			page.Linef("  %s", step.Command)
		}
	})
}

// watcher prints each Overview that differs from the last.
func (s *status) watcher(cmd *cobra.Command) func(source.Update) error {
	w := cmd.OutOrStdout()
	var last *overview.Overview
	var outage string
	return func(update source.Update) error {
		if update.Stale != nil {
			if why := source.Outage(update.Stale); why != outage {
				last, outage = nil, why
				fmt.Fprintln(cmd.ErrOrStderr(), "Out of date.", why, term.Clean(update.Stale.Error()))
			}
			return nil
		}
		outage = ""
		o := s.build(update.Objects)
		if reflect.DeepEqual(last, &o) {
			return nil
		}
		last = &o
		switch {
		case *s.output == outputYAML:
			fmt.Fprintln(w, "---")
		case *s.output == outputText && isTerminal(w):
			fmt.Fprintf(w, "%sChanged at %s\n\n", clearScreen, time.Now().Format(time.TimeOnly))
		case *s.output == outputText:
			fmt.Fprintf(w, "--- %s\n", time.Now().Format(time.RFC3339))
		}
		return s.print(w, &o, update.Objects)
	}
}
