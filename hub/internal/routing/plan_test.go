package routing

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
)

// scene is one Claim on a Pool of twelve that cannot grow, over members a, b and c with four replicas each.
type scene struct {
	pool  types.UID
	claim *atoll.Claim
	// others are further Claims, for a test of the order.
	others []*atoll.Claim
	// rules are the Pool's, and namespaces has the labels of those that claim.
	rules      *atoll.ClaimRules
	namespaces map[string]labels.Set
	routes     []*work.ClaimRoute
	shards     map[string]*work.PoolShard
	health     map[string]liveness.Health
	waits      waits
	// answering is set while the members answer other routes, and reporting while they write the status of some share.
	answering, reporting bool
	now                  time.Time
	version              int
	// writes lists what was written, in order.
	writes []string
}

var members = []string{"a", "b", "c"}

func newScene(replicas int32, idle ...work.Count) *scene {
	s := &scene{
		pool:   "pool",
		claim:  &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Name: "claim", UID: "claim", Generation: 1}, Spec: atoll.ClaimSpec{Replicas: &replicas}},
		shards: map[string]*work.PoolShard{}, health: map[string]liveness.Health{},
		now: time.Unix(1000, 0),
	}
	for i, name := range members {
		shard := &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: name, UID: "shard"}}
		shard.Spec.Pool.UID, shard.Spec.Limit, shard.Spec.Exhausted, shard.Spec.Placement = "pool", 12, true, work.ShardPlacement{Target: 4, Weight: 1}
		shard.Status.Available, shard.Status.Claimed = idle[i], 4-idle[i]
		s.shards[name], s.health[name] = shard, liveness.Health{Connected: true}
	}
	return s
}

// pass routes once, after some time, and expects these writes.
func (s *scene) pass(t *testing.T, after time.Duration, want ...string) {
	t.Helper()
	s.now, s.writes = s.now.Add(after), nil
	pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{UID: s.pool}, Spec: atoll.PoolSpec{Replicas: ptr.To[int32](12), Claims: s.rules}}
	snap := snapshot{pool: pool, namespaces: s.namespaces, claims: append([]*atoll.Claim{s.claim}, s.others...), routes: s.routes, waits: s.waits, now: s.now}
	for _, name := range members {
		m := memberState{member: &atoll.Member{}, shard: s.shards[name], health: s.health[name]}
		if s.answering {
			m.answeredAt = s.now
		}
		if s.reporting {
			m.reportedAt = s.now
		}
		snap.members = append(snap.members, m)
	}
	p := decide(snap)
	s.waits = p.next
	for _, a := range p.actions {
		s.apply(a)
	}
	if diff := cmp.Diff(want, s.writes); diff != "" {
		t.Fatal(diff)
	}
}

func (s *scene) apply(a action) {
	if a.status != nil {
		a.claim.Status = *a.status
		shown := ""
		for _, r := range a.status.Replicas {
			shown += " " + r.Name
		}
		s.writes = append(s.writes, fmt.Sprintf("%s %s lost=%d%s", a.status.Phase, a.status.Conditions[0].Reason, a.status.LostReplicas, shown))
	}
	for _, route := range a.write {
		route.Generation++
		s.store(route.Name, route.Namespace, route)
		s.writes = append(s.writes, fmt.Sprintf("ask %s for %d, preempt=%t", route.Namespace, route.Spec.Replicas, route.Spec.Preempt))
	}
	for _, route := range a.withdraw {
		s.store(route.Name, route.Namespace, nil)
		s.writes = append(s.writes, "withdraw "+route.Namespace)
	}
}

func (s *scene) store(name, member string, route *work.ClaimRoute) {
	var routes []*work.ClaimRoute
	for _, other := range s.routes {
		if other.Name != name || other.Namespace != member {
			routes = append(routes, other)
		}
	}
	if s.routes = routes; route != nil {
		s.version++
		route.ResourceVersion, s.routes = fmt.Sprint(s.version), append(routes, route)
	}
}

