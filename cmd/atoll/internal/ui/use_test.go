package ui

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/chromedp/kb"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// These are the cases of TestInABrowser about who can use the page, and on what.

// A phone is at least 320 pixels wide, which is also what WCAG asks a page to fit.
const phoneWidth, phoneHeight = 320, 640

var subjectPages = []string{"/pools/ci/pool-00", "/members/site-001", "/claims/ci/job-0002"}

func updatesLeaveTheFocusAlone(p *tab) {
	f := newFleet(3, 1).bound(2)
	p.open(f, "/")
	p.Focus("#members [data-member=site-002] a")
	p.Eval(`window.held = document.activeElement, window.blurs = 0, held.addEventListener('blur', () => blurs++)`)
	// The member's row changes, and goes to the top of its list.
	p.show(f.fail(2, 4))
	p.Says("#members li", "site-002", "Down")
	p.Await(`[document.activeElement === held, blurs]`, "true,0")
	p.Type(kb.Enter)
	p.Says("h1", "Member site-002")

	p.visit("/")
	p.Focus(`[data-claim="ci/job-0001"] a`)
	f.Claims = f.Claims[:1]
	p.show(f)
	p.Await(`document.activeElement.id`, "claims")

	p.Click("#pause")
	p.Says("header", "Paused at", "Resume")
	p.Type(kb.Enter)
	p.Await(`link.textContent`, "Live")
}

func seventhTabLoads(p *tab) {
	f := newFleet(1, 1)
	p.open(f, "/")
	last := p.Page
	for range 6 {
		last = p.chromium.Open(p.t, p.url, 400, 300)
		last.Await(`link.textContent`, "Live")
	}
	p.show(f.bound(1))
	p.Has("[data-claim]", 1)
	last.Has("[data-claim]", 1)
}

func largeFleetIsASmallPage(p *tab) {
	p.open(largeFleet(), "/")
	p.Says("#totals", "950 / 1,000", "9,000 claimed", "by 1,000 Claims")
	p.Says("#members li", "site-700", "Down")
	p.Says("[data-pool] tbody tr", "site-700")
	if nodes, err := strconv.Atoi(p.Eval(`document.querySelectorAll('*').length`)); err != nil || nodes > 2000 {
		p.t.Errorf("the page has %d elements: %v", nodes, err)
	}
	p.Screenshot("large")
	p.filter("job-8999")
	p.Says("#claims", "on site-999", "The filter hides 9,999 Claims.")
}

// audit runs axe-core in each colour scheme, one on a desktop and the other on a phone, so that two calls cover all four.
func (p *tab) audit(name, onDesktop, onPhone string) {
	p.t.Helper()
	// The page's next question never ends, so that it holds still while it is checked.
	p.Eval(`new Promise(held => window.frozen ? held() : fetch = () => (window.frozen = true, held(), new Promise(() => {})))`)
	for _, screen := range []struct {
		scheme        string
		width, height int
	}{{onDesktop, 1280, 900}, {onPhone, phoneWidth, phoneHeight}} {
		p.Prefer(screen.scheme)
		p.Resize(screen.width, screen.height)
		shot := fmt.Sprintf("%s-%s-%d", name, screen.scheme, screen.width)
		p.Screenshot(shot)
		if violations := p.Violations(); len(violations) > 0 {
			p.t.Errorf("%s:\n%s", shot, strings.Join(violations, "\n"))
		}
	}
}

func fleetPageIsAccessible(p *tab) {
	f := eventful()
	p.open(f, "/")
	p.audit("fleet", "light", "dark")
	p.audit("fleet", "dark", "light")

	f.Controller, f.Notes = new(overview.HubWithoutLease("atoll-system")), []string{"Something is not shown."}
	p.server.Show(source.Update{Objects: f.objects(), Stale: errors.New("connection refused")})
	p.visit("/?q=site-001")
	p.Has("#banners p", 2)
	p.audit("doubtful", "light", "dark")

	// The check itself must be able to fail.
	p.Eval(`document.querySelector('main').remove()`)
	p.Eval(`document.querySelector('#scope').style.color = '#333'`)
	if !slices.ContainsFunc(p.Violations(), func(v string) bool { return strings.HasPrefix(v, "color-contrast") }) {
		p.t.Error("axe-core finds nothing wrong with dark text on a dark page")
	}
}

func otherPagesAreAccessible(p *tab) {
	p.open(eventful(), "/")
	for i, address := range subjectPages {
		p.visit(address)
		schemes := []string{"light", "dark"}
		p.audit(strings.Split(address, "/")[1], schemes[i%2], schemes[1-i%2])
	}
}

func phoneReachesEverything(p *tab) {
	f := eventful()
	f.Pools[1].Name, f.Members[3].Labels["topology.kubernetes.io/zone"] = strings.Repeat("long", 15), strings.Repeat("z", 63)
	p.open(f, "/")
	p.Resize(phoneWidth, phoneHeight)
	for _, address := range append([]string{"/"}, subjectPages...) {
		p.visit(address)
		// No text lies outside the window or is cut off, and none is only in a tooltip.
		p.Await(`[...document.querySelectorAll('body *')].filter(e => !e.closest('.unseen, thead, svg, .bar') && e.checkVisibility() && (
			e.getBoundingClientRect().right > innerWidth || e.title ||
			e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0 && !e.closest('.chart'))).map(e => e.outerHTML.slice(0, 120)).join('\n')`, "")
	}
}
