package placement

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// acknowledge has a member's agent take in its order, and report that with the Claims that wait there.
func (f *testFleet) acknowledge(i int, waiters ...work.Waiter) {
	s := f.status(i)
	s.Line, s.Waiting = &work.Line{Epoch: f.Members[i].Shard.Spec.Allowance.Epoch, Claimed: s.Claimed, Waiters: waiters}, 0
	for _, w := range waiters {
		s.Waiting += w.Need
	}
}

// settleLine settles a fleet whose agents all acknowledge, and keep their lines.
func (f *testFleet) settleLine() {
	for range 4 {
		f.settle()
		for i := range f.Members {
			var waiters []work.Waiter
			if l := f.status(i).Line; l != nil {
				waiters = l.Waiters
			}
			f.acknowledge(i, waiters...)
		}
	}
}

func (f *testFleet) expectAllowances(t *testing.T, when string, want ...int32) {
	t.Helper()
	var got []int32
	for _, m := range f.Members {
		got = append(got, m.Shard.Spec.Allowance.Replicas)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s, allowances: %s", when, diff)
	}
}

func TestAnAllowanceRisesOnlyAfterAnotherMemberHasAcknowledgedALowerOne(t *testing.T) {
	f := newFleet(4, 9, 9)
	f.settleLine()
	f.expectAllowances(t, "at first", 2, 2)
	f.acknowledge(1, work.Waiter{Need: 4})
	f.settle()
	f.expect(t, "before the acknowledgement", []int32{0, 4}, []int32{0, 4})
	f.expectAllowances(t, "before the acknowledgement", 0, 2)

	f.status(0).Claimed = 1 // A Claim was bound just before the order came.
	f.acknowledge(0)
	f.settleLine()
	f.expectAllowances(t, "after it", 1, 3)
}

func TestOnlyAMemberThatIsGivenUpLosesItsAllowanceUnasked(t *testing.T) {
	f := newFleet(4, 9, 9)
	f.settleLine()
	f.acknowledge(1, work.Waiter{Need: 4})
	f.silence(0, 29*time.Second)
	f.settle()
	f.expectAllowances(t, "within the grace period", 2, 2)
	f.silence(0, 30*time.Second)
	f.settle()
	f.expectAllowances(t, "after it", 0, 4)
}

func TestAPoolBelowItsClaimsAllowsNoBindUntilTheExcessIsGone(t *testing.T) {
	f := newFleet(6, 9, 9)
	f.settleLine()
	f.status(0).Claimed, f.status(1).Claimed, *f.Pool.Spec.Replicas = 3, 3, 4
	f.settleLine()
	f.expectAllowances(t, "with two too many", 1, 1)
	f.status(0).Claimed = 1
	f.settleLine()
	f.expectAllowances(t, "at its size", 1, 3)
}

func TestABufferedPoolGrowsWithinItsAllowances(t *testing.T) {
	f := newFleet(0, 999, 999)
	f.Pool.Spec.Buffer, f.Pool.Spec.MaxReplicas = &atoll.Buffer{Min: 4}, new(int32(100))
	f.settleLine()
	f.expectAllowances(t, "at first", 50, 50)
	f.status(0).Claimed = 2
	f.acknowledge(0, work.Waiter{Need: 30})
	f.settleLine()
	f.expectAllowances(t, "after growing", 50, 50)
}

func TestAShareOfTheFirstReleaseIsNeverAllowedLessThanItHas(t *testing.T) {
	f := newFleet(4, 9, 9)
	f.settle()
	f.Pool.Status.Members = nil
	for i := range f.Members {
		f.Members[i].Shard.Spec.Allowance = nil
	}
	if plan := f.pass(); len(plan.Write) > 0 {
		t.Errorf("an order changed before the status had its allowance: %+v", plan.Write[0].Spec.Allowance)
	}
	f.pass()
	f.expectAllowances(t, "then", 2, 2)
}

func TestATogetherClaimThatCannotFitIsKeptOutOfLineUntilThereIsRoom(t *testing.T) {
	f := newFleet(8, 4, 9)
	f.settleLine()
	f.acknowledge(0, work.Waiter{Need: 6, Together: true})
	f.settle()
	f.status(0).Line.Waiters, f.status(0).Line.TooLarge, f.status(0).Waiting = nil, 6, 0
	if f.settle(); f.Members[0].Shard.Spec.LimitFor(true) != 4 {
		t.Errorf("the limit is %d, want the member's room", f.Members[0].Shard.Spec.LimitFor(true))
	}
	if got := f.Members[0].Shard.Spec.LimitFor(false); got != 8 {
		t.Errorf("other Claims have the limit %d, want the Pool's", got)
	}
	f.slots[0] = 6
	if f.settle(); f.Members[0].Shard.Spec.LimitFor(true) != 8 {
		t.Errorf("with more room the limit is %d, want the Pool's", f.Members[0].Shard.Spec.LimitFor(true))
	}
}