// answer has a member grant replicas, and give a reason for the rest.
func (s *scene) answer(member, reason string, replicas ...string) {
	for _, route := range s.routes {
		if route.Namespace == member {
			route = route.DeepCopy()
			route.Status = work.ClaimRouteStatus{ObservedGeneration: route.Generation, Reason: reason}
			for _, name := range replicas {
				route.Status.Replicas = append(route.Status.Replicas, atoll.BoundReplica{Name: name})
			}
			s.store(route.Name, member, route)
		}
	}
}

func TestTheCommonPathIsOneRouteAndOneStatus(t *testing.T) {
	s := newScene(2, 1, 3, 2)
	s.pass(t, 0, "ask b for 2, preempt=false")
	s.pass(t, 0)
	s.answer("b", "", "b1", "b2")
	s.pass(t, 0, "Bound Bound lost=0 b1 b2")
	s.pass(t, time.Hour)
}

func TestAClaimIsSplitUnlessItIsTogether(t *testing.T) {
	newScene(5, 1, 3, 2).pass(t, 0, "ask b for 3, preempt=false", "ask c for 2, preempt=false")

	s := newScene(5, 1, 3, 2)
	s.claim.Spec.Together = true
	s.pass(t, 0, "ask b for 5, preempt=false")
}

func TestTheRecordIsWrittenBeforeARefusedRouteMoves(t *testing.T) {
	s := newScene(1, 0, 3, 2)
	s.pass(t, 0, "ask b for 1, preempt=false")
	s.answer("b", atoll.ReasonPoolExhausted)
	s.pass(t, 0, "Pending Starting lost=0", "ask c for 1, preempt=false", "withdraw b")
}

func TestAClaimLeavesAMemberThatHangsAndNeverShowsItsLateGrant(t *testing.T) {
	s := newScene(1, 0, 3, 2)
	s.pass(t, 0, "ask b for 1, preempt=false")
	s.pass(t, sayWhyAfter, "Pending Starting lost=0")
	superseded := s.routes[0]
	s.pass(t, answerWithin, "Pending Starting lost=0", "ask c for 1, preempt=false", "withdraw b")

	s.routes = append(s.routes, superseded)
	s.answer("b", "", "b1")
	s.answer("c", "", "c1")
	s.pass(t, 0, "Bound Bound lost=0 c1", "withdraw b")
}

func TestAClaimWaitsLongerForAMemberThatIsOnlySlow(t *testing.T) {
	s := newScene(1, 0, 3, 2)
	s.reporting = true
	s.pass(t, 0, "ask b for 1, preempt=false")
	s.pass(t, 2*answerWithin, "Pending Starting lost=0")
	s.pass(t, answerAtLatest, "Pending Starting lost=0", "ask c for 1, preempt=false", "withdraw b")
}

func TestASilentMembersReplicasAreGivenUpAfterTheGracePeriod(t *testing.T) {
	s := newScene(1, 0, 3, 2)
	s.pass(t, 0, "ask b for 1, preempt=false")
	s.answer("b", "", "b1")
	s.pass(t, 0, "Bound Bound lost=0 b1")
	s.health["b"] = liveness.Health{Silence: 59 * time.Second}
	s.pass(t, 0, "Degraded MemberUnreachable lost=0 b1")
	s.health["b"] = liveness.Health{Silence: time.Hour, Braked: true}
	s.pass(t, 0)
	s.health["b"] = liveness.Health{Silence: time.Minute}
	s.pass(t, 0, "Degraded MemberUnreachable lost=1", "ask c for 1, preempt=false", "withdraw b")
}

