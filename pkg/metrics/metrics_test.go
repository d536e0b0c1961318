package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

type table[T metav1.Object] struct {
	objects  []T
	handlers []func(old, cur T)
	standby  bool
}

func (t *table[T]) List() []T                         { return t.objects }
func (t *table[T]) Synced() bool                      { return !t.standby }
func (t *table[T]) OnChange(handler func(old, cur T)) { t.handlers = append(t.handlers, handler) }

func (t *table[T]) put(cur T) {
	var old T
	if i := slices.IndexFunc(t.objects, func(o T) bool { return o.GetName() == cur.GetName() }); i >= 0 {
		old, t.objects[i] = t.objects[i], cur
	} else {
		t.objects = append(t.objects, cur)
	}
	for _, handler := range t.handlers {
		handler(old, cur)
	}
}

type world struct {
	*testing.T
	clock   *clocktesting.FakeClock
	pools   table[*atoll.Pool]
	claims  table[*atoll.Claim]
	members table[*atoll.Member]
	leases  table[*coordinationv1.Lease]
	hub     prometheus.Collector
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0))}
	w.hub = NewHub(w.clock, HubTables{Pools: &w.pools, Claims: &w.claims, Members: &w.members, Leases: &w.leases})
	return w
}

func scrape(t *testing.T, c prometheus.Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	return gather(t, registry)
}

func gather(t *testing.T, registry prometheus.Gatherer) string {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, family := range families {
		_, _ = expfmt.MetricFamilyToText(&text, family)
	}
	return text.String()
}

func (w *world) shows(lines ...string) {
	w.Helper()
	text := scrape(w.T, w.hub)
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			w.Errorf("no line %s in:\n%s", line, text)
		}
	}
}

func ready(status metav1.ConditionStatus, reason string) []metav1.Condition {
	return []metav1.Condition{{Type: atoll.ConditionReady, Status: status, Reason: reason}}
}

func (w *world) pool(status atoll.PoolStatus) {
	w.pools.put(&atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: "p", UID: "p"}, Status: status})
}

func (w *world) claim(name, pool string, age time.Duration, status atoll.ClaimStatus) {
	w.claims.put(&atoll.Claim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: name, UID: types.UID(name), CreationTimestamp: metav1.NewTime(w.clock.Now().Add(-age))},
		Spec:       atoll.ClaimSpec{Pool: pool}, Status: status,
	})
}

func TestABindIsTimedOnceAndLossesAreCountedOnce(t *testing.T) {
	w := newWorld(t)
	w.claim("bound before this process began", "p", time.Hour, atoll.ClaimStatus{Phase: atoll.ClaimBound, LostReplicas: 9})
	w.claim("waited before this process began", "p", 11*time.Second, atoll.ClaimStatus{Phase: atoll.ClaimPending})
	w.claim("new", "p", 900*time.Millisecond, atoll.ClaimStatus{})
	w.clock.Step(250 * time.Millisecond)
	w.claim("waited before this process began", "p", 0, atoll.ClaimStatus{Phase: atoll.ClaimBound})
	loss := &atoll.Loss{Reason: atoll.ReasonPreempted}
	for _, status := range []atoll.ClaimStatus{
		{Phase: atoll.ClaimPending}, {Phase: atoll.ClaimBound},
		{Phase: atoll.ClaimDegraded, LostReplicas: 2, LastLoss: loss}, {Phase: atoll.ClaimBound, LostReplicas: 2, LastLoss: loss},
	} {
		w.claim("new", "p", 0, status)
	}
	w.shows("atoll_claim_bind_duration_seconds_count 2", "atoll_claim_bind_duration_seconds_sum 10.5",
		`atoll_claim_losses_total{reason="Preempted"} 2`, `atoll_claim_losses_total{reason="ReplicaLost"} 0`)
}

func TestClaimsAndAgentsCannotAddSeries(t *testing.T) {
	w := newWorld(t)
	w.pool(atoll.PoolStatus{})
	w.claim("real", "p", time.Minute, atoll.ClaimStatus{Conditions: ready("False", atoll.ReasonPoolExhausted)})
	for i := range 50 {
		odd := fmt.Sprint("odd", i)
		w.claim(odd, odd, 0, atoll.ClaimStatus{Conditions: ready("False", odd)})
		w.pool(atoll.PoolStatus{Moves: []atoll.Move{{Replicas: 1, Reason: odd}}})
	}
	w.shows(`atoll_claims_waiting{namespace="",pool="",reason="Other"} 50`, `atoll_replicas_moved_total{reason="Other"} 50`,
		`atoll_claims_waiting{namespace="ci",pool="p",reason="PoolExhausted"} 1`, `atoll_claim_longest_wait_seconds{namespace="ci",pool="p"} 60`)
	if text := scrape(t, w.hub); strings.Contains(text, "odd") {
		t.Error(text)
	}
}

func TestAFailoverIsTimedFromTheLossAndABlipIsNone(t *testing.T) {
	w := newWorld(t)
	whole := atoll.PoolStatus{Conditions: ready("True", "")}
	stranded := atoll.PoolStatus{Conditions: ready("False", ""), Members: []atoll.PoolMember{{Name: "west", Lost: 4}}}
	moved := stranded
	moved.Moves = []atoll.Move{{From: "west", To: "east", Replicas: 4, Reason: atoll.ReasonNodesNotReady}}
	recovered := moved
	recovered.Conditions = whole.Conditions
	scaling := moved
	for _, status := range []atoll.PoolStatus{whole, stranded, whole, stranded, moved, moved, recovered, scaling, recovered} {
		w.pool(status)
		w.clock.Step(2 * time.Second)
	}
	w.shows(`atoll_failover_duration_seconds_count{reason="NodesNotReady"} 1`, `atoll_failover_duration_seconds_sum{reason="NodesNotReady"} 6`,
		`atoll_replicas_moved_total{reason="NodesNotReady"} 4`, `atoll_pool_replicas{namespace="ci",pool="p",state="lost"} 4`)
}

