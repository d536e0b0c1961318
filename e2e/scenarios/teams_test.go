package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	atollclient "github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/control"
)

// research returns the labels of the namespaces that a scenario's Pool lets in.
func research(e *h.Env) map[string]string { return map[string]string{"of": e.Namespace} }

// sharedWith lets those namespaces claim, each up to a limit if that is not nil.
func sharedWith(e *h.Env, limit *int32) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) {
		s.Claims = cmp.Or(s.Claims, &atoll.ClaimRules{})
		s.Claims.Namespaces = []atoll.NamespaceRule{{Selector: metav1.LabelSelector{MatchLabels: research(e)}, MaxReplicas: limit}}
	}
}

func ofHost(e *h.Env) func(*atoll.ClaimSpec) {
	return func(s *atoll.ClaimSpec) { s.PoolNamespace = e.Namespace }
}

func lasting(d time.Duration) func(*atoll.ClaimSpec) {
	return func(s *atoll.ClaimSpec) { s.TTL = h.Duration(d) }
}

func waitRefused(e *h.Env, at *h.Cluster, claim, reason string, words ...string) {
	e.T.Helper()
	e.Must(mentionsAll(e.WaitStanding(at, claim, h.Waiting(reason)).Status.Conditions[0].Message, words...))
}

func TestClaimThatBreaksARuleSaysWhichAndBlocksNobody(t *testing.T) {
	onHubAndMember(t, func(checked *h.Checked, at, m *h.Cluster) {
		e := checked.Env
		e.CreatePool("ruled", 2, h.On(m), func(s *atoll.PoolSpec) {
			s.Claims = &atoll.ClaimRules{DefaultTTL: h.Duration(time.Hour), MaxTTL: h.Duration(2 * time.Hour), MaxReplicas: new(int32(1)), MaxPriority: new(int32(10))}
		})
		e.WaitPoolReady("ruled")
		for name, breach := range map[string]func(*atoll.ClaimSpec){
			"maxPriority": preemptingAt(math.MaxInt32), "maxTTL": lasting(3 * time.Hour), "claimData": carrying("42", ""),
			"maxReplicas": func(s *atoll.ClaimSpec) { s.Replicas = new(int32(2)) },
		} {
			e.CreateClaim(at, strings.ToLower(name), "ruled", 1, breach)
			waitRefused(e, at, strings.ToLower(name), atoll.ReasonNotAllowed, name)
		}
		runCommand(e, at, "atoll claim ruled -n $NS --priority 11", 5, "NotAllowed", "maxPriority of 10")

		lasts := func(claim string, want time.Duration) {
			e.WaitClaim(at, claim, "to last "+want.String(), func(c *atoll.Claim) error {
				return h.Equal(c.Status.ExpiresAt != nil && c.Status.ExpiresAt.Sub(c.Status.BoundAt.Time).Truncate(time.Minute) == want, true)
			})
		}
		e.Bind(at, "job", "ruled", 1, func(s *atoll.ClaimSpec) { s.MaxLosses = new(int32(1)) })
		lasts("job", time.Hour)
		claims, err := atollclient.New(at.Config, e.Namespace)
		e.Must(err)
		job, err := claims.Get(e.Ctx, "job")
		e.Must(errors.Join(err, job.Extend(e.Ctx, 30*time.Minute)))
		lasts("job", 90*time.Minute)
		if err := job.Extend(e.Ctx, time.Hour); !errors.Is(err, atollclient.ErrNotAllowed) {
			e.Fatalf("an extension beyond maxTTL: %v", err)
		}
		lasts("job", 2*time.Hour)

		e.EditPool("ruled", func(s *atoll.PoolSpec) { s.Claims.MaxTTL = h.Duration(3 * time.Hour) })
		lasts("job", 150*time.Minute)
		e.WaitPhase(at, "maxttl", atoll.ClaimBound)

		checked.DeletePod(e.PodOf(e.GetClaim(at, "job").Status.Replicas[0]))
		checked.DeletePod(e.PodOf(e.WaitStanding(at, "job", h.Whole(1, 1)).Status.Replicas[0]))
		e.Must(mentionsAll(e.WaitPhase(at, "job", atoll.ClaimFailed).Status.Conditions[0].Message, "maxLosses of 1"))
	})
}