func TestAShrinkingClaimStopsShowingAReplicaBeforeItIsReleased(t *testing.T) {
	s := newScene(3, 0, 3, 2)
	s.pass(t, 0, "ask b for 3, preempt=false")
	s.answer("b", "", "b1", "b2", "b3")
	s.pass(t, 0, "Bound Bound lost=0 b1 b2 b3")
	s.claim.Generation, s.claim.Spec.Replicas, s.claim.Spec.ReleaseFirst = 2, ptr.To[int32](1), []string{"b1"}
	s.pass(t, 0, "Bound Bound lost=0 b2", "ask b for 1, preempt=false")
	if keep := s.routes[0].Spec.Keep; !cmp.Equal(keep, []string{"b2"}) {
		t.Errorf("the member is told to keep %v", keep)
	}
}

func TestOneMemberPreemptsAndItHasTheLowestVictims(t *testing.T) {
	for name, tc := range map[string]struct {
		replicas int32
		given    func(*scene)
		want     string
	}{
		"the lowest across members":        {2, func(*scene) {}, "ask c for 2, preempt=true"},
		"one member at a time":             {6, func(*scene) {}, "ask c for 4, preempt=true"},
		"none unless the Claim then binds": {9, func(*scene) {}, "ask a for 9, preempt=false"},
		"none while the Pool can grow":     {2, func(s *scene) { s.shards["b"].Spec.Exhausted = false }, "ask b for 2, preempt=false"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(tc.replicas, 0, 0, 0)
			s.claim.Spec.Priority, s.claim.Spec.PreemptionPolicy = 5, atoll.PreemptLowerPriority
			for member, priority := range map[string]int32{"a": 5, "b": 3, "c": 1} {
				s.shards[member].Status.Held = []work.PriorityCount{{Priority: priority, Replicas: 4}}
			}
			tc.given(s)
			s.pass(t, 0, tc.want)
			s.pass(t, 0)
		})
	}
}

func TestAClaimThatCanNeverFitIsNotRouted(t *testing.T) {
	newScene(13, 4, 4, 4).pass(t, 0, "Pending Unsatisfiable lost=0")
}

func TestVictimsAreNotChosenFromCountsThatAreBehind(t *testing.T) {
	uncounted := func() *scene {
		s := newScene(1, 0, 1, 0)
		s.claim.Spec.Priority, s.claim.Spec.PreemptionPolicy = 9, atoll.PreemptLowerPriority
		s.shards["a"].Status.Held = []work.PriorityCount{{Priority: 2, Replicas: 4}}
		s.pass(t, 0, "ask b for 1, preempt=false")
		s.answer("b", "", "b1")
		s.pass(t, 0, "Bound Bound lost=0 b1")
		*s.claim.Spec.Replicas, s.claim.Generation = 2, 2
		s.pass(t, 0, "Degraded Starting lost=0 b1", "ask a for 1, preempt=false")
		s.answer("a", atoll.ReasonPoolExhausted)
		s.pass(t, rest, "Degraded PoolExhausted lost=0 b1")
		return s
	}
	s := uncounted()
	s.shards["b"].Status = work.PoolShardStatus{Claimed: 4, Routed: 1, Held: []work.PriorityCount{{Priority: 1, Replicas: 3}}}
	s.pass(t, 0, "Degraded Preempting lost=0 b1", "ask b for 2, preempt=true", "withdraw a")

	uncounted().pass(t, answerWithin, "Degraded PoolExhausted lost=0 b1", "ask a for 1, preempt=true")
}

func TestASecondMemberDoesNotEvictBecauseTheFirstIsSlow(t *testing.T) {
	s := newScene(1, 0, 0, 0)
	s.claim.Spec.Priority, s.claim.Spec.PreemptionPolicy = 9, atoll.PreemptLowerPriority
	s.shards["a"].Status.Held = []work.PriorityCount{{Priority: 2, Replicas: 4}}
	s.shards["b"].Status.Held = []work.PriorityCount{{Priority: 1, Replicas: 4}}
	s.pass(t, 0, "ask b for 1, preempt=true")
	s.pass(t, answerWithin, "Pending Preempting lost=0")
	s.pass(t, answerAtLatest, "Pending Preempting lost=0", "ask a for 1, preempt=true", "withdraw b")
}

