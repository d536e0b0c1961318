package history

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

func limited(n int32) change { return func(e *Event) { e.Pool.Spec.Replicas = &n } }

func memberIs(name, reason string) change {
	return func(e *Event) {
		e.Pool.Status.Members = append(e.Pool.Status.Members, atoll.PoolMember{Name: name, Reason: reason})
	}
}

func TestNoBindMayExceedTheLimit(t *testing.T) {
	one, two, later := pool(0, 0, limited(1)), pool(0, 0, limited(2)), pod("later", "")
	buffered := func(e *Event) { e.Pool.Spec.Buffer, e.Pool.Spec.MaxReplicas = &atoll.Buffer{}, new(int32(2)) }
	unseen := func(e *Event) { e.Pool.Generation++ }
	silent := func(name string) Event { return pool(0, 0, limited(1), memberIs(name, atoll.ReasonMemberUnreachable)) }
	back := pool(0, 0, limited(1), memberIs(member, ""))
	secondPod := func(e *Event) {
		r := &e.Claim.Status.Replicas[0]
		r.Pods = append(r.Pods, atoll.BoundPod{Name: "second"})
	}
	a, b := claim("a", "x"), claim("b", "y", local)
	try(t, Check, []example{
		{"at the limit", "", []Event{two, a, b, later}},
		{"above it", SizeIsLimit, []Event{one, a, b, later}},
		{"above it until a release", SizeIsLimit, []Event{one, a, b, claim("a", "x", gone)}},
		{"a release that is seen late", "", []Event{one, a, b, claim("a", "x", gone, late), later}},
		{"an excess that has not lasted yet", "", []Event{one, a, b}},
		{"one after the other", "", []Event{one, a, claim("a", "x", gone), b, later}},
		{"a group counts once", "", []Event{one, claim("a", "x", secondPod), later}},
		{"a pod that is gone and still shown", "", []Event{one, a, pod("x", "a", gone), b, later}},
		{"within maxReplicas", "", []Event{pool(0, 0, limited(1), buffered), a, b, later}},
		{"above maxReplicas", SizeIsLimit, []Event{pool(0, 0, limited(1), buffered), a, b, claim("c", "z"), later}},
		{"a raised limit", "", []Event{one, a, two, b, later}},
		{"a limit raised too late", SizeIsLimit, []Event{one, a, b, two, later}},
		{"a lowered limit takes nothing away", "", []Event{two, a, b, one, later, later, claim("a", "x", secondPod), later}},
		{"a lowered limit binds nothing new", SizeIsLimit, []Event{two, a, one, later, b, later}},
		{"a lowered limit that the hub has not seen", "", []Event{two, a, pool(0, 0, limited(1), unseen), later, b, later}},
		{"held on a silent member", "", []Event{one, a, silent(member), back, b, later}},
		{"another member is silent", SizeIsLimit, []Event{one, a, silent("member-2"), b, later}},
		{"bound after the silence", SizeIsLimit, []Event{silent(member), back, a, b, later}},
	})
}

func TestOnlyAShortClaimBehindAShortOneGivesWay(t *testing.T) {
	asks := func(n int32) change {
		return func(e *Event) {
			if sized(1, 1, n)(e); short(e.Claim) {
				e.Claim.Status.Phase = atoll.ClaimPending
			}
		}
	}
	gaveWay := func(e *Event) {
		lost(atoll.ReasonPreempted)(e)
		e.Claim.Status.LastLoss.Message = "it and another Claim blocked each other"
	}
	elsewhere := func(e *Event) { e.Claim.Spec.Pool = "other" }
	first, part, loss := claim("a", "x", asks(2)), claim("b", "y", asks(2)), claim("b", "", asks(2), gaveWay)
	try(t, Check, []example{
		{"behind an older one", "", []Event{first, part, loss}},
		{"behind a higher priority", "", []Event{claim("c", "x", asks(2), outranks), part, loss}},
		{"ahead of the other", ClaimedStay, []Event{claim("c", "x", asks(2)), part, loss}},
		{"behind a whole one", ClaimedStay, []Event{claim("a", "x"), part, loss}},
		{"behind a whole preemptor", ClaimedStay, []Event{claim("a", "x", preempts, outranks), part, loss}},
		{"behind one that had gone", ClaimedStay, []Event{first, claim("a", "x", asks(2), gone), part, loss}},
		{"behind one of another Pool", ClaimedStay, []Event{claim("a", "x", asks(2), elsewhere), part, loss}},
		{"while whole", ClaimedStay, []Event{first, claim("b", "y"), claim("b", "", gaveWay)}},
		{"whole since long", ClaimedStay, []Event{first, claim("b", ""), claim("b", "y"), claim("b", "", gaveWay)}},
		{"without saying so", ClaimedStay, []Event{first, part, claim("b", "", asks(2), lost(atoll.ReasonPreempted))}},
	})
}

func TestAtRestNoClaimIsDeadlockedOrPassedOver(t *testing.T) {
	open := memberIs(member, "")
	unplaced := func(e *Event) { e.Pool.Status.DesiredReplicas, e.Pool.Status.UnplacedReplicas = 1, 1 }
	held := []Event{pod("x", "a"), pod("y", "b"), claim("a", "x", sized(1, 1, 2), waits)}
	try(t, func(events []Event) []Violation { return End(events).Unrest() }, []example{
		{"a deadlock", FirstIsServed, append(slices.Clone(held), pool(0, 2, limited(2)), claim("b", "y", sized(1, 1, 2), waits))},
		{"waiting for a whole Claim", "", append(slices.Clone(held), pool(0, 2, limited(2), open), claim("b", "y"))},
		{"waiting below the limit", FirstIsServed, []Event{pool(0, 0, open), claim("a", "", waits)}},
		{"ahead of a together Claim", FirstIsServed, []Event{pool(0, 0, open), claim("a", "", waits, local), claim("b", "", waits, together)}},
		{"behind a together Claim", "", []Event{pool(0, 0, open), claim("a", "", waits), claim("b", "", waits, together, outranks)}},
		{"no room", "", []Event{pool(0, 0, open, unplaced), claim("a", "", waits)}},
		{"on a cordoned member", "", []Event{pool(0, 0, memberIs(member, atoll.ReasonCordoned), memberIs("member-2", "")), claim("a", "", waits, local)}},
	})
}

func TestLineIsByPriorityThenAgeThenUID(t *testing.T) {
	made := func(second int64) change {
		return func(e *Event) { e.Claim.CreationTimestamp = metav1.NewTime(time.Unix(second, 0)) }
	}
	want := []*atoll.Claim{claim("d", "", made(3), outranks).Claim, claim("c", "", made(1)).Claim, claim("a", "", made(2)).Claim, claim("b", "", made(2)).Claim}
	got := slices.Clone(want)
	slices.Reverse(got)
	if slices.SortFunc(got, InLine); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
