package ui

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/e2e/browser"
)

func TestOnlyReadsThatNameLoopbackAreAnswered(t *testing.T) {
	for request, want := range map[string]int{
		"GET 127.0.0.1:8090 /":               http.StatusOK,
		"GET LocalHost:9000 /main.js":        http.StatusOK,
		"GET [::1]:8090 /":                   http.StatusOK,
		"GET example.com /":                  http.StatusForbidden,
		"GET example.com:8090 /events":       http.StatusForbidden,
		"GET localhost.example.com:8090 /":   http.StatusForbidden,
		"GET 127.0.0.1.example.com:8090 /":   http.StatusForbidden,
		"GET 0.0.0.0:8090 /":                 http.StatusForbidden,
		"GET  /":                             http.StatusForbidden,
		"POST 127.0.0.1:8090 /events":        http.StatusMethodNotAllowed,
		"GET 127.0.0.1:8090 /page/server.go": http.StatusNotFound,
	} {
		parts := strings.Split(request, " ")
		r, w := httptest.NewRequest(parts[0], parts[2], nil), httptest.NewRecorder()
		r.Host = parts[1]
		NewServer("").ServeHTTP(w, r)
		if w.Code != want {
			t.Errorf("%s: got %d, want %d", request, w.Code, want)
		}
	}
}

// largeFleet has 200 members, of which 7 are in trouble, and has text wherever users and agents may write.
func largeFleet(text string) overview.Objects {
	is := func(conditionType string, status metav1.ConditionStatus, reason string) []metav1.Condition {
		return []metav1.Condition{{Type: conditionType, Status: status, Reason: reason, Message: text}}
	}
	pool := &atoll.Pool{Status: atoll.PoolStatus{Conditions: is("Ready", "False", "Starting")}}
	pool.Namespace, pool.Name = "ci", "runners"
	objects := overview.Objects{Pools: []*atoll.Pool{pool}}
	for i := range int32(200) {
		member := &atoll.Member{Status: atoll.MemberStatus{Nodes: 12, ReadyNodes: 12, Conditions: is("Connected", "True", "Reporting")}}
		member.Name, member.Labels = fmt.Sprintf("site-%03d", i), map[string]string{"note": text}
		share := atoll.PoolMember{Name: member.Name, Desired: 20 + i%5*4, Claimed: i * 7 % 17, Starting: i % 9 / 7 * 3}
		share.Available = share.Desired - share.Claimed - share.Starting
		share.Ready = share.Available + share.Claimed
		if i%30 == 7 {
			member.Status.Conditions = is("Connected", "False", "MemberUnreachable")
			share = atoll.PoolMember{Name: member.Name, Lost: 24, Reason: "MemberUnreachable", Message: text}
			pool.Status.Moves = append(pool.Status.Moves, atoll.Move{Time: metav1.Now(), From: member.Name, To: "site-000", Replicas: 24, Reason: share.Reason})
		}
		s := &pool.Status
		s.Members, s.DesiredReplicas, s.ReadyReplicas = append(s.Members, share), s.DesiredReplicas+share.Desired, s.ReadyReplicas+share.Ready
		s.AvailableReplicas, s.ClaimedReplicas = s.AvailableReplicas+share.Available, s.ClaimedReplicas+share.Claimed
		objects.Members = append(objects.Members, member)
	}
	for i := range 300 {
		claim := &atoll.Claim{Spec: atoll.ClaimSpec{Pool: pool.Name}, Status: atoll.ClaimStatus{Conditions: is("Ready", "False", "PoolExhausted")}}
		claim.Namespace, claim.Name, claim.CreationTimestamp.Time = "ci", fmt.Sprintf("job-%d", i), time.Now().Add(time.Duration(i-300)*time.Second)
		objects.Claims = append(objects.Claims, claim)
	}
	return objects
}

func TestThePageWithTwoHundredMembers(t *testing.T) {
	view := NewServer("hub")
	server := httptest.NewServer(view)
	t.Cleanup(server.Close)
	page := browser.Open(t, server.URL, 1280, 900)
	show := func(update source.Update) {
		if err := view.Show(update); err != nil {
			t.Fatal(err)
		}
	}

	show(source.Update{Objects: largeFleet("a message of ordinary length, with its remedy")})
	page.Await(`document.querySelectorAll('#members .square').length`, "200")
	page.Screenshot("200-members")
	for expression, want := range map[string]string{
		`document.querySelectorAll('#pools .tile').length`:                               "200",
		`document.querySelectorAll('#members .square.Silent').length`:                    "7",
		`document.querySelector('#pools').getBoundingClientRect().bottom <= innerHeight`: "true",
		`document.querySelector('#claims .more').textContent`:                            "and 295 more",
	} {
		page.Await(expression, want)
	}

	page.Eval(`document.querySelector('#members .square.Silent').click()`)
	page.Await(`[...document.querySelectorAll('[data-member]')].map(e => e.dataset.member)`, "site-007,site-007")

	markup := `"><img src=x onerror="document.title='run'"><b id=injected>` + strings.Repeat("W", 900)
	page.Eval(`(filter.value = '', filter.dispatchEvent(new Event('input')))`)
	show(source.Update{Objects: largeFleet(markup), Stale: errors.New(markup)})
	page.Await(`link.textContent`, "Out of date")
	page.Await(fmt.Sprintf(`['stale', 'problems', 'members', 'claims'].every(id => document.getElementById(id).textContent.includes(%q))`, markup), "true")
	page.Await(`document.querySelectorAll('#injected, img[src=x]').length`, "0")
	page.Await(`document.documentElement.scrollWidth <= innerWidth`, "true")

	for _, url := range page.Requests {
		if !strings.HasPrefix(url, server.URL+"/") {
			t.Errorf("the page asked for %s", url)
		}
	}
	if len(page.Requests) == 0 || len(page.Errors) > 0 {
		t.Errorf("%d requests, and these errors: %q", len(page.Requests), page.Errors)
	}
}