// Agents hear of orders late and bind all that they may, while any write of the hub's may fail and commit much later.
func TestNoOrderOfWritesAllowsMoreThanTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFleet(6, 9, 9, 9)
		f.settleLine()
		heard := make([]work.Allowance, len(f.Members))
		for i := range heard {
			heard[i] = *f.Members[i].Shard.Spec.Allowance
		}
		claimed := make([]work.Count, len(f.Members))
		var inFlight []func()
		statusVersion := 0
		member := rapid.IntRange(0, len(f.Members)-1)
		t.Repeat(map[string]func(*rapid.T){
			"plan": func(*rapid.T) {
				plan, version := Decide(f.Snapshot), statusVersion
				inFlight = append(inFlight, func() {
					if version == statusVersion {
						f.Pool.Status, statusVersion = plan.Status, version+1
					}
				})
				for _, shard := range plan.Write {
					m := &f.Members[slices.IndexFunc(f.Members, func(m Member) bool { return m.Name == shard.Namespace })]
					inFlight = append(inFlight, func() {
						if m.Shard.Generation == shard.Generation {
							m.Shard.Spec, m.Shard.Generation = shard.Spec, shard.Generation+1
						}
					})
				}
			},
			"commit": func(t *rapid.T) {
				for range min(len(inFlight), rapid.IntRange(1, 4).Draw(t, "writes")) {
					i := len(inFlight) - 1 - rapid.IntRange(0, len(inFlight)-1).Draw(t, "write")
					inFlight[i]()
					inFlight = slices.Delete(inFlight, i, i+1)
				}
			},
			"hear": func(t *rapid.T) { i := member.Draw(t, "member"); heard[i] = *f.Members[i].Shard.Spec.Allowance },
			"bind": func(t *rapid.T) {
				i := member.Draw(t, "member")
				claimed[i] = max(claimed[i], work.Count(heard[i].Replicas))
			},
			"release": func(t *rapid.T) { claimed[member.Draw(t, "member")] = 0 },
			"report": func(t *rapid.T) {
				i := member.Draw(t, "member")
				f.status(i).Claimed = claimed[i]
				f.acknowledge(i, work.Waiter{Need: work.Count(rapid.IntRange(0, 6).Draw(t, "need"))})
				f.status(i).Line.Epoch = heard[i].Epoch
			},
			"": func(t *rapid.T) {
				var most int32
				for i := range heard {
					most += max(int32(claimed[i]), heard[i].Replicas, f.Members[i].Shard.Spec.Allowance.Replicas)
				}
				if most > 6 {
					t.Fatalf("%d may be claimed: %v are, and the agents have heard %+v", most, claimed, heard)
				}
			},
		})
	})
}

func TestTheAllowanceOfAMemberThatTheCacheLacksIsFreedOnlyOnceThatIsConfirmed(t *testing.T) {
	f := newFleet(4, 4, 4)
	f.settleLine()
	f.Members = f.Members[1:]
	if plan := Decide(f.Snapshot); len(plan.Doubts) == 0 || len(plan.Write) > 0 || len(plan.Status.Members) != 2 {
		t.Errorf("unconfirmed: %d doubts, %d writes and the members %+v", len(plan.Doubts), len(plan.Write), plan.Status.Members)
	}
	f.settleLine()
	f.expectAllowances(t, "confirmed", 4)
}

func TestATombstoneOnAMemberThatIsGivenUpKeepsNoAllowance(t *testing.T) {
	f := newFleet(4, 4, 4)
	f.settleLine()
	f.Members[0].Shard.DeletionTimestamp = &metav1.Time{}
	f.silence(0, time.Hour)
	f.settleLine()
	f.expectAllowances(t, "given up", 0, 4)
}

func TestAClaimDoesNotLackTheReplicasThatHaveCompleted(t *testing.T) {
	for asked, want := range map[int32]int32{3: 1, 2: 1, 1: 0} {
		claim := &atoll.Claim{Spec: atoll.ClaimSpec{Replicas: new(int32(3))}, Status: atoll.ClaimStatus{BoundReplicas: 1, CompletedReplicas: 1}}
		claim.Status.Source.Routes = []atoll.Route{{Replicas: asked}}
		if got := lacks(claim); got != want {
			t.Errorf("with a route for %d it lacks %d, want %d", asked, got, want)
		}
	}
}
