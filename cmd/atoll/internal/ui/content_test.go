package ui

import (
	"fmt"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/explain"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

// These are the cases of TestInABrowser about what can be found on the page.

func boundClaimCanBeFound(p *tab) {
	f := newFleet(3, 1).bound(300)
	s := &f.Claims[298].Status
	s.LostReplicas, s.LastLoss = 2, &atoll.Loss{Reason: atoll.ReasonReplicaLost, Message: "its node was NotReady"}
	p.open(f, "/")
	p.filter("10.1.1.49")
	p.Has("[data-claim]", 1)
	p.Says("[data-claim]", "ci/job-0298", "Bound", "2 lost", "expires in 5", "pool-00-r0298 at 10.1.1.49 on site-001")

	p.Click("[data-claim] b a")
	p.Says("#pods", "pool-00-r0298 at 10.1.1.49 on site-001", "role main")
	p.Says("#explanation", "atoll explain claim job-0298 -n ci", "Expires in", "its node was NotReady", "it holds replicas here")

	p.Click("#pods a")
	p.Says("h1", "Member site-001")
	p.Says("#claims", "100 Claims", "ci/job-0001")
	p.silentOn("job-0000")
}

func addressKeepsThePage(p *tab) {
	f := newFleet(3, 2).fail(1, 4)
	p.open(f, "/")
	p.filter("pool-01")
	p.Has("[data-pool]", 1)
	p.Reload()
	p.Await(`[location.search, filter.value, document.querySelectorAll('[data-pool]').length]`, "?q=pool-01,pool-01,1")

	p.Click("[data-pool] h3 a")
	p.Await(`[location.pathname, document.activeElement.textContent]`, "/pools/ci/pool-01,Pool ci/pool-01")
	p.Reload()
	objects := f.objects()
	var page term.Page
	e := explain.OfPool(objects.Pools[1], objects, nil, &source.Gate{})
	e.Write(&page, f.Now)
	// The ages in the text move on, so only its letters are compared.
	const letters = `.toLowerCase().replace(/[^a-z]/g, '')`
	p.Await(`document.querySelector('#explanation .card').textContent`+letters, p.Eval(fmt.Sprintf("%q", page.String())+letters))
	p.Await(`[...document.querySelector('#explanation tbody').rows[1].cells].map(cell => cell.textContent)`, "site-001,4,0,0,0,4,NodesNotReady")
	p.Says("#next", "Repair the nodes of site-001.")

	p.Eval(`history.back()`)
	p.Await(`[location.pathname, filter.value, document.querySelectorAll('[data-pool]').length]`, "/,pool-01,1")
	p.visit("/members/site-001")
	p.Says("#explanation", "ci/pool-00 NodesNotReady", "ci/pool-01 NodesNotReady")
	p.Await(`document.querySelector('#next ul').innerText`, "Repair the nodes of site-001.")
	p.visit("/pools/ci/gone")
	p.Says("#missing", "There is no Pool of this name.")
}

func moreRowsCanBeOpened(p *tab) {
	p.open(newFleet(30, 1).waiting(150), "/")
	p.Says("#claims .more", "and 144 more")
	p.Click("#claims .more a")
	p.Has("[data-claim]", pageSize)
	p.Click("#claims .more [data-key=on]")
	p.Says("#claims", "101 to 150 of 150", "queued-0149")
	p.Reload()
	p.Has("[data-claim]", 50)

	p.Click("#problems .more a")
	p.Has("#problems .group li", pageSize)
	p.Click("#members .more a")
	p.Has("#members li", 30)
	p.Click("[data-pool] .more a")
	p.Has("#shares [data-member]", 30)
}

func emptyFleetGivesAFirstStep(p *tab) {
	p.open(newFleet(0, 0), "/")
	p.Says("#step", "No cluster has joined", "atoll join")
	p.Screenshot("empty")
	p.show(newFleet(1, 0))
	p.Says("#step", "There is no Pool yet", "kubectl apply")
	p.show(newFleet(1, 1))
	p.Has("#step", 0)
}

func everyKindOfUseAndFaultIsShown(p *tab) {
	f := eventful()
	undelivered := &f.Claims[2].Status
	undelivered.Conditions = append(undelivered.Conditions, is(atoll.ConditionDataDelivered, "False", atoll.ReasonSourceUnlabelled, "Secret ci/data lacks the label"))
	f.Claims[1].Status.Phase = atoll.ClaimDegraded
	p.open(f, "/")
	p.Says("#totals", "3 waited for by 3 Claims · 1 Claim under repair")
	p.Says(`[data-pool="ci/pool-01"]`, "2 busy", "Not delivered", "1 withheld")
	p.Says("#members [data-member=site-000]", "1 node suspected")
	p.Says("#teams", "team-a in ci/pool-00", "1 of 1 held", "At its limit")
	p.Says("#members [data-member=site-003]", "1 of 2 gateways")
	p.Says("#problems", "1 suspected node", "there is no Secret ci/token", "Secret ci/data lacks the label", "connected to 1 of 2 replicas of the gateway")
}

func historyMarksMoves(p *tab) {
	f := newFleet(3, 2).move(0, 1, 7)
	p.open(f, "/")
	later := func(f *fakeFleet) {
		p.show(f)
		f.Now = f.Now.Add(10 * time.Second)
	}
	later(f)
	later(f.bound(6))
	later(f.fail(1, 4).waiting(2))
	later(f.move(1, 2, 4))
	later(f)
	p.Says("#history .legend", "idle 12 to 24", "claimed 0 to 6", "waiting 0 to 2", "4 moved")
	p.Await(`[...document.querySelectorAll('#history .mark')].map(mark => Math.round(parseFloat(mark.style.left)))`, "73")
	p.Await(`[...document.querySelectorAll('.plot path')].map(line => line.getBBox().width)`, "41,41,41")
	p.visit("/pools/ci/pool-01")
	p.Says("#history .legend", "idle 8 to 12", "claimed 0")
	p.Has("#history .mark", 0)
}

func tenantIsToldWhatIsNotShown(p *tab) {
	p.server.options.Namespace, p.server.options.Notes = "ci", []string{"Only namespace ci is shown."}
	f := newFleet(2, 1).bound(2)
	f.Members, f.MembersHidden, f.Controller = nil, true, &overview.Hub{State: overview.HubUnknown, Message: "you may not read its Lease", Remedy: "ask"}
	p.open(f, "/")
	p.Says("#notes", "Only namespace ci", "you may not read its Lease")
	p.Says("#problems", "Nothing that this view can see needs attention.")
	p.silentOn("members healthy")
	p.Has("#step, #members", 0)
	p.Click("[data-pool] [data-member=site-001] a")
	p.Says("main", "you may not list Members", "ci/pool-00", "ci/job-0001")
	p.visit("/pools/other/pool-00")
	p.Says("#missing", "covers only namespace ci")
}

func memberShowsItsOwnClaims(p *tab) {
	f := newFleet(1, 1).bound(2).waiting(1)
	f.Members, f.Pools, f.Controller = nil, nil, nil
	p.open(f, "/")
	p.Says("#totals", "2 claimed", "1 waited for")
	p.Has("[data-claim]", 3)
	p.Has("#pools, #members", 0)
	p.visit("/pools/ci/pool-00")
	p.Says("#missing", "This cluster is a member")
}