func TestAClaimThatWaitsOnTwoMembersStaysAsItIs(t *testing.T) {
	s := newScene(3, 0, 0, 0)
	s.shards["a"].Status.Claimed, s.shards["b"].Status.Claimed = 3, 3
	s.pass(t, 0, "ask a for 2, preempt=false", "ask b for 1, preempt=false")
	s.answer("a", atoll.ReasonPoolExhausted)
	s.answer("b", atoll.ReasonStarting)
	s.pass(t, time.Second, "Pending Starting lost=0")
	s.pass(t, time.Second)
}

func TestNoStatusIsWrittenWhileTheMemberAnswersThoseBefore(t *testing.T) {
	s := newScene(1, 1, 0, 0)
	s.answering = true
	s.pass(t, 0, "ask a for 1, preempt=false")
	s.pass(t, answerWithin-1)
	s.pass(t, 1, "Pending Starting lost=0")
}

func TestAMemberThatStillOffersAReleasedReplicaCostsNoLoss(t *testing.T) {
	s := newScene(2, 2, 0, 0)
	s.pass(t, 0, "ask a for 2, preempt=false")
	s.answer("a", "", "a1", "a2")
	s.pass(t, 0, "Bound Bound lost=0 a1 a2")
	s.claim.Generation, s.claim.Spec.Replicas, s.claim.Spec.ReleaseFirst = 2, ptr.To[int32](1), []string{"a1"}
	s.pass(t, 0, "Bound Bound lost=0 a2", "ask a for 1, preempt=false")
	s.answer("a", "", "a1", "a2")
	s.pass(t, 0)
}

func TestAWaitingRouteMovesOnlyForABetterProspect(t *testing.T) {
	s := newScene(1, 0, 0, 0)
	s.pass(t, 0, "ask a for 1, preempt=false")
	s.answer("a", atoll.ReasonPoolExhausted)
	s.shards["b"].Spec.Placement.Weight = 100
	s.pass(t, time.Second, "Pending PoolExhausted lost=0")
	s.shards["c"].Spec.Exhausted = false
	s.pass(t, time.Second, "Pending Starting lost=0", "ask c for 1, preempt=false", "withdraw a")
}

func TestARouteThatTheCacheLacksIsLostOnlyOnceThatIsConfirmed(t *testing.T) {
	s := newScene(1, 1, 0, 0)
	s.pass(t, 0, "ask a for 1, preempt=false")
	s.answer("a", "", "a1")
	s.pass(t, 0, "Bound Bound lost=0 a1")
	snap := snapshot{claims: []*atoll.Claim{s.claim}, members: []memberState{{shard: s.shards["a"]}}, now: s.now}
	p := decide(snap)
	if len(p.actions) > 0 || len(p.doubts) != 1 {
		t.Fatalf("at first: %d actions and %d doubts", len(p.actions), len(p.doubts))
	}
	snap.confirmed = sets.New(p.doubts...)
	if p = decide(snap); len(p.actions) != 1 || p.actions[0].status.LostReplicas != 1 {
		t.Errorf("once it is confirmed: %+v", p.actions)
	}
}

func TestAReplicaThatCompletedBeforeAShrinkGaveItUpDisplacesNoOther(t *testing.T) {
	s := newScene(3, 3, 0, 0)
	s.pass(t, 0, "ask a for 3, preempt=false")
	s.answer("a", "", "a1", "a2", "a3")
	s.pass(t, 0, "Bound Bound lost=0 a1 a2 a3")
	s.claim.Generation, s.claim.Spec.Replicas = 2, ptr.To[int32](2)
	s.pass(t, 0, "Bound Bound lost=0 a1 a2", "ask a for 2, preempt=false")
	s.answer("a", "", "a1", "a2")
	s.routes[0].Status.Completed = []string{"a3"}
	s.pass(t, 0)
	s.answer("a", "", "a1")
	s.routes[0].Status.Completed = []string{"a2", "a3"}
	s.pass(t, 0, "Bound Bound lost=0 a1")
	if got := s.claim.Status.Completed; len(got) != 1 || got[0] != "a2" {
		t.Errorf("%v have completed, want a2", got)
	}
}

