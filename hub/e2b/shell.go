package e2b

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll-dev/atoll/hub/gateway"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// maxOutput bounds what is read of a script that does not stream, such as a folder's list.
const maxOutput = 16 << 20

//go:embed scripts/*.sh
var scriptFiles embed.FS

var comment = regexp.MustCompile(`(?m)^ *(#.*\n)?`)

// sharedBy has the parts that go before a script, if those are more than shared.sh.
var sharedBy = map[string][]string{
	"start": {"shared", "subscribe"}, "follow": {"shared", "subscribe"}, "write": {"drain", "shared"}, "control": {"drain", "shared"},
}

// script returns the text of a script, after what it shares with others. It travels in a URL, so its comments are left out.
func script(name string) string {
	parts, ok := sharedBy[name]
	if !ok {
		parts = []string{"shared"}
	}
	var text []byte
	for _, part := range slices.Concat(parts, []string{name}) {
		content, _ := scriptFiles.ReadFile("scripts/" + part + ".sh")
		text = append(text, content...)
	}
	return comment.ReplaceAllString(string(text), "")
}

var quoting = strings.NewReplacer(`'`, `'\''`, "\n", `'"$nl"'`)

// quote returns one line that a script's shell reads as just these words. None may hold a NUL.
func quote(words []string) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString(" '" + quoting.Replace(word) + "'")
	}
	return line.String()
}

// assignments returns environment variables as env takes them.
func assignments(env map[string]string) (words []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.Contains(name, "=") || strings.Contains(name+env[name], "\x00") {
			return nil, errorf(http.StatusBadRequest, "the variable %.100q cannot be set: a name is not empty and has no =, and nothing holds a NUL", name)
		}
		words = append(words, name+"="+env[name])
	}
	return words, nil
}

// sandbox runs scripts in a sandbox's pod, for the holder of its access token.
type sandbox struct {
	calls gateway.Calls
	access
	// as is the account that the SDK asked for, if any.
	as string
}

// open returns the sandbox that a request's access token is for.
func (s *server) open(r *http.Request) (*sandbox, error) {
	a, err := signer(s.calls.Sign).verify(r.Header.Get("X-Access-Token"), r.PathValue("namespace"), nameIn(r.Header.Get("E2b-Sandbox-Id")))
	account, _, _ := r.BasicAuth()
	return &sandbox{s.calls, a, cmp.Or(account, r.URL.Query().Get("username"))}, err
}

func (s *server) inSandbox(serve func(*sandbox, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		box, err := s.open(r)
		if err == nil {
			err = serve(box, w, r)
		}
		if err != nil {
			fail(w, err)
		}
	}
}

func (s *sandbox) request(command ...string) wire.Request {
	return wire.Request{Namespace: s.namespace, Claim: s.claim, UID: s.uid, Command: command}
}

func health(s *sandbox, w http.ResponseWriter, r *http.Request) error {
	request := s.request("true")
	request.DryRun = true
	_, err := s.calls.Exec(r.Context(), s.user, request, http.NoBody, io.Discard, io.Discard)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// exec runs a script, and returns its exit code. The arguments are the first line of its input, since those of an exec
// show in the member's audit log. stdin follows that line, and may be nil.
func (s *sandbox) exec(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	line := quote(append([]string{s.claim, s.as}, args...)) + "\n"
	if strings.Contains(line, "\x00") {
		return 0, errorf(http.StatusBadRequest, "a path or an argument holds a NUL, which none can")
	}
	if stdin == nil {
		stdin = http.NoBody
	}
	code, err := s.calls.Exec(ctx, s.user, s.request("sh", "-c", script(name)), io.MultiReader(strings.NewReader(line), stdin), stdout, stderr)
	if err != nil && wire.AsError(err).Reason == wire.Failed && strings.Contains(err.Error(), `"sh"`) {
		err = errorf(http.StatusPreconditionFailed, "the image has no sh, and %s", needs)
	}
	return code, err
}

const needs = "a sandbox needs a POSIX shell and BusyBox's tools: use another image in the Pool's template"

// run is exec for a script whose exit code says whether it failed.
func (s *sandbox) run(ctx context.Context, name string, stdin io.Reader, stdout io.Writer, args ...string) error {
	complaint := &limited{max: maxComplaint, lenient: true}
	code, err := s.exec(ctx, name, args, stdin, stdout, complaint)
	if err != nil || code == 0 {
		return err
	}
	return failure(code, complaint.text.String())
}

func (s *sandbox) output(ctx context.Context, name string, stdin io.Reader, args ...string) (string, error) {
	out := &limited{max: maxOutput}
	err := s.run(ctx, name, stdin, out, args...)
	return out.text.String(), err
}

const maxComplaint = 1024

// statusOfExit has the exit codes that scripts/shared.sh names.
var statusOfExit = map[int]int{64: http.StatusBadRequest, 66: http.StatusNotFound, 69: http.StatusPreconditionFailed, 73: http.StatusConflict}

// failure returns the error of a script that has failed.
func failure(code int, complaint string) error {
	message := cmp.Or(names.Clip(strings.TrimSpace(complaint), maxComplaint), "a script in the sandbox has failed")
	switch {
	case code == 127:
		return errorf(http.StatusPreconditionFailed, "%s; %s", message, needs)
	case statusOfExit[code] != 0:
		return errorf(statusOfExit[code], "%s", message)
	case strings.Contains(message, "No space left"):
		return errorf(http.StatusInsufficientStorage, "%s", message)
	case strings.Contains(message, "Permission denied") || strings.Contains(message, "Read-only file system"):
		return errorf(http.StatusForbidden, "%s", message)
	}
	return errorf(http.StatusInternalServerError, "%s", message)
}

// limited keeps up to max bytes. It refuses more, unless it is lenient and drops them.
type limited struct {
	text    bytes.Buffer
	max     int
	lenient bool
}

func (l *limited) Write(p []byte) (int, error) {
	room := l.max - l.text.Len()
	if len(p) > room && !l.lenient {
		return 0, errorf(http.StatusRequestEntityTooLarge, "the answer is larger than %d MiB: ask for less, such as a smaller depth", l.max>>20)
	}
	l.text.Write(p[:min(len(p), room)])
	return len(p), nil
}
