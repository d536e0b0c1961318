package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/atoll-dev/atoll/pkg/client"
)

// terminal is standard input as a command's terminal. It turns raw when the command first reads it, so that until then
// Ctrl-C interrupts this program.
type terminal struct {
	io.Reader
	// screen is the first of the program's streams that is a terminal, and keys its input if that is one. Either may be -1.
	screen, keys int

	mu    sync.Mutex
	saved *term.State
}

func newTerminal(cmd *cobra.Command) *terminal {
	keys, _ := cmd.InOrStdin().(*os.File)
	screen, _ := cmd.OutOrStdout().(*os.File)
	t := &terminal{Reader: cmd.InOrStdin(), screen: -1, keys: -1}
	if keys != nil && term.IsTerminal(int(keys.Fd())) {
		t.screen, t.keys = int(keys.Fd()), int(keys.Fd())
	}
	if screen != nil && term.IsTerminal(int(screen.Fd())) {
		t.screen = int(screen.Fd())
	}
	return t
}

func (t *terminal) Read(p []byte) (n int, err error) {
	t.mu.Lock()
	if t.keys >= 0 && t.saved == nil {
		t.saved, err = term.MakeRaw(t.keys)
	}
	t.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return t.Reader.Read(p)
}

func (t *terminal) restore() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved != nil {
		_ = term.Restore(t.keys, t.saved)
	}
	t.keys = -1
}

// sizes sends the screen's size now and after each change, until ctx ends.
func (t *terminal) sizes(ctx context.Context) <-chan client.TerminalSize {
	sizes, changed := make(chan client.TerminalSize), make(chan os.Signal, 1)
	for _, resized := range resizeSignals {
		signal.Notify(changed, resized)
	}
	go func() {
		defer signal.Stop(changed)
		for ctx.Err() == nil {
			if width, height, err := term.GetSize(t.screen); err == nil {
				select {
				case sizes <- client.TerminalSize{Width: uint16(width), Height: uint16(height)}:
				case <-ctx.Done():
				}
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return sizes
}