func TestTeamsClaimFromOnePoolAndLearnNothingOfEachOther(t *testing.T) {
	e := h.Shared(t)
	e.AccessPoints()
	e.CreatePool("sandboxes", 3, reachable, takingData, sharedWith(e, new(int32(2))))
	a, b := e.Guest("a", research(e)), e.Guest("b", nil)
	alice, bob := a.Tenant("atoll-claim"), b.Tenant("atoll-claim")
	e.WaitPoolReady("sandboxes")
	claim := "atoll claim sandboxes --pool-namespace " + e.Namespace

	createAll(a, a.Hub, secretOf(source(a, "job"), "alice's"))
	createAll(e, e.Hub, secretOf(source(e, "job"), "the owner's"))
	runCommand(a, alice, claim+" --name first-of-a --replicas 2 --data-secret job", 0)
	held := a.GetClaim(a.Hub, "first-of-a").Status.Replicas[0]
	waitFiles(e, held, map[string]string{"token": "alice's"})
	a.CreateClaim(alice, "second-of-a", "sandboxes", 1, ofHost(e))
	waitRefused(a, alice, "second-of-a", atoll.ReasonOverQuota, "hold 2 replicas")
	runCommand(a, alice, claim+" --replicas 3", 5, "NotAllowed", "the 2 replicas")
	e.CreateClaim(e.Members[0], "local", "sandboxes", 1, ofHost(a))
	waitRefused(e, e.Members[0], "local", atoll.ReasonNotAllowed, "make it on the hub")

	b.CreateClaim(bob, "first-of-b", "sandboxes", 1, ofHost(e), ofPriority(1))
	waitRefused(b, bob, "first-of-b", atoll.ReasonNotAllowed, "does not select namespace "+b.Namespace)
	h.Edit(e, e.Hub, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.Namespace}}, func(n *corev1.Namespace) { maps.Copy(n.Labels, research(e)) })
	b.WaitPhase(bob, "first-of-b", atoll.ClaimBound)

	step(e, "the gateway goes by the Claim's namespace", func(*h.Env) {
		runCommand(a, alice, "atoll exec first-of-a -- echo inside", 0, "inside")
		for _, other := range []*h.Cluster{bob, e.Tenant("atoll-claim")} {
			refused := startCommand(a, other, "atoll exec -n $NS first-of-a -- echo inside", "")
			if refused.cmd.Wait() == nil || refused.all.says("inside") == nil {
				e.Fatalf("another namespace got in: %s", &refused.all)
			}
		}
	})

	b.Bind(bob, "urgent-of-b", "sandboxes", 1, ofHost(e), preemptingAt(5))
	a.WaitStanding(alice, "first-of-a", preempted(1, 1))
	use := regexp.MustCompile(a.Namespace + ` +` + e.Namespace + `/sandboxes +1 +2 +2\n`)
	for _, line := range []string{"atoll status", "atoll explain claim first-of-a", "atoll explain claim second-of-a"} {
		if out := runCommand(a, alice, line, 0).out.String(); !use.MatchString(out) || strings.Contains(out, "of-b") || strings.Contains(out, b.Namespace) {
			e.Fatalf("%s shows the wrong use, or another team:\n%s", line, out)
		}
	}
	runCommand(e, e.Hub, "atoll explain pool sandboxes -n $NS", 0, a.Namespace, b.Namespace, "LIMIT")
}

// claimMany creates some Claims of one replica at once.
func claimMany(e, host *h.Env, pool string, from, to int) (wait func() error) {
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := from; i < to; i++ {
		creating.Go(func() error {
			return e.Hub.Create(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta(fmt.Sprintf("claim-%04d", i)), Spec: atoll.ClaimSpec{Pool: pool, PoolNamespace: host.Namespace}})
		})
	}
	return creating.Wait
}

// claimsByReason names a namespace's Claims by the reason of their condition Ready.
func claimsByReason(e *h.Env) map[string][]string {
	e.T.Helper()
	var claims atoll.ClaimList
	e.Must(e.Hub.List(e.Ctx, &claims, client.InNamespace(e.Namespace)))
	byReason := map[string][]string{}
	for i := range claims.Items {
		reason := h.StandingOf(&claims.Items[i]).Reason
		byReason[reason] = append(byReason[reason], claims.Items[i].Name)
	}
	return byReason
}

