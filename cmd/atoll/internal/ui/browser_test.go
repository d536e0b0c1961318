package ui

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/e2e/browser"
)

// The cases share one browser, since starting it takes longer than most of them do.
func TestInABrowser(t *testing.T) {
	chromium := browser.Start(t)
	for name, test := range map[string]func(*tab){
		"a hub that does not decide is a warning":    undecidedHubIsAWarning,
		"a hung server is out of date":               hungServerIsOutOfDate,
		"a refusal is not silence":                   refusalIsNotSilence,
		"an outage is added up":                      outageIsAddedUp,
		"a replica is drawn once":                    replicaIsDrawnOnce,
		"a surplus hides no shortage":                surplusHidesNoShortage,
		"a filter hides no problem":                  filterHidesNoProblem,
		"a filter searches all rows as shown":        filterSearchesAllRowsAsShown,
		"a failed Claim stays":                       failedClaimStays,
		"Claims that wait on a member are counted":   claimsOnAMemberAreCounted,
		"a bound Claim can be found":                 boundClaimCanBeFound,
		"an address keeps the page":                  addressKeepsThePage,
		"more rows can be opened":                    moreRowsCanBeOpened,
		"an empty fleet gives a first step":          emptyFleetGivesAFirstStep,
		"every kind of use and fault is shown":       everyKindOfUseAndFaultIsShown,
		"the history marks moves":                    historyMarksMoves,
		"a tenant is told what is not shown":         tenantIsToldWhatIsNotShown,
		"a member shows its own Claims":              memberShowsItsOwnClaims,
		"updates leave the focus alone":              updatesLeaveTheFocusAlone,
		"a seventh tab loads":                        seventhTabLoads,
		"users' text stays text":                     textStaysText,
		"a large fleet is a small page":              largeFleetIsASmallPage,
		"the fleet's page is accessible":             fleetPageIsAccessible,
		"the other pages are accessible":             otherPagesAreAccessible,
		"a phone can read and reach all of the page": phoneReachesEverything,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newTab(t, chromium))
		})
	}
}

// tab is the real server with a fake source, and a window on it once open has been called.
type tab struct {
	*browser.Page
	t        testing.TB
	chromium *browser.Browser
	server   *Server
	url      string
	// instead answers for the server while it is set, as a proxy in between might.
	instead atomic.Pointer[http.HandlerFunc]
	// disturbed excuses the errors that the browser logs for requests that fail.
	disturbed bool
}

func newTab(t testing.TB, chromium *browser.Browser) *tab {
	p := &tab{t: t, chromium: chromium, server: NewServer(Options{Cluster: "https://hub.example.com", NamespaceLabels: func(string) labels.Set { return nil }})}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if instead := p.instead.Load(); instead != nil {
			(*instead)(w, r)
		} else {
			p.server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	p.url = listener.URL
	return p
}

func (p *tab) show(f *fakeFleet) { p.server.Show(source.Update{Objects: f.objects()}) }

func (p *tab) disturb(instead http.HandlerFunc) (mend func()) {
	p.disturbed = true
	p.instead.Store(&instead)
	return func() { p.instead.Store(nil) }
}

// open shows a fleet, and loads one of its pages. Until the test ends, that may throw nothing and ask no other server.
func (p *tab) open(f *fakeFleet, address string) {
	p.t.Helper()
	p.show(f)
	p.Page = p.chromium.Open(p.t, p.url+address, 1280, 900)
	p.t.Cleanup(func() {
		for _, url := range p.Requests() {
			if !strings.HasPrefix(url, p.url+"/") {
				p.t.Errorf("the page asked for %s", url)
			}
		}
		for _, logged := range p.Errors() {
			if !p.disturbed || !strings.HasPrefix(logged, "Failed to load resource") {
				p.t.Errorf("the browser logged %s", logged)
			}
		}
		if len(p.Requests()) == 0 {
			p.t.Error("no request was seen")
		}
	})
	p.Has("h1", 1)
}

func (p *tab) visit(address string) {
	p.t.Helper()
	p.Visit(p.url + address)
	p.Has("h1", 1)
}

// filter types over whatever the filter has.
func (p *tab) filter(text string) {
	p.t.Helper()
	p.Focus("#filter")
	p.Eval(`document.activeElement.select()`)
	p.Type(text)
}

// silentOn requires that the page does not have some text now. It follows a wait for the state in question.
func (p *tab) silentOn(text string) {
	p.t.Helper()
	if all := p.Eval(`document.body.innerText`); strings.Contains(all, text) {
		p.t.Errorf("the page says %q:\n%s", text, all)
	}
}