func TestALostReplicaCountsThoughItsReplacementHasCompleted(t *testing.T) {
	s := newScene(2, 2, 0, 0)
	s.pass(t, 0, "ask a for 2, preempt=false")
	s.answer("a", "", "a1", "a2")
	s.pass(t, 0, "Bound Bound lost=0 a1 a2")
	s.answer("a", "", "a1")
	s.routes[0].Status.Completed = []string{"a3"}
	s.routes[0].Status.LastLoss = &atoll.Loss{Reason: atoll.ReasonReplicaLost, Message: "replica a2 on a was lost"}
	s.pass(t, 0, "Bound Bound lost=1 a1")
}

func TestATogetherClaimAdoptsOneOfTheRoutesThatTwoLeadersMade(t *testing.T) {
	s := newScene(1, 1, 0, 0)
	s.claim.Spec.Together = true
	s.pass(t, 0, "ask a for 1, preempt=false")
	other := s.routes[0].DeepCopy()
	other.Namespace = "b"
	s.store(other.Name, "b", other)
	s.answer("a", "", "a1")
	s.answer("b", "", "b1")
	s.claim.Generation, s.claim.Spec.Replicas = 2, ptr.To[int32](2)
	s.pass(t, 0, "Pending Starting lost=0 a1", "ask a for 2, preempt=false", "withdraw b")
}

func TestARouteGoesOnAfterALossThatAClaimWhichFailsOnLossNeverSaw(t *testing.T) {
	s := newScene(2, 2, 0, 0)
	s.claim.Spec.OnLoss = atoll.OnLossFail
	s.pass(t, 0, "ask a for 2, preempt=false")
	s.answer("a", atoll.ReasonStarting, "a1")
	s.pass(t, 0, "Pending Starting lost=0 a1")
	s.answer("a", atoll.ReasonStarting, "a1")
	s.routes[0].Status.LastLoss = &atoll.Loss{Reason: atoll.ReasonReplicaLost, Message: "replica a2 on a was lost"}
	s.pass(t, time.Minute, "Pending Starting lost=0 a1", "ask a for 2, preempt=false")
	if got := s.routes[0].Spec.OnLoss; got != atoll.OnLossRebind {
		t.Errorf("the route's onLoss is %s", got)
	}
}

func TestATogetherClaimThatGrowsAsksTheMemberThatEvictsForIt(t *testing.T) {
	s := newScene(2, 0, 0, 0)
	s.claim.Spec.Together, s.claim.Spec.Priority, s.claim.Spec.PreemptionPolicy = true, 9, atoll.PreemptLowerPriority
	s.shards["b"].Status.Held = []work.PriorityCount{{Priority: 1, Replicas: 4}}
	s.pass(t, 0, "ask b for 2, preempt=true")
	s.answer("b", atoll.ReasonPreempting)
	s.pass(t, 0, "Pending Preempting lost=0")
	s.claim.Spec.Replicas, s.claim.Generation = new(int32(4)), 2
	s.pass(t, time.Second, "Pending Preempting lost=0", "ask b for 4, preempt=true")
}

func TestAClaimWhoseLastReplicaCompletesGoesOnToThePoolsSuccessor(t *testing.T) {
	s := newScene(2, 2, 0, 0)
	s.pass(t, 0, "ask a for 2, preempt=false")
	s.answer("a", atoll.ReasonStarting, "a1")
	s.pass(t, 0, "Pending Starting lost=0 a1")
	s.pool, s.shards["b"].Spec.Pool.UID, s.shards["a"].Spec.Placement.Closed = "next", "next", true
	s.answer("a", atoll.ReasonPoolExhausted)
	s.routes[0].Status.Completed = []string{"a1"}
	s.pass(t, time.Second, "Pending PoolNotFound lost=0", "withdraw a")
	s.pass(t, time.Second, "Pending Starting lost=0", "ask b for 1, preempt=false")
}
