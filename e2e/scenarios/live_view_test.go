package scenarios

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/browser"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestTheLiveViewFollowsAFailover(t *testing.T) {
	browser.Find(t)
	e := harness.Exclusive(t)
	f, kept, failed := e.Local(), e.Members[0], e.Members[1]
	e.CreatePool("warm", 6, harness.On(kept, failed), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = harness.Duration(time.Hour) })
	e.WaitPoolReady("warm")
	e.Bind(kept, "held", "warm", 1)

	link, err := f.Link(e.Ctx, e.Namespace, fleet.Hub)
	e.Must(err)
	ui := startCommand(e, e.Hub, "atoll ui --address 127.0.0.1:0 -n $NS --server "+link, "")
	watch := startCommand(e, e.Hub, "atoll status --watch -n $NS", "")
	ui.waitToSay("Serving")
	url := regexp.MustCompile(`http://\S+`).FindString(ui.out.String())
	page := browser.Open(t, url, 1280, 800)
	share := func(m *harness.Cluster) string {
		return fmt.Sprintf(`document.querySelector('#pools [data-member=%s] .bar').ariaLabel`, m.Name)
	}
	page.Await(share(kept), "1 claimed, 2 idle, 0 starting, 0 lost")

	e.Break(harness.NodesDown, failed)
	page.Await(share(failed), "0 claimed, 0 idle, 0 starting, 3 lost")
	page.Await(`document.querySelector('#members .dot.Down').parentElement.dataset.member`, failed.Name)
	e.EditPool("warm", func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = harness.Duration(0) })
	page.Await(share(kept), "1 claimed, 5 idle, 0 starting, 0 lost")
	page.Await(`document.querySelector('.move .line').textContent`, failed.Name+" → "+kept.Name+atoll.ReasonNodesNotReady)
	e.CreateClaim(e.Hub, "greedy", "warm", 7)
	page.Await(`document.querySelector('#claims .badge').textContent`, atoll.ReasonUnsatisfiable)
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
	e.Must(harness.Equal(page.Errors, nil))

	request, err := http.NewRequestWithContext(e.Ctx, http.MethodGet, url+"events", nil)
	e.Must(err)
	request.Host = "example.com"
	response, err := http.DefaultClient.Do(request)
	e.Must(err)
	e.Must(response.Body.Close())
	e.Must(harness.Equal(response.StatusCode, http.StatusForbidden))

	ui.interrupt().exits(0)
	e.Must(harness.Equal(ui.all.String(), ui.out.String()))
	page.Await(`link.textContent`, "Out of date")
}
