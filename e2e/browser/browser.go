// Package browser drives headless Chromium for tests, with chromedp, and checks pages with axe-core.
//
// It is not part of Atoll's Go API.
package browser

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// Browser is one Chromium, whose tabs may be used by tests that run side by side.
type Browser struct {
	ctx context.Context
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
	lack(t, "no Chromium is on the PATH: install it, or name one in ATOLL_CHROMIUM")
	return ""
}

func lack(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Start starts a browser that ends with the test, and that can reach only 127.0.0.1.
func Start(t testing.TB) *Browser {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(Find(t)), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// The browser would start processes ahead of need, which cost more than the tests do.
		chromedp.Flag("disable-features", "Translate,SpareRendererForSitePerProcess,BackForwardCache,RenderDocument,WebUIOmniboxPopup,WebUIOmniboxAimPopup"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal("start the browser:", err)
	}
	return &Browser{ctx}
}

// Open loads a URL in a new tab of that size, which closes with the test.
func (b *Browser) Open(t testing.TB, url string, width, height int) *Page {
	t.Helper()
	p := &Page{t: t}
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false), chromedp.WithListener(p.note))
	t.Cleanup(closeTab)
	p.ctx = ctx
	// The tab lives as long as the context of its first action, so that one has no timeout.
	p.check(chromedp.Do(ctx))
	// Each tab acts as if it were in front and had the keyboard, whichever was opened last.
	call(p, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	p.Resize(width, height)
	p.Visit(url)
	return p
}

// Open starts a browser that ends with the test, and loads a URL in a window of that size.
func Open(t testing.TB, url string, width, height int) *Page {
	t.Helper()
	return Start(t).Open(t, url, width, height)
}
