package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	xterm "golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/atoll-dev/atoll/internal/term"
)

// output is the value of --output.
type output string

const (
	outputText output = "text"
	outputJSON output = "json"
	outputYAML output = "yaml"
)

func addOutput(cmd *cobra.Command) *output {
	o := outputText
	cmd.Flags().VarP(&o, "output", "o", "How to print: text, json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	return &o
}

func (o *output) String() string { return string(*o) }
func (o *output) Type() string   { return "format" }

func (o *output) Set(value string) error {
	switch format := output(value); format {
	case outputText, outputJSON, outputYAML:
		*o = format
		return nil
	}
	return errors.New("use text, json or yaml")
}

// print writes value as JSON or YAML, or else the page that text fills.
func (o *output) print(w io.Writer, value any, text func(*term.Page)) error {
	if *o == outputText {
		var page term.Page
		text(&page)
		return page.Print(w)
	}
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	encoded = append(term.CleanJSON(encoded), '\n')
	if *o == outputYAML {
		if encoded, err = term.YAML(encoded); err != nil {
			return err
		}
	}
	_, err = w.Write(encoded)
	return err
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && xterm.IsTerminal(int(file.Fd()))
}

// progress returns a function that writes a line to standard error, unless it is the same as the last.
func progress(cmd *cobra.Command) func(format string, args ...any) {
	var last string
	return func(format string, args ...any) {
		if line := term.Clean(fmt.Sprintf(format, args...)); line != last {
			last = line
			fmt.Fprintln(cmd.ErrOrStderr(), line)
		}
	}
}

// tellEvery shows the latest line as progress at each interval, until stop is called.
func tellEvery(cmd *cobra.Command, interval time.Duration, latest *atomic.Pointer[string]) (stop func()) {
	say := progress(cmd)
	ctx, cancel := context.WithCancel(cmd.Context())
	var telling sync.WaitGroup
	telling.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, interval, false, func(context.Context) (bool, error) {
			if line := latest.Load(); line != nil {
				say("%s", *line)
			}
			return false, nil
		})
	})
	return func() { cancel(); telling.Wait() }
}
