package scenarios

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/browser"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// openLiveView starts atoll ui with some further flags, and opens its page.
func openLiveView(e *harness.Env, c *harness.Cluster, flags string) (ui *shellCommand, page *browser.Page, url string) {
	e.T.Helper()
	ui = startCommand(e, c, "atoll ui --address 127.0.0.1:0"+flags, "")
	ui.waitToSay("Serving")
	url = regexp.MustCompile(`http://\S+`).FindString(ui.out.String())
	return ui, browser.Open(e.T, url, 1280, 800), url
}

func TestTheLiveViewFollowsAFailover(t *testing.T) {
	browser.Find(t)
	e := harness.Exclusive(t)
	f, kept, failed := e.Local(), e.Members[0], e.Members[1]
	e.CreatePool("warm", 6, harness.On(kept, failed), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = harness.Duration(time.Hour) })
	e.WaitPoolReady("warm")
	e.Bind(kept, "held", "warm", 1)

	link, err := f.Link(e.Ctx, e.Namespace, fleet.Hub)
	e.Must(err)
	watch := startCommand(e, e.Hub, "atoll status --watch -n $NS", "")
	ui, page, url := openLiveView(e, e.Hub, " -n $NS --server "+link)
	share := func(m *harness.Cluster) string {
		return fmt.Sprintf(`document.querySelector('#pools [data-member=%s] .bar').ariaLabel`, m.Name)
	}
	page.Await(share(kept), "1 claimed, 2 idle, 0 starting, 0 lost")
	page.Says("#members [data-member="+kept.Name+"]", "2 of 2 gateways")

	e.Break(harness.NodesDown, failed)
	page.Await(share(failed), "0 claimed, 0 idle, 0 starting, 3 lost")
	page.Says("#problems", "1 member down", failed.Name, "3 replicas of 1 Pool lost")
	e.EditPool("warm", func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = harness.Duration(0) })
	page.Await(share(kept), "1 claimed, 5 idle, 0 starting, 0 lost")
	page.Says(".move", failed.Name+" to "+kept.Name, atoll.ReasonNodesNotReady)
	page.Says("#history", "3 moved")

	e.CreateClaim(kept, "local", "warm", 6)
	e.CreateClaim(e.Hub, "greedy", "warm", 7)
	page.Says("#claims", atoll.ReasonUnsatisfiable, "made on a member itself", "wait for 1 more replica")
	page.Screenshot("failover")

	// The hub quotes a bad label in the Pool's message.
	const markup = "<img src=x id=injected>"
	e.CreatePool("odd", 1, harness.Pod(func(t *corev1.PodTemplateSpec) { t.Labels = map[string]string{"note": markup + "\x1b[2J"} }))
	page.Await(fmt.Sprintf(`problems.textContent.includes(%q) && !document.getElementById('injected')`, markup), "true")
	watch.waitToSay("Latest moves", markup)
	if strings.Contains(watch.interrupt().exits(0).all.String(), "\x1b") {
		t.Error("status printed an escape character")
	}

	e.Must(f.Partition(e.Ctx, e.Namespace))
	page.Await(`link.textContent`, "Out of date")
	e.Release(e.Hub, "greedy")
	e.Must(f.Heal(e.Ctx, e.Namespace))
	page.Await(`[link.textContent, document.querySelectorAll('[data-claim]').length]`, "Live,0")
	e.Must(harness.Equal(page.Errors(), nil))

	for _, route := range []string{"events", "view/"} {
		request, err := http.NewRequestWithContext(e.Ctx, http.MethodGet, url+route, nil)
		e.Must(err)
		request.Host = "example.com"
		response, err := http.DefaultClient.Do(request)
		e.Must(err)
		e.Must(response.Body.Close())
		e.Must(harness.Equal(response.StatusCode, http.StatusForbidden))
	}

	ui.interrupt().exits(0)
	e.Must(harness.Equal(ui.all.String(), ui.out.String()))
	page.Says("#stale", "atoll ui has stopped")
}

func TestTheLiveViewNoticesAKilledHubAndAHungLink(t *testing.T) {
	browser.Find(t)
	e := harness.Exclusive(t)
	e.CreatePool("warm", 1)
	e.WaitPoolReady("warm")
	runCommand(e, e.Hub, "atoll status warm -n $NS --check -o json", 0, `"state": "Deciding"`)
	link, err := e.Local().Link(e.Ctx, e.Namespace, fleet.Hub)
	e.Must(err)

	// The link hangs and heals in the time that the hub's Lease takes to grow old.
	start := e.Break(harness.Killed, e.Hub)
	_, page, _ := openLiveView(e, e.Hub, " -n $NS --server "+link)
	e.Must(e.Local().Hang(e.Ctx, e.Namespace))
	page.Says("#stale", "Out of date since", "The API server does not answer")
	e.Must(e.Local().Partition(e.Ctx, e.Namespace))
	e.Must(e.Local().Heal(e.Ctx, e.Namespace))
	page.Says("header", "Not deciding", "Nothing has been decided since")
	runCommand(e, e.Hub, "atoll status warm -n $NS --check", 4, "NotDeciding: the hub has decided nothing since", "1 of 1 ready")
	start()
	page.Await(`[link.textContent, banners.textContent]`, "Live,")
}

func TestTheLiveViewServesATenant(t *testing.T) {
	browser.Find(t)
	e := harness.Shared(t)
	e.CreatePool("warm", 1)
	replica := e.Bind(e.Hub, "mine", "warm", 1).Status.Replicas[0]
	_, page, _ := openLiveView(e, e.Tenant("atoll-view"), "")
	page.Says("#notes", "Only namespace "+e.Namespace, "may not list Members", "may not read its Lease")
	page.Says("[data-claim]", "Bound", replica.Pods[0].IP, replica.Member)

	// A program deletes its Claim as soon as that has failed.
	e.CreateClaim(e.Hub, "late", "warm", 1, func(s *atoll.ClaimSpec) { s.BindTimeout = harness.Duration(time.Second) })
	e.WaitPhase(e.Hub, "late", atoll.ClaimFailed)
	e.Release(e.Hub, "late")
	page.Says("#claims", "Failed", atoll.ReasonBindTimeout, "Deleted")

	page.Click("[data-pool] h3 a")
	page.Says("#explanation", "fixed by spec.replicas at 1", replica.Member)
	e.Must(e.Hub.Delete(e.Ctx, &rbacv1.RoleBinding{ObjectMeta: e.Meta("atoll-view")}))
	page.Says("#stale", "no longer lets you read this (403)")
}
