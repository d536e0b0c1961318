package ui

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// These are the cases of TestInABrowser in which the page could say that all is well when it is not.

const allIsWell = "Nothing needs attention."

func undecidedHubIsAWarning(p *tab) {
	f := newFleet(2, 1)
	p.open(f, "/")
	p.Says("body", "Live", allIsWell)

	hub := overview.HubWithoutLease("atoll-system")
	hub.Since, f.Controller = f.Now.Add(-90*time.Second), &hub
	p.show(f)
	since := p.Eval(fmt.Sprintf(`new Date(%d).toLocaleTimeString().match(/\d+:\d+:\d+/)[0]`, hub.Since.UnixMilli()))
	p.Says("#undecided", "Nothing has been decided since", since, "logs deployment/atoll-hub")
	p.Await(`[link.textContent, document.title]`, "Not deciding,Not deciding: (1) Atoll")
	p.silentOn(allIsWell)
	p.visit("/pools/ci/pool-00")
	p.Says("#undecided", since)
}

func hungServerIsOutOfDate(p *tab) {
	p.open(newFleet(2, 1), "/")
	mend := p.disturb(func(w http.ResponseWriter, r *http.Request) {
		// The answer begins and never ends.
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	p.Says("header", "Out of date since", "atoll ui does not answer")
	p.Has("[data-pool]", 1)
	p.silentOn(allIsWell)
	mend()
	p.Await(`[link.textContent, banners.textContent]`, "Live,")
}

func refusalIsNotSilence(p *tab) {
	f := newFleet(2, 1)
	p.open(f, "/")
	for words, stale := range map[string]error{
		"no longer accepts your credential (401)": fmt.Errorf("list Claims: %w", apierrors.NewUnauthorized("Unauthorized")),
		"no longer lets you read this (403)":      apierrors.NewForbidden(schema.GroupResource{Resource: "claims"}, "", errors.New("no role allows it")),
	} {
		p.server.Show(source.Update{Objects: f.objects(), Stale: stale})
		p.Says("#stale", "Out of date since", words, stale.Error())
		p.silentOn("not answer")
	}
	p.disturb(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "log in first", http.StatusUnauthorized) })
	p.Says("#stale", "This page was refused (401)", "log in first")
}

func outageIsAddedUp(p *tab) {
	p.open(newFleet(5, 30).bound(5).fail(0, 1).fail(3, 4).fail(4, 4), "/")
	p.Says("#problems .group:nth-child(1)", "2 members down", "8 of 8 nodes not Ready, 240 replicas of 30 Pools lost, 2 of them claimed", "site-003", "site-004")
	p.Says("#problems .group:nth-child(2)", "1 member degraded", "1 of 4 nodes are NotReady (30 replicas of 30 Pools lost)")
	p.Says("#problems .group:nth-child(3)", "30 Pools", "270 replicas short", "and 28 more")
	p.Screenshot("outage")
}

func replicaIsDrawnOnce(p *tab) {
	p.open(newFleet(2, 1).bound(6).fail(1, 4), "/")
	const bars = `[...document.querySelectorAll('#pools .bar')]`
	p.Await(bars+`.map(bar => bar.ariaLabel).join('; ')`, "3 claimed, 1 idle, 0 starting, 0 lost; 0 claimed, 0 idle, 0 starting, 4 lost (3 of them claimed)")
	p.Await(bars+`.map(bar => bar.style.width + ' ' + [...bar.children].map(part => part.className))`, "100% claimed,idle,100% lost")
	p.Says("#pools [data-member=site-001]", "3 claimed and lost")
}

func surplusHidesNoShortage(p *tab) {
	f := newFleet(2, 1)
	f.share(0).Ready, f.share(0).Available, f.share(1).Ready, f.share(1).Available = 7, 7, 1, 1
	p.open(f, "/")
	p.Says("#totals .alarm", "5 / 8", "3 short", "3 surplus")
	p.Says("[data-pool] .heading", "5 of 8 ready", "3 surplus")
	p.Says("#pools [data-member=site-001]", "3 short")
}

func filterHidesNoProblem(p *tab) {
	p.open(newFleet(3, 1).waiting(4).fail(1, 4), "/")
	p.filter("site-002")
	p.Says("#members", "site-002", "The filter hides 2 members.")
	p.Says("#claims", "The filter hides all 4 Claims.")
	p.Says("#problems", "The filter does not hide problems.", "site-001", "4 Claims")
	p.silentOn("There are no")
	p.Click("#claims .hidden a")
	p.Has("[data-claim]", 4)
	p.Await(`filter.value`, "")
}

