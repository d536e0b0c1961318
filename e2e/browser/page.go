package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"k8s.io/apimachinery/pkg/util/wait"
)

const patience = 2 * time.Minute

// Page is one tab. Its methods fail the test on an error, and are for the test's own goroutine.
type Page struct {
	t   testing.TB
	ctx context.Context

	mu               sync.Mutex
	requests, errors []string
}

func (p *Page) note(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		p.errors = append(p.errors, fmt.Sprintf("%+v %+v", e.ExceptionDetails, e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			p.errors = append(p.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

// Requests returns the URL of everything that the page has asked for.
func (p *Page) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// Errors returns what the page has thrown, or the browser has logged against it.
func (p *Page) Errors() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.errors)
}

func (p *Page) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal("browser:", err)
	}
}

func try[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := try(p, action)
	p.check(err)
	return result
}

func call[P any](p *Page, command cdp.Command[P, cdp.Empty], params P) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, command, params)
	p.check(err)
}

// Visit loads a URL.
func (p *Page) Visit(url string) {
	p.t.Helper()
	run(p, chromedp.Navigate(url))
}

// Reload loads the present address again.
func (p *Page) Reload() {
	p.t.Helper()
	run(p, chromedp.Reload())
}

// Resize sets the size of the window's content.
func (p *Page) Resize(width, height int) {
	p.t.Helper()
	run(p, chromedp.EmulateViewport(int64(width), int64(height)))
}

// Prefer sets the user's colour scheme, which is light or dark.
func (p *Page) Prefer(scheme string) {
	p.t.Helper()
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
}

// Click waits for an element, and clicks it with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	run(p, chromedp.Click(chromedp.CSS(selector)))
}

// Focus waits for an element, and gives it the keyboard.
func (p *Page) Focus(selector string) {
	p.t.Helper()
	run(p, chromedp.Focus(chromedp.CSS(selector)))
}

// Type presses keys. Package kb of chromedp names those that are not characters.
func (p *Page) Type(keys string) {
	p.t.Helper()
	run(p, chromedp.KeyEvent(keys))
}

// Eval returns the value of a JavaScript expression as a string, or what it threw. It waits for a promise.
func (p *Page) Eval(expression string) string {
	value, err := try(p, chromedp.Evaluate[string]("(async () => String(await ("+expression+")))()", chromedp.EvalAwaitPromise))
	if err != nil {
		return err.Error()
	}
	return value
}

// Await waits until an expression has a value.
func (p *Page) Await(expression, want string) {
	p.t.Helper()
	p.await(expression, fmt.Sprintf("%q", want), func(got string) bool { return got == want })
}

// Says waits until the visible text of the first element that a selector finds has all the words.
func (p *Page) Says(selector string, words ...string) {
	p.t.Helper()
	p.await(fmt.Sprintf(`document.querySelector(%q)?.innerText.replace(/\s+/g, ' ') ?? ''`, selector), fmt.Sprintf("all of %q", words), func(got string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(got, word) })
	})
}

// Has waits until a selector finds just so many elements.
func (p *Page) Has(selector string, n int) {
	p.t.Helper()
	p.Await(fmt.Sprintf(`document.querySelectorAll(%q).length`, selector), fmt.Sprint(n))
}

func (p *Page) await(expression, want string, good func(string) bool) {
	p.t.Helper()
	var got string
	if wait.PollUntilContextTimeout(p.ctx, 50*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		got = p.Eval(expression)
		return good(got), nil
	}) != nil {
		p.t.Fatalf("%s is %q, want %s. Errors: %q. The page says:\n%s", expression, got, want, p.Errors(), p.Eval("document.body.innerText"))
	}
}

// Screenshot writes the whole page as NAME.png into the folder $ATOLL_SCREENSHOTS, if that is set.
func (p *Page) Screenshot(name string) {
	p.t.Helper()
	if dir := os.Getenv("ATOLL_SCREENSHOTS"); dir != "" {
		p.check(os.WriteFile(filepath.Join(dir, name+".png"), run(p, chromedp.FullScreenshot(100)), 0o644))
	}
}