// waitAnswered waits until a number of a namespace's Claims are Bound and a number wait for a reason, and names the first.
func waitAnswered(e *h.Env, bound, waiting int, reason string) (names []string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%d Claims to be Bound and %d %s", bound, waiting, reason), func() error {
		byReason := claimsByReason(e)
		names = byReason[atoll.ReasonBound]
		return h.Equal([]int{len(names), len(byReason[reason])}, []int{bound, waiting})
	})
	return names
}

func TestRealTeamsLimitHoldsUnderABurstAndAHubRestart(t *testing.T) {
	e := h.Exclusive(t)
	const limit = 5
	e.CreatePool("shared", 12, sharedWith(e, new(int32(limit))))
	team := e.Guest("a", research(e))
	e.WaitPoolReady("shared")
	events, err := e.Hub.Watch(t.Context(), &atoll.ClaimList{}, client.InNamespace(team.Namespace))
	e.Must(err)
	most := make(chan int32)
	go func() {
		held, sum, peak := map[string]int32{}, int32(0), int32(0)
		for event := range events.ResultChan() {
			if claim, ok := event.Object.(*atoll.Claim); ok {
				now := claim.Status.BoundReplicas * int32(control.OneIf(event.Type != "DELETED"))
				sum, held[claim.Name] = sum+now-held[claim.Name], now
				peak = max(peak, sum)
			}
		}
		most <- peak
	}()

	e.Must(claimMany(team, e, "shared", 0, 20)())
	e.Restart(e.Hub)
	e.Must(claimMany(team, e, "shared", 20, 40)())
	for _, name := range waitAnswered(team, limit, 40-limit, atoll.ReasonOverQuota) {
		team.Release(e.Hub, name)
	}
	e.Restart(e.Hub)
	waitAnswered(team, limit, 40-2*limit, atoll.ReasonOverQuota)
	e.WaitPool("shared", "to have just the limit claimed", func(p *atoll.Pool) error { return h.Equal(p.Status.ClaimedReplicas, limit) })
	events.Stop()
	e.Must(h.Equal(<-most, limit))
}

func TestRealTeamWithAThousandWaitingClaimsStarvesNoOther(t *testing.T) {
	e := h.Exclusive(t)
	const size, crowd = 3, 1000
	e.CreatePool("shared", size, sharedWith(e, nil))
	crowded, lone := e.Guest("a", research(e)), e.Guest("b", research(e))
	e.WaitPoolReady("shared")
	e.Must(claimMany(crowded, e, "shared", 0, size+crowd)())
	holders := waitAnswered(crowded, size, crowd, atoll.ReasonPoolExhausted)

	// All that the Pool has is freed at once, after which the namespaces hold the same.
	lone.CreateClaim(e.Hub, "lone", "shared", 1, ofHost(e))
	e.CreateClaim(e.Members[0], "local", "shared", 1)
	waitInFront(e, lone.WaitStanding(e.Hub, "lone", h.Waiting(atoll.ReasonPoolExhausted)), e.GetClaim(e.Members[0], "local"))
	for _, name := range holders {
		crowded.Release(e.Hub, name)
	}
	lone.WaitPhase(e.Hub, "lone", atoll.ClaimBound)
	e.WaitPhase(e.Members[0], "local", atoll.ClaimBound)
	waitAnswered(crowded, 1, crowd-1, atoll.ReasonPoolExhausted)
}

// waitInFront waits until every member has been told to serve some Claims first.
func waitInFront(e *h.Env, claims ...*atoll.Claim) {
	e.T.Helper()
	for _, m := range e.Members {
		e.Eventually(m.Name+" to have the front", func() error {
			var shares work.ShareList
			e.Must(m.List(e.Ctx, &shares, client.InNamespace(e.Namespace)))
			front := shares.Items[0].Spec.Allowance.Front
			return h.Equal(slices.ContainsFunc(claims, func(c *atoll.Claim) bool { return !slices.Contains(front, c.UID) }), false)
		})
	}
}