func TestReportAgeIsByTheHubsClock(t *testing.T) {
	w := newWorld(t)
	w.members.put(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east"}})
	w.members.put(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "west"}, Status: atoll.MemberStatus{
		Silence: &atoll.Silence{Since: metav1.NewTime(w.clock.Now().Add(-time.Minute))},
	}})
	w.leases.put(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "east"}, Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{}}})
	w.clock.Step(3 * time.Second)
	w.shows(`atoll_member_report_age_seconds{member="east"} 3`, `atoll_member_report_age_seconds{member="west"} 63`)
}

func TestAStandbyReportsNothingOfTheFleet(t *testing.T) {
	w := newWorld(t)
	w.pool(atoll.PoolStatus{})
	w.claims.standby = true
	agent := NewAgent(w.clock, AgentTables{Shares: &table[*work.Share]{}, Claims: &w.claims})
	if text := scrape(t, w.hub) + scrape(t, agent); strings.Count(text, "\natoll_") != 1 || !strings.HasSuffix(text, "atoll_hub_active 0\n") {
		t.Error(text)
	}
}

func TestAMembersNewConnectionTakesOverItsSeries(t *testing.T) {
	serve := func(member string, preemptions int) context.CancelFunc {
		ctx, cancel := context.WithCancel(t.Context())
		agent := NewAgent(clocktesting.NewFakeClock(time.Now()), AgentTables{
			Shares: &table[*work.Share]{}, Claims: &table[*atoll.Claim]{}, HubReachable: func() bool { return true },
		})
		for range preemptions {
			agent.Preempted()
		}
		Serve(ctx, member, agent)
		return cancel
	}
	endOld, endWest := serve("east", 1), serve("west", 2)
	serve("east", 3)
	endOld()
	endWest()
	var text string
	err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, false, func(context.Context) (bool, error) {
		text = gather(t, runtimemetrics.Registry)
		return !strings.Contains(text, "west"), nil
	})
	if err != nil || !strings.Contains(text, `atoll_preemptions_total{member="east"} 3`) {
		t.Errorf("%v, with:\n%s", err, text)
	}
}

func TestBusyReplicasSuspectedNodesAndDeliveryFaultsAreReported(t *testing.T) {
	w := newWorld(t)
	w.members.put(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east"}, Status: atoll.MemberStatus{Nodes: 4, ReadyNodes: 4, SuspectedNodes: 1}})
	w.pool(atoll.PoolStatus{BusyReplicas: 2, Conditions: []metav1.Condition{{Type: atoll.ConditionDelivered, Reason: atoll.ReasonNameTaken}}})
	noData := []metav1.Condition{{Type: atoll.ConditionDataDelivered, Reason: atoll.ReasonSourceMissing}}
	w.claim("held", "p", 0, atoll.ClaimStatus{Phase: atoll.ClaimBound, Conditions: noData})
	w.claim("ended", "p", 0, atoll.ClaimStatus{Phase: atoll.ClaimExpired, Conditions: noData})
	w.shows(`atoll_pool_busy_replicas{namespace="ci",pool="p"} 2`, `atoll_pool_undelivered{namespace="ci",pool="p",reason="NameTaken"} 1`,
		`atoll_claims_undelivered{namespace="ci",pool="p",reason="SourceMissing"} 1`, `atoll_member_suspected_nodes{member="east"} 1`)
}

func TestOnlyTeamsThatWereLetInHaveSeries(t *testing.T) {
	w := newWorld(t)
	w.pool(atoll.PoolStatus{})
	for i, c := range []struct {
		namespace, reason string
		phase             atoll.ClaimPhase
		bound             int32
	}{
		{"robots", atoll.ReasonBound, atoll.ClaimBound, 3}, {"robots", atoll.ReasonOverQuota, atoll.ClaimPending, 0},
		{"robots", atoll.ReasonBindTimeout, atoll.ClaimFailed, 0}, {"stranger", atoll.ReasonNotAllowed, atoll.ClaimPending, 0},
	} {
		w.claims.put(&atoll.Claim{
			ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: fmt.Sprint(i)},
			Spec:       atoll.ClaimSpec{Pool: "p", PoolNamespace: "ci", Replicas: new(int32(3))},
			Status:     atoll.ClaimStatus{Phase: c.phase, BoundReplicas: c.bound, NamespaceLimit: new(int32(4)), Conditions: ready("", c.reason)},
		})
	}
	const team = `{namespace="ci",pool="p",team="robots"} `
	w.shows("atoll_team_held_replicas"+team+"3", "atoll_team_waiting_replicas"+team+"3", "atoll_team_limit_replicas"+team+"4",
		`atoll_claims_waiting{namespace="ci",pool="p",reason="OverQuota"} 1`)
	if text := scrape(t, w.hub); strings.Contains(text, "stranger") {
		t.Error(text)
	}
}

func TestAGatewayNamesItsAgents(t *testing.T) {
	text := scrape(t, NewGateway(func() []string { return []string{"east", "west"} }, nil, nil))
	if !strings.Contains(text, "\natoll_gateway_agents 2\n") || !strings.Contains(text, `atoll_gateway_agent_connected{member="west"} 1`) {
		t.Error(text)
	}
}
