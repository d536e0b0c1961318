package overview

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

func TestEachReplicaCountsOnce(t *testing.T) {
	for name, test := range map[string]struct {
		share              atoll.PoolMember
		lostClaimed, short int32
	}{
		"whole":                {atoll.PoolMember{Desired: 4, Ready: 4, Claimed: 3, Available: 1}, 0, 0},
		"idle ones are lost":   {atoll.PoolMember{Desired: 4, Ready: 2, Claimed: 2, Lost: 2}, 0, 2},
		"one of each is lost":  {atoll.PoolMember{Desired: 4, Ready: 2, Claimed: 2, Available: 1, Lost: 2, LostClaimed: 1}, 1, 2},
		"the member is silent": {atoll.PoolMember{Claimed: 3, Lost: 4, LostClaimed: 3}, 3, 0},
		"under repair":         {atoll.PoolMember{Desired: 2, Ready: 1, Claimed: 2}, 0, 1},
	} {
		if got := shareOf(&test.share); got.LostClaimed != test.lostClaimed || got.Short != test.short {
			t.Errorf("%s: got %+v", name, got.Replicas)
		}
	}
}

func TestTheTextHidesNothingBehindATotal(t *testing.T) {
	point := func(age time.Duration, agents ...string) *work.AccessPoint {
		return &work.AccessPoint{Spec: work.AccessPointSpec{RenewTime: metav1.NewMicroTime(now.Add(-age)), Agents: work.NewMemberSet(agents...)}}
	}
	for name, test := range map[string]struct {
		change  func(*Objects)
		reasons []string
		says    string
	}{
		"all is well": {func(*Objects) {}, nil, "4 of 4 ready"},
		"a surplus beside a shortage": {func(o *Objects) {
			o.Pools[0].Status.Members = []atoll.PoolMember{{Name: "east", Desired: 2, Ready: 4}, {Name: "west", Desired: 2}}
		}, nil, "2 short where they are wanted"},
		"a suspected node": {func(o *Objects) { o.Members[0].Status.SuspectedNodes = 1 }, []string{ReasonNodesSuspected}, "east  Healthy  1/1, 1 suspected"},
		"busy replicas":    {func(o *Objects) { o.Pools[0].Status.BusyReplicas = 1 }, nil, "1 of them busy"},
		"Claims wait on a member, beside one on the hub that cannot be served": {func(o *Objects) {
			o.Pools[0].Status.WaitingReplicas, o.Pools[0].Status.Members = 2, []atoll.PoolMember{{Name: "east", WaitingLocal: 2}}
			o.Claims = []*atoll.Claim{claim("huge", 0, atoll.ClaimPending, is("Ready", "False", "Unsatisfiable", ""))}
		}, []string{ReasonWaitingElsewhere, "Unsatisfiable"}, "wait for 2 replicas"},
		"the status still counts a Claim that has been bound": {func(o *Objects) { o.Pools[0].Status.WaitingReplicas = 1 }, nil, "4 of 4 ready"},
		"Claims wait in a namespace that is not shown": {func(o *Objects) {
			o.Pools[0].Status.WaitingReplicas, o.Pools[0].Spec.Claims = 1, &atoll.ClaimRules{Namespaces: make([]atoll.NamespaceRule, 1)}
		}, []string{ReasonWaitingElsewhere}, "wait for 1 replica"},
		"a bound Claim lacks its data": {func(o *Objects) {
			o.Claims = []*atoll.Claim{claim("job", 0, atoll.ClaimBound, is("DataDelivered", "False", "SourceMissing", "no such Secret"))}
		}, []string{"SourceMissing"}, "no such Secret"},
		"one agent lacks a connection, and another makes none": {func(o *Objects) {
			o.AccessPoints = []*work.AccessPoint{point(0, "east"), point(0), point(time.Hour, "west")}
		}, []string{ReasonPartlyConnected}, "Gateway: 2 replicas running, and 0 of 2 members connected to all"},
		"the gateway has stopped": {func(o *Objects) { o.AccessPoints = []*work.AccessPoint{point(time.Hour, "east")} }, []string{ReasonGatewayDown}, "0 replicas running"},
	} {
		objects := Objects{
			Now: now, Controller: &Hub{State: HubDeciding},
			Members: []*atoll.Member{member("east", 1, 1, atoll.MemberSpec{}), member("west", 1, 1, atoll.MemberSpec{})},
			Pools: []*atoll.Pool{{ObjectMeta: named("ci", "runners", 0), Status: atoll.PoolStatus{
				DesiredReplicas: 4, ReadyReplicas: 4, Conditions: []metav1.Condition{is("Ready", "True", "ReplicasReady", "")},
			}}},
		}
		test.change(&objects)
		o, reasons := Build(objects), []string(nil)
		for _, problem := range o.Problems {
			reasons = append(reasons, problem.Reason)
		}
		var page term.Page
		o.Write(&page, now)
		if diff := cmp.Diff(test.reasons, reasons); diff != "" || !strings.Contains(page.String(), test.says) {
			t.Errorf("%s: want %q in\n%s%s", name, test.says, &page, diff)
		}
	}
}
