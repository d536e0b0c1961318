package ui

import (
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/e2e/browser"
)

// largeFleet has 1,000 members, of which 50 are down, 10,000 Claims, and 20 Pools that each use every member.
func largeFleet() *fakeFleet {
	f := newFleet(1000, 20).bound(9000).waiting(1000).gateway().gateway()
	for member := 700; member < 750; member++ {
		f.fail(member, 4)
	}
	return f
}

var largePages = map[string]string{
	"fleet": "/", "filtered": "/?q=site-99", "opened": "/?claims=50&members=5", "pool": "/pools/ci/pool-00",
	"member": "/members/site-700", "claim": "/claims/ci/queued-0999",
}

// BenchmarkLargeFleet measures what atoll ui spends on one update, and on one answer to each page.
func BenchmarkLargeFleet(b *testing.B) {
	p, update := newTab(b, nil), source.Update{Objects: largeFleet().objects()}
	p.server.Show(update)
	b.Run("update", func(b *testing.B) {
		for b.Loop() {
			p.server.Show(update)
		}
	})
	for name, address := range largePages {
		b.Run(name, func(b *testing.B) {
			var answer *httptest.ResponseRecorder
			for b.Loop() {
				answer = httptest.NewRecorder()
				p.server.ServeHTTP(answer, httptest.NewRequest("GET", "http://127.0.0.1/view"+address, nil))
			}
			b.ReportMetric(float64(answer.Body.Len())/1024, "KiB")
		})
	}
}

// BenchmarkLargeFleetInABrowser measures how long each page keeps the browser busy to draw itself from nothing.
func BenchmarkLargeFleetInABrowser(b *testing.B) {
	const draw = `(async () => {
		const [{patch}, {pageOf}] = await Promise.all([import('/dom.js'), import('/pages.js')]);
		const view = await (await fetch('/view' + location.pathname + location.search)).json();
		const main = document.querySelector('main');
		main.replaceChildren();
		const start = performance.now();
		patch(main, pageOf(view, true));
		main.getBoundingClientRect();
		return performance.now() - start;
	})()`
	chromium := browser.Start(b)
	for name, address := range largePages {
		b.Run(name, func(b *testing.B) {
			p, total := newTab(b, chromium), 0.0
			p.open(largeFleet(), address)
			for b.Loop() {
				took, err := strconv.ParseFloat(p.Eval(draw), 64)
				if err != nil {
					b.Fatal(err)
				}
				total += took
			}
			b.ReportMetric(total/float64(b.N), "ms/draw")
		})
	}
}
