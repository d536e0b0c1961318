// Package browser drives headless Chromium for tests, over the DevTools protocol on a pair of pipes.
//
// It is not part of Atoll's Go API.
package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"
)

const patience = 2 * time.Minute

// Page is one tab. Its methods fail the test on an error, and are for the test's own goroutine.
type Page struct {
	// Requests is the URL of everything that the page has asked for.
	Requests []string
	// Errors is what it has thrown, or the browser has logged against it.
	Errors []string

	t       testing.TB
	send    *os.File
	receive *os.File
	reader  *bufio.Reader
	session string
	id      int
}

type fields = map[string]any

type message struct {
	ID     int
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

// Find returns $ATOLL_CHROMIUM, or a Chromium on the PATH. Without one it skips the test, or fails it under CI=true.
func Find(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("ATOLL_CHROMIUM"); path != "" {
		return path
	}
	// On GitHub's Ubuntu runners only Chrome has a usable sandbox.
	for _, name := range []string{"google-chrome", "chromium", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const why = "no Chromium is on the PATH: install it, or name one in ATOLL_CHROMIUM"
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
	return ""
}

// Open starts a browser that ends with the test, and loads a URL in a window of that size.
func Open(t testing.TB, url string, width, height int) *Page {
	t.Helper()
	p := &Page{t: t}
	p.start(Find(t))
	var target struct{ TargetID, SessionID string }
	p.call("Target.createTarget", fields{"url": "about:blank"}, &target)
	p.call("Target.attachToTarget", fields{"targetId": target.TargetID, "flatten": true}, &target)
	p.session = target.SessionID
	for _, domain := range []string{"Network", "Runtime", "Log"} {
		p.call(domain+".enable", nil, nil)
	}
	p.call("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	p.call("Page.navigate", fields{"url": url}, nil)
	return p
}

func (p *Page) start(chromium string) {
	// Not t.TempDir, which fails the test if one of the browser's helpers writes there while it is removed.
	profile, err := os.MkdirTemp("", "atoll-browser")
	p.check(err)
	commands, send, err := os.Pipe()
	p.check(err)
	receive, answers, err := os.Pipe()
	p.check(err)
	p.send, p.receive, p.reader = send, receive, bufio.NewReader(receive)

	cmd := exec.Command(chromium, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--hide-scrollbars",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.ExtraFiles = []*os.File{commands, answers}
	p.check(cmd.Start())
	_, _ = commands.Close(), answers.Close()
	p.t.Cleanup(func() {
		// The browser ends when its pipe closes.
		_, _ = send.Close(), receive.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = os.RemoveAll(profile)
	})
}

func (p *Page) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal("browser:", err)
	}
}

func (p *Page) call(method string, params fields, result any) {
	p.t.Helper()
	p.id++
	request := fields{"id": p.id, "method": method}
	if params != nil {
		request["params"] = params
	}
	if p.session != "" {
		request["sessionId"] = p.session
	}
	encoded, err := json.Marshal(request)
	p.check(err)
	_, err = p.send.Write(append(encoded, 0))
	p.check(err)
	p.check(p.receive.SetReadDeadline(time.Now().Add(patience)))
	for {
		raw, err := p.reader.ReadBytes(0)
		p.check(err)
		var m message
		p.check(json.Unmarshal(raw[:len(raw)-1], &m))
		switch {
		case m.ID != p.id:
			p.note(m)
			continue
		case m.Error != nil:
			p.check(fmt.Errorf("%s: %s", method, m.Error.Message))
		case result != nil:
			p.check(json.Unmarshal(m.Result, result))
		}
		return
	}
}

func (p *Page) note(event message) {
	var params struct {
		Request struct{ URL string }
		Entry   struct{ Level string }
	}
	_ = json.Unmarshal(event.Params, &params)
	switch {
	case event.Method == "Network.requestWillBeSent":
		p.Requests = append(p.Requests, params.Request.URL)
	case event.Method == "Runtime.exceptionThrown" || params.Entry.Level == "error":
		p.Errors = append(p.Errors, string(event.Params))
	}
}

// Eval returns the value of a JavaScript expression as a string, or what it threw.
func (p *Page) Eval(expression string) string {
	p.t.Helper()
	var answer struct {
		Result struct{ Value, Description string }
	}
	p.call("Runtime.evaluate", fields{"expression": "String(" + expression + ")", "returnByValue": true}, &answer)
	return answer.Result.Value + answer.Result.Description
}

// Await waits until an expression has a value.
func (p *Page) Await(expression, want string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		got := p.Eval(expression)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s is %q, want %q. Errors: %q. The page says:\n%s", expression, got, want, p.Errors, p.Eval("document.body.innerText"))
		}
	}
}

// Screenshot writes NAME.png into the folder $ATOLL_SCREENSHOTS, if that is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("ATOLL_SCREENSHOTS"); dir != "" {
		var image struct{ Data []byte }
		p.call("Page.captureScreenshot", nil, &image)
		p.check(os.WriteFile(dir+"/"+name+".png", image.Data, 0o644))
	}
}