func filterSearchesAllRowsAsShown(p *tab) {
	f := newFleet(3, 2).bound(3).waiting(500).move(0, 1, 1)
	wide := &f.Claims[0].Status.Replicas[0]
	for i := range 9 {
		wide.Pods = append(wide.Pods, atoll.BoundPod{Name: fmt.Sprint("worker-", i), Role: "unshown", IP: fmt.Sprint("10.9.9.", i)})
	}
	f.Members[0].Labels[atoll.LabelMember] = "unshown"
	p.open(f, "/")
	for text, want := range map[string]string{
		"QUEUED-0499":     "ci/queued-0499",
		"10.9.9.8 job":    "ci/job-0000",
		"region=west":     "site-001",
		"site-002":        "ci/pool-00,ci/pool-01,site-002,ci/job-0002",
		"ready pool-01":   "ci/pool-01",
		"unshown":         "",
		"ci/pool-00 idle": "",
	} {
		p.visit("/?q=" + strings.ReplaceAll(text, " ", "+"))
		const rows = `[...document.querySelectorAll('article, #members li, #claims li, #moves li')]`
		p.Await(rows+`.map(row => row.dataset.key)`, want)
		p.Await(rows+`.every(row => filter.value.toLowerCase().split(' ').every(word => row.innerText.toLowerCase().includes(word)))`, "true")
	}
}

func failedClaimStays(p *tab) {
	f := newFleet(1, 1).waiting(1)
	p.open(f, "/")
	p.Says("[data-claim]", "Pending")
	s := &f.Claims[0].Status
	s.Phase, s.Conditions[0] = atoll.ClaimFailed, is(atoll.ConditionReady, "False", atoll.ReasonBindTimeout, "it was not bound within 30s")
	f.Pools[0].Status.WaitingReplicas = 0
	p.show(f)
	p.Says("#problems", "1 Claim failed", "BindTimeout", "ci/queued-0000", "not bound within 30s")

	f.Claims = nil
	p.show(f)
	p.Says("[data-claim]", "Failed", "Deleted")
	p.Click("[data-claim] b a")
	p.Says("#explanation", "Claim ci/queued-0000: Failed", "BindTimeout")

	f.Now = f.Now.Add(failureMemory)
	p.show(f)
	p.Says("#missing", "There is no Claim of this name")
}

func claimsOnAMemberAreCounted(p *tab) {
	f := newFleet(1, 1).bound(4)
	f.Pools[0].Status.WaitingReplicas, f.Pools[0].Status.Members[0].WaitingLocal = 3, 3
	p.open(f, "/")
	p.Says("#totals .alarm", "3 waited for", "3 by Claims elsewhere")
	p.Says("#claims", "made on a member itself", "wait for 3 more replicas")
	p.Says("#problems", overview.ReasonWaitingElsewhere, "3 replicas waited for")

	p.show(f.waiting(2))
	p.Says("#totals .alarm", "5 waited for", "by 2 Claims", "3 by Claims elsewhere")
}

func textStaysText(p *tab) {
	markup := `"><img src=x onerror="document.title='run'"><b id=injected>` + strings.Repeat("W", 900)
	f := newFleet(2, 1).waiting(1).fail(1, 4)
	f.Members[0].Labels["note"], f.Members[1].Status.Conditions[1].Message = markup, markup
	f.Claims[0].Status.Conditions[0].Message, f.share(1).Message = markup, markup
	p.open(f, "/")
	p.server.Show(source.Update{Objects: f.objects(), Stale: errors.New(markup)})
	for address, parts := range map[string][]string{
		"/": {"#stale", "#problems", "#members", "#claims"}, "/pools/ci/pool-00": {"#explanation"}, "/members/site-000": {"#facts"},
	} {
		p.visit(address)
		for _, part := range parts {
			p.Says(part, markup)
		}
		p.Has("#injected, img[src=x]", 0)
		p.Await(`document.documentElement.scrollWidth <= innerWidth`, "true")
	}
	p.visit("/members/%3Cb%20id=injected%3E")
	p.Says("h1", "<b id=injected>")
}
