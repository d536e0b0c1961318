package overview

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

var now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func named(namespace, name string, age time.Duration) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age))}
}

func is(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

func member(name string, ready, nodes int32, spec atoll.MemberSpec) *atoll.Member {
	return &atoll.Member{ObjectMeta: named("", name, 0), Spec: spec, Status: atoll.MemberStatus{Nodes: nodes, ReadyNodes: ready, Conditions: []metav1.Condition{
		is("Connected", "True", "Reporting", ""), is("NodesReady", "False", "NodesNotReady", "some are not"),
	}}}
}

func claim(name string, age time.Duration, phase atoll.ClaimPhase, ready metav1.Condition) *atoll.Claim {
	return &atoll.Claim{
		ObjectMeta: named("ci", name, age), Spec: atoll.ClaimSpec{Pool: "runners"},
		Status: atoll.ClaimStatus{Phase: phase, Conditions: []metav1.Condition{ready}},
	}
}

func troubled() Objects {
	exhausted := is("Ready", "False", "PoolExhausted", "none is idle")
	bound := claim("held", time.Hour, atoll.ClaimBound, is("Ready", "True", "Bound", ""))
	bound.Status.BoundReplicas, bound.Status.Replicas = 1, []atoll.BoundReplica{{Member: "east", Pods: []atoll.BoundPod{{IP: "10.0.0.7"}, {IP: "10.0.0.8"}}}}
	bound.Status.ExpiresAt = new(metav1.NewTime(now.Add(5 * time.Minute)))
	return Objects{
		Members: []*atoll.Member{
			member("west", 0, 4, atoll.MemberSpec{}), member("east", 4, 4, atoll.MemberSpec{}), member("north", 4, 4, atoll.MemberSpec{Cordon: true}),
		},
		Claims: []*atoll.Claim{bound, claim("late", time.Second, atoll.ClaimPending, exhausted), claim("early", time.Minute, atoll.ClaimPending, exhausted)},
		Pools: []*atoll.Pool{{ObjectMeta: named("ci", "runners", 0), Status: atoll.PoolStatus{
			DesiredReplicas: 6, ReadyReplicas: 1, ClaimedReplicas: 1, UnplacedReplicas: 3, WaitingReplicas: 2,
			Conditions: []metav1.Condition{is("Ready", "False", "NoRoom", "3 fit nowhere"), is("Placed", "False", "NoRoom", "again")},
			Members: []atoll.PoolMember{
				{Name: "east", Desired: 3, Ready: 1, Claimed: 1, Starting: 2, Reason: "QuotaExceeded", Message: "quota\x1b[2J\nPool fake"},
				{Name: "west", Lost: 3, Reason: "NodesNotReady"},
			},
			Moves: []atoll.Move{{Time: metav1.NewTime(now.Add(-9 * time.Second)), From: "west", To: "east", Replicas: 2, Reason: "NodesNotReady"}},
		}}},
	}
}

func TestWhatIsWrongComesFirst(t *testing.T) {
	const want = `Needs attention
  Member west                NodesNotReady: some are not (3 replicas of 1 Pool lost)
  Pool ci/runners            NoRoom: 3 fit nowhere
  Pool ci/runners            QuotaExceeded: on east: quota\x1b[2J\nPool fake
  Claim ci/early and 1 more  PoolExhausted: none is idle

Claims
  NAME      POOL     PHASE    BOUND  LOST  AGE  MEMBERS  ADDRESS      EXPIRES  REASON
  ci/early  runners  Pending  0/1    0     60s                                 PoolExhausted
  ci/late   runners  Pending  0/1    0     1s                                  PoolExhausted
  ci/held   runners  Bound    1/1    0     60m  east     10.0.0.7 +1  in 5m

Pool ci/runners: 1 of 6 ready, 0 idle, 1 claimed, 2 waited for, 3 unplaced
  MEMBER  DESIRED  IDLE  CLAIMED  STARTING  LOST  REASON
  east    3        0     1        2         0     QuotaExceeded
  west    0        0     0        0         3     NodesNotReady

Latest moves
  AGE  POOL        REPLICAS  FROM  TO    CAUSE
  9s   ci/runners  2         west  east  NodesNotReady

Members: 1 of 3 healthy and in use
  NAME   HEALTH   NODES  USE
  north  Healthy  4/4    Cordoned
  west   Down     0/4
`
	objects := troubled()
	for range 2 {
		var page term.Page
		o := Build(objects)
		o.Write(&page, now)
		if diff := cmp.Diff(want, page.String()); diff != "" {
			t.Error(diff)
		}
		slices.Reverse(objects.Members)
		slices.Reverse(objects.Claims)
	}
}

func TestOnePoolShowsOnlyItsOwnMembersAndClaims(t *testing.T) {
	if got := troubled().OfPool("runners"); len(got.Members) != 2 || len(got.Claims) != 3 {
		t.Errorf("got %d members and %d Claims", len(got.Members), len(got.Claims))
	}
	if diff := cmp.Diff([]Problem{}, Build(troubled().OfPool("other")).Problems); diff != "" {
		t.Error(diff)
	}
}

func TestHealth(t *testing.T) {
	for _, test := range []struct {
		member *atoll.Member
		want   Health
	}{
		{member("whole", 2, 2, atoll.MemberSpec{}), Healthy},
		{member("short", 1, 2, atoll.MemberSpec{}), Degraded},
		{member("empty", 0, 0, atoll.MemberSpec{}), Down},
		{member("scaled to nothing", 0, 0, atoll.MemberSpec{Elastic: true}), Healthy},
		{member("elastic and dead", 0, 2, atoll.MemberSpec{Elastic: true}), Down},
		{&atoll.Member{}, Silent},
	} {
		if got := MemberOf(test.member).Health; got != test.want {
			t.Errorf("%q is %s, want %s", test.member.Name, got, test.want)
		}
	}
}
