package e2b

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const awkward = "-a 'b' \"c\" $d `e` \\f\\\\ *\n é\t;&\r\xff"

// runScript runs a script on this machine, in a folder, as a sandbox would.
func runScript(t *testing.T, dir, path, name, input string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script(name))
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + path, "TMPDIR=" + dir}
	cmd.Stdin = strings.NewReader(quote(append([]string{"claim", ""}, args...)) + "\n" + input)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = failure(exit.ExitCode(), string(exit.Stderr))
	}
	return string(out), err
}

func FuzzQuote(f *testing.F) {
	f.Add(awkward, "")
	f.Add(`'"$nl"'`, "\n\n")
	f.Fuzz(func(t *testing.T, a, b string) {
		if strings.Contains(a+b, "\x00") {
			return
		}
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script("none")+`printf '%s\0' "$@"`)
		cmd.Env, cmd.Stdin = []string{"LC_ALL=C"}, strings.NewReader(quote([]string{"claim", "", a, b})+"\n")
		if out, err := cmd.Output(); string(out) != a+"\x00"+b+"\x00" {
			t.Errorf("the shell read %q and %q as %q: %v", a, b, out, err)
		}
	})
}

func TestAnImageWithoutAToolGetsAnErrorThatSaysSo(t *testing.T) {
	for name, args := range map[string][]string{
		"start": {"", "", "{}", "", "", "", "", "true", ""}, "write": {"a", "mark"}, "read": {os.DevNull}, "entries": {"mark", "stat", "."}, "environment": {""},
	} {
		_, err := runScript(t, t.TempDir(), "/nowhere", name, "", args...)
		if err == nil || asAPIError(err).Code != http.StatusPreconditionFailed || !strings.Contains(err.Error(), "BusyBox") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnUploadWithoutItsMarkChangesNothing(t *testing.T) {
	dir := t.TempDir()
	if _, err := runScript(t, dir, os.Getenv("PATH"), "write", "wholeMARK", "-file", "MARK"); err != nil {
		t.Fatal(err)
	}
	_, cut := runScript(t, dir, os.Getenv("PATH"), "write", "partMAR", "-file", "MARK")
	content, _ := os.ReadFile(filepath.Join(dir, "-file"))
	if left, _ := os.ReadDir(dir); cut == nil || string(content) != "whole" || len(left) != 1 {
		t.Errorf("got %v, and the file has %q among %v", cut, content, left)
	}
}

// containerd closes a command's input as soon as either of its outputs has ended.
func TestNoOutputIsLostIfTheInputEndsWithStderr(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("needs setsid")
	}
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script("start"))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	stderr, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(io.Discard, stderr); _ = stdin.Close() }()
	_, _ = io.WriteString(stdin, quote([]string{"claim", "", "", "", "{}", "", "", "", "", "seq", "50000"})+"\n")
	out, _ := io.ReadAll(iotest.OneByteReader(stdout))
	if err := cmd.Wait(); err != nil || !strings.HasSuffix(string(out), "\n50000\n") {
		t.Errorf("the output ends after %d bytes: %v", len(out), err)
	}
}

func TestOnlyWhatAnEnvironmentCanHoldIsAssigned(t *testing.T) {
	if words, err := assignments(map[string]string{"b.c": awkward, "-a": "="}); !slices.Equal(words, []string{"-a==", "b.c=" + awkward}) {
		t.Errorf("got %q and %v", words, err)
	}
	for name, value := range map[string]string{"": "a", "a=b": "c", "a\x00": "", "a": "planted\x00"} {
		if _, err := assignments(map[string]string{name: value}); err == nil || strings.Contains(err.Error(), "planted") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
