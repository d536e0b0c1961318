package scenarios

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/hub/e2b"
)

// python makes the requests that E2B's Python SDK makes, as of its version 2.45.1. It is at one sandbox, once it has made one.
type python struct {
	*h.Env
	url, key                   string
	SandboxID, EnvdAccessToken string
}

func newPython(e *h.Env, replicas int32, changes ...func(*atoll.PoolSpec)) python {
	e.T.Helper()
	p := python{Env: e, url: e.GatewayURLs()[0] + e2b.Prefix + e.Namespace, key: e2b.Key(e.Tenant("atoll-claim").Config.BearerToken)}
	e.CreatePool("sandboxes", replicas, append([]func(*atoll.PoolSpec){reachable}, changes...)...)
	e.WaitPoolReady("sandboxes")
	return p
}

func (p python) send(method, path, kind, body string) *http.Response {
	p.T.Helper()
	request, err := http.NewRequestWithContext(p.Ctx, method, p.url+path, strings.NewReader(body))
	p.Must(err)
	request.Header = http.Header{
		"X-Api-Key": {p.key}, "E2b-Sandbox-Id": {p.SandboxID}, "E2b-Sandbox-Port": {"49983"}, "X-Access-Token": {p.EnvdAccessToken},
		"User-Agent": {"e2b-python-sdk/2.45.1"}, "Content-Type": {kind},
	}
	response, err := http.DefaultClient.Do(request)
	p.Must(err)
	return response
}

// expect makes a call such as "GET /health", and returns its answer, which must have a status and some words.
func (p python) expect(call, body string, status int, words ...string) string {
	p.T.Helper()
	method, path, _ := strings.Cut(call, " ")
	kind := "application/json"
	if strings.HasPrefix(body, "--") {
		kind = "multipart/form-data; boundary=part"
	}
	response := p.send(method, path, kind, body)
	answer, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close(), h.Equal(response.StatusCode, status), mentionsAll(string(answer), words...)); err != nil {
		p.Fatalf("%s gave %s: %v", call, answer, err)
	}
	return string(answer)
}

func newSandboxOf(pool string) string {
	return `{"templateID": "` + pool + `", "timeout": 300, "autoPause": false, "autoResume": {"enabled": false}, "secure": true,
		"allow_internet_access": true, "metadata": {"a b": "c&d"}, "envVars": {"TASK": "planted-value"}}`
}

// The SDK fails on an answer that lacks one of these.
var (
	fieldsOfSandbox = []string{`"templateID"`, `"sandboxID"`, `"clientID"`, `"envdVersion"`}
	fieldsOfDetail  = append([]string{`"startedAt"`, `"endAt"`, `"cpuCount"`, `"memoryMB"`, `"diskSizeMB"`, `"state"`}, fieldsOfSandbox...)
)

func (p python) create() python {
	p.T.Helper()
	p.Must(json.Unmarshal([]byte(p.expect("POST /sandboxes", newSandboxOf("sandboxes"), http.StatusCreated, fieldsOfSandbox...)), &p))
	return p
}

func (p python) claim() *atoll.Claim {
	return p.GetClaim(p.Hub, p.SandboxID[:strings.LastIndex(p.SandboxID, "-")])
}

// message is one of a stream's: an event, or its end.
type message struct {
	Event struct {
		Start struct{ PID int }
		Data  struct{ Stdout []byte }
		End   struct{ Status string }
	}
	Error struct{ Code, Message string }
}

// stream calls a procedure of processes, and returns a function that reads its next message.
func (p python) stream(procedure, request string) (next func() (message, error)) {
	p.T.Helper()
	framed := string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(request)))) + request
	response := p.send(http.MethodPost, "/process.Process/"+procedure, "application/connect+json", framed)
	p.T.Cleanup(func() { _ = response.Body.Close() })
	return func() (m message, err error) {
		var head [5]byte
		if _, err := io.ReadFull(response.Body, head[:]); err != nil {
			return m, err
		}
		body := make([]byte, binary.BigEndian.Uint32(head[1:]))
		_, err = io.ReadFull(response.Body, body)
		return m, errors.Join(err, json.Unmarshal(body, &m))
	}
}

func (p python) start(script string) (next func() (message, error)) {
	return p.stream("Start", fmt.Sprintf(`{"process": {"cmd": "/bin/bash", "args": ["-l", "-c", %q], "envs": {"OWN": "planted-too"}}, "stdin": true}`, script))
}

// remainder returns what is left of a command's output, and then how it has ended.
func remainder(next func() (message, error)) (text string) {
	for m, err := next(); err == nil; m, err = next() {
		text += string(m.Event.Data.Stdout) + m.Event.End.Status + m.Error.Code + m.Error.Message
	}
	return text
}
