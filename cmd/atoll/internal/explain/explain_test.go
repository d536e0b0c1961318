package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/internal/term"
)

var now = time.Unix(1e9, 0)

func in(region string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"region": region}}
}

func fleet() overview.Objects {
	var o overview.Objects
	for _, m := range [][2]string{{"a", "eu"}, {"b", "eu"}, {"c", "us"}, {"d", ""}, {"e", ""}, {"f", "eu"}} {
		o.Members = append(o.Members, &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: m[0], Labels: map[string]string{atoll.LabelMember: m[0], "region": m[1]}}})
	}
	o.Members[5].Spec.NamespaceSelector = in("elsewhere")
	o.Pools = []*atoll.Pool{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: "p"},
		Spec: atoll.PoolSpec{Replicas: new(int32(6)), Placement: atoll.Placement{
			MemberSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "region", Operator: "In", Values: []string{"eu", "us"}}}},
			Preferences:    []atoll.Preference{{Selector: in("us"), Tier: 1}, {Weight: new(int32(3))}},
		}},
		Status: atoll.PoolStatus{DesiredReplicas: 6, Members: []atoll.PoolMember{
			{Name: "a", Desired: 4, Claimed: 4}, {Name: "b", Reason: atoll.ReasonCordoned, Message: "it is"}, {Name: "c", Desired: 2, Available: 2},
		}},
	}}
	for i, c := range []struct {
		name, reason string
		priority     int32
	}{{"hopeless", atoll.ReasonUnsatisfiable, 0}, {"older", atoll.ReasonPoolExhausted, 0}, {"mine", atoll.ReasonPoolExhausted, 0}, {"urgent", atoll.ReasonPoolExhausted, 9}} {
		o.Claims = append(o.Claims, &atoll.Claim{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ci", Name: c.name, CreationTimestamp: metav1.NewTime(now.Add(time.Duration(i-9) * time.Second))},
			Spec:       atoll.ClaimSpec{Pool: "p", Priority: c.priority, MemberSelector: in("eu")},
			Status: atoll.ClaimStatus{
				Conditions: []metav1.Condition{{Type: atoll.ConditionReady, Status: metav1.ConditionFalse, Reason: c.reason}},
				Source:     atoll.ClaimSource{Routes: []atoll.Route{{Member: "a", Replicas: 1}}},
			},
		})
	}
	return o
}

