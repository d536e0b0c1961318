package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/atoll-dev/atoll/internal/archive"
)

// Copy is a file or a folder to copy, as cp -R would: into To if that is a folder, and otherwise under the name To.
// A From that ends in "/." stands for the folder's content. The container needs sh, tar and BusyBox's other tools.
type Copy struct {
	Target
	From, To string
	// Skipped, if set, is told of each entry that is left out: a device, a socket or, from a pod, a link that may lead outside To.
	Skipped func(name, why string)
}

func (c *Copy) skipped(name, why string) {
	if c.Skipped != nil {
		c.Skipped(name, why)
	}
}

// receiving runs in the pod, with the target and the source's name. Nothing is moved into place before the whole archive has come.
// It reads all of its input even if it fails, since containerd may otherwise report no exit code.
const receiving = `set -e
trap 'cat >/dev/null' EXIT
target=$1 folder=${1%/*}/
if [ -d "$1" ]; then target=$1/$2 folder=$1; fi
[ -d "$folder" ] || { echo "there is no folder $folder" >&2; exit 1; }
stage=$(mktemp -d "$folder/.atoll-cp-XXXXXX")
trap 'rm -rf "$stage"; cat >/dev/null' EXIT
tar -x -o -f - -C "$stage"
item=$stage/` + archive.Item + `
[ -e "$stage/` + archive.Complete + `" ]
if [ ! -d "$target" ]; then mv -f "$item" "$target"; exit; fi
[ -d "$item" ] || { echo "the folder $target is in the way" >&2; exit 1; }
for entry in "$item"/* "$item"/.[!.]* "$item"/..?*; do
  if [ -e "$entry" ] || [ -L "$entry" ]; then cp -RPpf "$entry" "$target/"; fi
done`

// sending runs in the pod, with the source.
const sending = `if [ -d "$1" ]; then exec tar -c -f - -C "$1" .; fi
[ -f "$1" ] || { echo "there is no file or folder $1" >&2; exit 1; }
exec tar -c -h -f - -C "${1%/*}/" "./${1##*/}"`

// CopyTo copies from this machine to a pod that the Claim holds. If the stream is cut, the target stays as it was.
func (c *Claim) CopyTo(ctx context.Context, job Copy) error {
	if _, err := os.Stat(job.From); err != nil {
		return err
	}
	packed, writer := io.Pipe()
	defer func() { _ = packed.Close() }()
	go func() { _ = writer.CloseWithError(archive.Pack(writer, job.From, job.skipped)) }()
	return c.script(ctx, Command{Target: job.Target, Stdin: packed}, receiving, inPod(job.To), nameOf(filepath.ToSlash(job.From)))
}

// CopyFrom copies from a pod that the Claim holds to this machine. If the stream is cut, the target stays as it was.
// Whatever the pod sends, nothing is written outside the target.
func (c *Claim) CopyFrom(ctx context.Context, job Copy) error {
	target := job.To
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, nameOf(job.From))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	packed, writer := io.Pipe()
	defer func() { _ = packed.Close() }()
	go func() {
		_ = writer.CloseWithError(c.script(ctx, Command{Target: job.Target, Stdout: writer}, sending, inPod(job.From)))
	}()
	return archive.Unpack(packed, target, job.skipped)
}

// inPod returns a path that has a slash, and that no tool takes for an option.
func inPod(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return "./" + name
}

// nameOf returns the name that a source gets in a folder. It is "." for a source that stands for its content.
func nameOf(source string) string {
	if name := path.Base(source); name != ".." && name != "/" {
		return name
	}
	return "."
}

// maxComplaint bounds what is kept of a script's errors.
const maxComplaint = 1024

func (c *Claim) script(ctx context.Context, command Command, script string, args ...string) error {
	var complaint clipped
	command.Args, command.Stderr = append([]string{"sh", "-c", script, "sh"}, args...), &complaint
	err := c.Exec(ctx, command)
	const needs = "; copying needs sh, tar and BusyBox's other tools in the container"
	if exit, ok := errors.AsType[*ExitError](err); ok {
		message := cmp.Or(strings.TrimSpace(complaint.text.String()), exit.Error())
		if exit.Code == 126 || exit.Code == 127 {
			message += needs
		}
		return fmt.Errorf("in the pod: %s", message)
	}
	if e, ok := errors.AsType[*Error](err); ok && strings.Contains(e.Message, `"sh"`) {
		e.Message += needs
	}
	return err
}

// clipped keeps the start of what is written to it.
type clipped struct{ text bytes.Buffer }

func (c *clipped) Write(p []byte) (int, error) {
	c.text.Write(p[:min(len(p), maxComplaint-c.text.Len())])
	return len(p), nil
}
