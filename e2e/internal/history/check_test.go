package history

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

const member = "member-1"

type change = func(*Event)

func edited(e Event, changes []change) Event {
	for _, c := range changes {
		c(&e)
	}
	return e
}

// claim is a hub Claim that asks for one replica and shows those named.
func claim(name, shows string, changes ...change) Event {
	c := &atoll.Claim{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Generation: 1}, Spec: atoll.ClaimSpec{Pool: "pool"},
		Status: atoll.ClaimStatus{ObservedGeneration: 1, Phase: atoll.ClaimDegraded, BoundReplicas: int32(len(shows))},
	}
	for _, r := range shows {
		c.Status.Phase = atoll.ClaimBound
		c.Status.Replicas = append(c.Status.Replicas, atoll.BoundReplica{Name: string(r), Member: member, Pods: []atoll.BoundPod{{Name: string(r), IP: "ip"}}})
	}
	return edited(Event{Cluster: Hub, Claim: c}, changes)
}

func pod(name, holder string, changes ...change) Event {
	return edited(Event{Cluster: member, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{
			atoll.LabelPool: "pool", atoll.LabelReplica: name, atoll.LabelClaimUID: holder,
		}},
		Status: corev1.PodStatus{PodIP: "ip", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}}, changes)
}

func pool(idle, claimed int32, changes ...change) Event {
	return edited(Event{Cluster: Hub, Pool: &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}, Status: atoll.PoolStatus{
		DesiredReplicas: idle + claimed, Replicas: idle + claimed, ReadyReplicas: idle + claimed, AvailableReplicas: idle, ClaimedReplicas: claimed,
	}}}, changes)
}

func gone(e *Event)     { e.Gone = true }
func local(e *Event)    { e.Cluster = member }
func reuses(e *Event)   { e.Pool.Spec.Recycle = atoll.RecycleReuse }
func unready(e *Event)  { e.Pod.Status.Conditions = nil }
func moved(e *Event)    { e.Claim.Status.Replicas[0].Pods[0].IP = "another" }
func preempts(e *Event) { e.Claim.Spec.PreemptionPolicy = atoll.PreemptLowerPriority }
func outranks(e *Event) { e.Claim.Spec.Priority = 1 }

// late makes an event one that may have happened at any time before.
func late(e *Event) { e.NotBefore = time.Unix(1, 0) }

func lost(reason string) change {
	return func(e *Event) { e.Claim.Status.LostReplicas, e.Claim.Status.LastLoss = 1, &atoll.Loss{Reason: reason} }
}

func sized(generation, observed int64, n int32) change {
	return func(e *Event) {
		e.Claim.Generation, e.Claim.Status.ObservedGeneration, e.Claim.Spec.Replicas = generation, observed, &n
	}
}

var waits = in(atoll.ClaimPending, atoll.ReasonPoolExhausted)

func together(e *Event) { e.Claim.Spec.Together = true }

func in(phase atoll.ClaimPhase, reason string) change {
	return func(e *Event) {
		e.Claim.Status.Phase, e.Claim.Status.Conditions = phase, []metav1.Condition{{Type: atoll.ConditionReady, Reason: reason}}
	}
}

type example struct {
	name   string
	breaks Rule
	events []Event
}

func try(t *testing.T, check func([]Event) []Violation, examples []example) {
	t.Helper()
	for _, x := range examples {
		t.Run(x.name, func(t *testing.T) {
			for i := range x.events {
				e := &x.events[i]
				if e.At = time.Unix(int64(60*(i+1)), 0); e.NotBefore.IsZero() {
					e.NotBefore = e.At.Add(-watchLag)
				}
			}
			found := check(x.events)
			var got, want []Rule
			for _, v := range found {
				got = append(got, v.Rule)
			}
			if x.breaks != "" {
				want = []Rule{x.breaks}
			}
			if diff := cmp.Diff(want, slices.Compact(got)); diff != "" {
				t.Errorf("broken rules (-want +got):\n%s\n%s", diff, fmt.Sprint(found))
			}
		})
	}
}