func TestEveryMemberOfAPoolIsAccountedFor(t *testing.T) {
	objects := fleet()
	objects.Claims = nil
	var page term.Page
	new(OfPool(objects.Pools[0], objects, labels.Set{}, nil)).Write(&page, now)
	const want = `Pool ci/p: 0 of 6 ready, 0 idle, 0 claimed
  Size  fixed by spec.replicas at 6

Members
  MEMBER  DESIRED  IDLE  CLAIMED  STARTING  LOST  WHY
  a       4        0     4        0         0     Weighted with weight 3, all held by Claims
  b       0        0     0        0         0     Cordoned: it is
  c       2        2     0        0         0     Weighted with weight 1, in tier 1, which gets what the lower tiers cannot hold

Passed over
  d, e  its labels do not match spec.placement.memberSelector
  f     the Member's spec.namespaceSelector does not match this namespace

Next
  To use b again: atoll uncordon
`
	if diff := cmp.Diff(want, page.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAWaitingClaimIsToldWhereAndBehindWhom(t *testing.T) {
	objects := fleet()
	var page term.Page
	new(OfClaim(objects.Claims[2], objects)).Write(&page, now)
	const want = `Claim ci/mine: Pending, with 0 of 1 from Pool p
  Age             7s
  Why             PoolExhausted
  In line behind  urgent, older

Members
  MEMBER  HELD  IDLE  WHY
  a       0     0     the Claim waits here for 1 more

Passed over
  b  Cordoned: it is
  c  its labels do not match spec.memberSelector

Next
  Release a Claim, or raise the Pool's replicas or maxReplicas.
  See why the Pool has no more: atoll explain pool p -n ci
`
	if diff := cmp.Diff(want, page.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyThoseSureToBeAheadAreNamedWhereNamespacesTakeTurns(t *testing.T) {
	objects := fleet()
	for _, own := range objects.Claims {
		guest := own.DeepCopy()
		guest.Namespace, guest.Spec.PoolNamespace, guest.CreationTimestamp.Time = "guest", "ci", own.CreationTimestamp.Add(-time.Hour)
		objects.Claims = append(objects.Claims, guest)
	}
	objects.Pools[0].Spec.Claims = &atoll.ClaimRules{Namespaces: []atoll.NamespaceRule{{}}}
	e := OfClaim(objects.Claims[2], objects)
	if diff := cmp.Diff([]string{"guest/urgent", "urgent", "older"}, e.Ahead); diff != "" || e.Turns == "" {
		t.Errorf("the turns are %q, and those ahead differ by:\n%s", e.Turns, diff)
	}
	// A team reads only its own Claims, and not the Pool.
	if e := OfClaim(objects.Claims[7], overview.Objects{Claims: objects.Claims[4:]}); len(e.Ahead) > 0 || e.Turns == "" {
		t.Errorf("the first Claim of a team is behind %v, with the turns %q", e.Ahead, e.Turns)
	}
}

// says requires each of some texts in the explanations of both the Pool and one of its Claims.
func says(t *testing.T, objects overview.Objects, texts ...string) {
	t.Helper()
	var ofPool, ofClaim term.Page
	new(OfPool(objects.Pools[0], objects, labels.Set{}, nil)).Write(&ofPool, now)
	new(OfClaim(objects.Claims[2], objects)).Write(&ofClaim, now)
	for _, page := range []string{ofPool.String(), ofClaim.String()} {
		for _, text := range texts {
			if !strings.Contains(page, text) {
				t.Errorf("%q is not in:\n%s", text, page)
			}
		}
	}
}

func TestBusyReplicasAndAHubThatHasStoppedAreMentioned(t *testing.T) {
	objects := fleet()
	objects.Pools[0].Status.BusyReplicas, objects.Controller = 3, new(overview.HubWithoutLease("atoll-system"))
	says(t, objects, " 3 of the ", "Next\n  All of this may be out of date: no controller has ever led")
}

// reporting is the fleet with every member connected to the hub.
func reporting() overview.Objects {
	objects := fleet()
	for _, member := range objects.Members {
		member.Status.Conditions = []metav1.Condition{{Type: atoll.ConditionConnected, Status: metav1.ConditionTrue}}
	}
	return objects
}

func TestAnAgentThatMissesAReplicaOfTheGatewayIsMentionedWhereItMatters(t *testing.T) {
	objects := reporting()
	for _, agents := range []work.MemberSet{work.NewMemberSet("a", "c"), work.NewMemberSet("c")} {
		objects.AccessPoints = append(objects.AccessPoints, &work.AccessPoint{Spec: work.AccessPointSpec{RenewTime: metav1.NewMicroTime(now), Agents: agents}})
	}
	if objects.Now = now; OfPool(objects.Pools[0], objects, labels.Set{}, nil).Cautions != nil {
		t.Error("the gateway is mentioned for a Pool that allows no access")
	}
	objects.Pools[0].Spec.Access = &atoll.Access{Exec: true}
	says(t, objects, "Cautions\n  a  its agent is connected to 1 of 2 replicas of the gateway\n\n", "To reach the pods on a,")
	objects.Now = now.Add(time.Hour)
	says(t, objects, "no replica of the gateway runs")
}

func TestSuspectedNodesAreMentionedUnlessThePoolSuspectsNone(t *testing.T) {
	objects := reporting()
	objects.Members[0].Status.SuspectedNodes = 2
	says(t, objects, "Cautions\n  a  it has 2 suspected nodes", "On a, see which nodes' Leases are old")
	objects.Pools[0].Spec.Failover.NodeSuspicionPeriod = &metav1.Duration{}
	if got := OfPool(objects.Pools[0], objects, labels.Set{}, nil).Cautions; got != nil {
		t.Errorf("a Pool that has suspicion off has the cautions %v", got)
	}
}