func TestCheckFindsEachBreachAndNoOther(t *testing.T) {
	replicaLost, harmed := lost(atoll.ReasonReplicaLost), Event{Cluster: member, Harmed: pod("x", "").Pod}
	samePod := func(e *Event) { e.Claim.Status.Replicas[0].Pods[0].Name = "x" }
	completed := func(e *Event) { e.Claim.Status.Completed = []string{"x"} }
	try(t, Check, []example{
		{"two holders of a replica", OneHolder, []Event{claim("a", "x"), claim("b", "x")}},
		{"two holders of a pod", OneHolder, []Event{claim("a", "x"), claim("b", "y", samePod)}},
		{"two holders for a moment", OneHolder, []Event{pool(0, 1, reuses), claim("a", "x"), claim("b", "x"), claim("a", "x", gone, late)}},
		{"holders on the hub and a member", OneHolder, []Event{pool(0, 1, reuses), claim("a", "x"), claim("b", "x", local), claim("a", "x", gone)}},
		{"a watch that lags", "", []Event{pool(0, 1, reuses), claim("a", "x"), claim("b", "x", local), claim("a", "x", gone, late)}},
		{"reuse", "", []Event{pool(0, 1, reuses), claim("a", "x"), pod("x", "a"), claim("a", "x", gone), claim("b", "x"), pod("x", "b")}},

		{"a used replica shown to another", UsedOnce, []Event{claim("a", "x"), claim("a", "x", gone), claim("b", "x")}},
		{"a lost replica shown again", UsedOnce, []Event{harmed, claim("a", "x"), claim("a", "", replicaLost), claim("a", "x", replicaLost)}},
		{"a used pod labelled for another", UsedOnce, []Event{pod("x", "a"), pod("x", ""), pod("x", "b")}},

		{"a replica swapped in silence", LossesCounted, []Event{claim("a", "x"), claim("a", "y")}},
		{"an address changed in silence", LossesCounted, []Event{claim("a", "x"), claim("a", "x", moved)}},
		{"two losses counted as one", LossesCounted, []Event{harmed, claim("a", "xy", sized(1, 1, 2)), claim("a", "", sized(1, 1, 2), replicaLost)}},
		{"a resize", "", []Event{claim("a", "xy", sized(1, 1, 2)), claim("a", "xy", sized(2, 1, 1)), claim("a", "y", sized(2, 2, 1)), pod("x", "a", gone)}},
		{"a resize that swaps too", LossesCounted, []Event{claim("a", "xy", sized(1, 1, 2)), claim("a", "z", sized(2, 2, 1))}},
		{"a completion", "", []Event{claim("a", "x"), claim("a", "", completed)}},

		{"a healthy pod lost", ClaimedStay, []Event{pod("x", "a"), claim("a", "x"), pod("x", "a", gone), claim("a", "y", replicaLost)}},
		{"a healthy pod removed before its release", ClaimedStay, []Event{claim("a", "x"), pod("x", "a", gone), claim("a", "x", gone)}},
		{"a pod removed after its release", "", []Event{claim("a", "x"), claim("a", "x", gone), pod("x", "a", gone)}},
		{"a pod that the user deleted", "", []Event{claim("a", "x"), harmed, pod("x", "a", gone), claim("a", "y", replicaLost)}},
		{"a pod that failed", "", []Event{pod("x", "a"), claim("a", "x"), pod("x", "a", unready), claim("a", "y", replicaLost)}},
		{"a silent member", "", []Event{claim("a", "x"), claim("a", "y", lost(atoll.ReasonMemberUnreachable))}},
		{"a preemption", "", []Event{claim("a", "x"), claim("b", "", preempts, outranks), claim("a", "", lost(atoll.ReasonPreempted))}},
		{"a preemption at equal priority", ClaimedStay, []Event{claim("a", "x"), claim("b", "", preempts), claim("a", "", lost(atoll.ReasonPreempted))}},
		{"a preemption without the policy", ClaimedStay, []Event{claim("a", "x"), claim("b", "", outranks), claim("a", "", lost(atoll.ReasonPreempted))}},

		{"more than was asked for", WellFormed, []Event{claim("a", "xy")}},
		{"Bound and short", WellFormed, []Event{claim("a", "x", sized(1, 1, 2))}},
		{"together and bound in part", WellFormed, []Event{claim("a", "", together, sized(1, 1, 2), waits), claim("a", "x", together, sized(1, 1, 2), waits)}},
		{"together and grown since the bind", "", []Event{claim("a", "", together, waits), claim("a", "x", together, sized(2, 2, 2), waits)}},
		{"a count of losses that falls", WellFormed, []Event{claim("a", "", replicaLost), claim("a", "", in(atoll.ClaimFailed, ""))}},
		{"an ended Claim that holds", WellFormed, []Event{claim("a", "x", in(atoll.ClaimExpired, ""))}},
		{"an ended Claim that goes on", WellFormed, []Event{claim("a", "", in(atoll.ClaimExpired, "")), claim("a", "x")}},
	})
}

func TestUnrestFindsEachBreachAndNoOther(t *testing.T) {
	deleted := func(e *Event) { e.Pool.DeletionTimestamp = &metav1.Time{} }
	wants := func(n int32) change { return func(e *Event) { e.Pool.Status.DesiredReplicas = n } }
	try(t, func(events []Event) []Violation { return End(events).Unrest() }, []example{
		{"at rest", "", []Event{pool(1, 1), pod("x", "a"), pod("y", ""), claim("a", "x"), pod("z", ""), pod("z", "", gone)}},
		{"a pod without a Pool", NothingLeaks, []Event{pod("x", "")}},
		{"a pod without its Claim", NothingLeaks, []Event{pool(1, 0), pod("x", "a")}},
		{"a replica too many", NothingLeaks, []Event{pool(1, 0, wants(0)), pod("x", "")}},
		{"a finalizer that stays", NothingLeaks, []Event{pool(0, 0, deleted)}},
		{"a deleted Pool that waits for its Claim", "", []Event{pool(0, 1, deleted), pod("x", "a"), claim("a", "x")}},
		{"a dead pod shown", StatusIsTrue, []Event{pool(0, 0), claim("a", "x")}},
		{"a wrong address", StatusIsTrue, []Event{pool(0, 1), pod("x", "a"), claim("a", "x", moved)}},
		{"a held pod without its label", StatusIsTrue, []Event{pool(0, 1), pod("x", ""), claim("a", "x")}},
		{"an unready pod counted", StatusIsTrue, []Event{pool(0, 1), pod("x", "a", unready), claim("a", "x")}},
		{"a Pool that stays short", NothingStuck, []Event{pool(0, 0, wants(1))}},
		{"a preemptor that sleeps", NothingStuck, []Event{claim("a", "", in(atoll.ClaimPending, atoll.ReasonPreempting))}},
		{"a Claim that waits beside an idle replica", NothingStuck, []Event{pool(1, 0), pod("x", ""), claim("a", "", in(atoll.ClaimPending, atoll.ReasonPoolExhausted))}},
	})
}
