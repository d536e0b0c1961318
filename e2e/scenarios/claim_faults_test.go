package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

// countClaims counts a scenario's Claims by their Standing, as the history has them.
func countClaims(e *harness.Checked) map[harness.Standing]int {
	counts := map[harness.Standing]int{}
	for _, event := range history.End(e.Recorder.Events()).Claims {
		counts[harness.StandingOf(event.Claim)]++
	}
	return counts
}

// claimInBurst starts to create Claims for one replica, every other one on the hub and the rest on the members in turn.
func claimInBurst(e *harness.Checked, members []*harness.Cluster, from, to int) (wait func() error) {
	var creates errgroup.Group
	for i := from; i < to; i++ {
		at := []*harness.Cluster{e.Hub, members[i/2%len(members)]}[i%2]
		creates.Go(func() error {
			return at.Create(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta(fmt.Sprint("claim-", i)), Spec: atoll.ClaimSpec{Pool: "pool"}})
		})
	}
	return creates.Wait
}

func waitBoundAndWaiting(e *harness.Checked, bound, waiting int) {
	e.T.Helper()
	want := map[harness.Standing]int{harness.Whole(1, 0): bound}
	if waiting > 0 {
		want[harness.Waiting(atoll.ReasonPoolExhausted)] = waiting
	}
	e.Eventually("the Claims to be served", func() error { return harness.Equal(countClaims(e), want) })
}

func TestBurstOfClaimsSurvivesKilledProcesses(t *testing.T) {
	e := harness.Check(harness.Exclusive(t))
	e.Need(harness.Killed)
	e.CreatePool("pool", 150)
	e.WaitPoolReady("pool")

	created := claimInBurst(e, e.Members, 0, 200)
	for start := time.Now(); countClaims(e)[harness.Whole(1, 0)] == 0 && time.Since(start) < harness.Patience; {
		time.Sleep(5 * time.Millisecond)
	}
	restarts := []func(){e.Break(harness.Killed, e.Members[0]), e.Break(harness.Killed, e.Hub)}
	e.T.Logf("killed with %d Claims Bound", countClaims(e)[harness.Whole(1, 0)])
	for _, restart := range restarts {
		restart()
	}
	e.Restart(e.Members[1])
	e.Must(created())
	waitBoundAndWaiting(e, 150, 50)
	e.WaitRest()
}

func TestFormerLeadersBindNothingTwiceAndDeleteNothingHeld(t *testing.T) {
	env := harness.Exclusive(t)
	local, member := env.Local(), env.Members[0]
	leaders := []*harness.Cluster{env.Hub, member}
	for _, c := range leaders {
		env.Must(local.Start(env.Ctx, fleet.Second(c.Name)))
		t.Cleanup(func() {
			env.Must(local.Stop(env.Ctx, fleet.Second(c.Name)))
			waitLeader(env, c, c.Name)
		})
	}
	e := harness.Check(env)
	e.CreatePool("pool", 12, harness.On(member), func(s *atoll.PoolSpec) { s.Failover.MemberGracePeriod = harness.Duration(5 * time.Minute) })
	e.Must(claimInBurst(e, leaders[1:], 0, 4)())
	waitBoundAndWaiting(e, 4, 0)

	// The leaders sleep through Claims that they would serve from other replicas, and through a size that leaves no idle one.
	resumes := []func(){e.Break(harness.Paused, e.Hub), e.Break(harness.Paused, member)}
	e.Must(claimInBurst(e, leaders[1:], 4, 8)())
	e.Release(e.Hub, "claim-0")
	e.Release(member, "claim-1")
	for _, c := range leaders {
		waitLeader(e.Env, c, fleet.Second(c.Name))
	}
	waitBoundAndWaiting(e, 6, 0)
	e.Release(e.Hub, "claim-4")
	e.Release(member, "claim-5")
	e.EditPool("pool", func(s *atoll.PoolSpec) { s.Replicas = new(int32(8)) })
	e.WaitPoolReady("pool")
	e.Must(claimInBurst(e, leaders[1:], 8, 12)())
	waitBoundAndWaiting(e, 8, 0)

	created := claimInBurst(e, leaders[1:], 12, 16)
	standingBy := make([]int, len(leaders))
	for i, resume := range resumes {
		standingBy[i] = len(e.LogLines(leaders[i], "standing by"))
		resume()
	}
	e.Must(created())
	for i, c := range leaders {
		e.Eventually(c.Name+" to stand by", func() error { return harness.Equal(len(e.LogLines(c, "standing by")) > standingBy[i], true) })
	}
	waitBoundAndWaiting(e, 8, 4)
}

func waitLeader(e *harness.Env, c *harness.Cluster, process string) {
	e.T.Helper()
	e.Eventually(process+" to lead", func() error {
		var leases coordinationv1.LeaseList
		e.Must(c.List(e.Ctx, &leases, client.InNamespace("atoll-system")))
		if !slices.ContainsFunc(leases.Items, func(l coordinationv1.Lease) bool {
			return l.Spec.HolderIdentity != nil && *l.Spec.HolderIdentity == process
		}) {
			return errors.New("it holds no Lease")
		}
		return nil
	})
}

func TestClaimsLeaveAMemberThatIsCutOffAndItsOwnGoOn(t *testing.T) {
	e := harness.Check(harness.Exclusive(t))
	cut, other := e.Members[0], e.Members[1]
	const claimGrace = 8 * time.Second
	preferCut := func(s *atoll.PoolSpec) {
		s.Placement.MemberSelector, s.Placement.Preferences = harness.Select(cut, other), []atoll.Preference{{Selector: harness.Select(other), Tier: 1}}
		s.Failover.MemberGracePeriod, s.Failover.ClaimGracePeriod = harness.Duration(4*time.Second), harness.Duration(claimGrace)
	}
	e.CreatePool("pool", 7, preferCut)
	e.CreatePool("groups", 2, preferCut, groupOf(atoll.RecoveryRoleRecreate, plainRole("main", 1), plainRole("side", 0)))
	e.WaitSpread("pool", 7, 0)
	e.WaitSpread("groups", 6, 0)
	old := slices.Concat(
		e.Bind(e.Hub, "rebinds", "pool", 2).Status.Replicas, e.Bind(e.Hub, "fails", "pool", 1, failOnLoss).Status.Replicas,
		e.Bind(e.Hub, "released", "pool", 1).Status.Replicas, e.Bind(e.Hub, "group", "groups", 1).Status.Replicas)
	local := e.Bind(cut, "local", "pool", 1)

	cutAt := time.Now()
	heal := e.Break(harness.LinkCut, cut)
	e.Release(e.Hub, "released")
	e.DeletePod(e.PodOf(local.Status.Replicas[0]))
	e.WaitStanding(cut, "local", harness.Whole(1, 1))
	e.Restart(cut)
	e.Bind(cut, "meanwhile", "pool", 1)
	e.WaitStanding(e.Hub, "rebinds", harness.Whole(2, 2))
	e.WaitStanding(e.Hub, "group", harness.Whole(1, 1))
	e.WaitStanding(e.Hub, "fails", harness.Standing{Phase: atoll.ClaimFailed, Reason: atoll.ReasonMemberUnreachable, Lost: 1})
	warned := false
	for _, event := range e.Recorder.Events() {
		if c := event.Claim; c != nil && c.Name == "rebinds" {
			warned = warned || harness.StandingOf(c) == harness.Standing{Phase: atoll.ClaimDegraded, Reason: atoll.ReasonMemberUnreachable, Bound: 2}
			e.Must(harness.Equal(c.Status.LostReplicas > 0 && event.At.Sub(cutAt) < claimGrace-2*time.Second, false))
		}
	}
	e.Must(harness.Equal(warned, true))
	e.WaitSpread("groups", 6, 6)
	for _, r := range old {
		_, pod := e.PodOf(r)
		e.Must(harness.Equal(harness.Ready(pod), true))
	}

	heal()
	e.WaitReplicasGone(old...)
	e.WaitRest()
	e.Must(harness.Equal(heldPerMember(e.WaitStanding(e.Hub, "rebinds", harness.Whole(2, 2))), map[string]int{other.Name: 2}))
	e.Must(harness.Equal(len(e.WaitStanding(e.Hub, "group", harness.Whole(1, 1)).Status.Replicas[0].Pods), 3))
	e.Must(errors.Join(e.Stands(cut, "local", harness.Whole(1, 1))(), e.Stands(cut, "meanwhile", harness.Whole(1, 0))()))
}

func TestClaimsGoElsewhereWhileAMemberHangs(t *testing.T) {
	e := harness.Check(harness.Exclusive(t))
	hung, other := e.Members[0], e.Members[1]
	// The hung member has the most idle replicas, so it is asked first, and it never fails over.
	e.CreatePool("pool", 9, harness.On(hung, other), func(s *atoll.PoolSpec) {
		s.Placement.Preferences = []atoll.Preference{{Selector: harness.Select(hung), Weight: new(int32(2))}}
		s.Failover.MemberGracePeriod = harness.Duration(time.Hour)
	})
	e.WaitPoolReady("pool")

	heal := e.Break(harness.LinkHung, hung)
	e.CreateClaim(e.Hub, "rerouted", "pool", 2)
	e.Bind(e.Hub, "beside", "pool", 1, harness.From(other))
	e.Bind(hung, "local", "pool", 1)
	e.Must(harness.Equal(heldPerMember(e.WaitStanding(e.Hub, "rerouted", harness.Whole(2, 0))), map[string]int{other.Name: 2}))
	heal()
	e.WaitRest()
	e.Must(harness.Equal(e.GetPool("pool").Status.ClaimedReplicas, 4))
}

func TestPreemptionAndBackoffSurviveAnAgentsCrash(t *testing.T) {
	e := harness.Check(harness.Exclusive(t))
	e.Local()
	member := e.Members[0]
	for _, pool := range []string{"kept", "abandoned"} {
		e.CreatePool(pool, 2, harness.On(member))
		e.Bind(member, pool+"-victim", pool, 2)
	}
	e.CreatePool("failing", 1, harness.On(member), groupOf(atoll.RecoveryGroupRecreate, plainRole("main", 1)))
	var failed corev1.Pod
	var failedAt time.Time
	next := func() (pod corev1.Pod) {
		e.Eventually("the next group", func() error {
			pods := e.ReadyPods(member, "failing")
			if len(pods) != 2 || pods[1].Labels[atoll.LabelReplica] == failed.Labels[atoll.LabelReplica] {
				return errors.New("it has not started")
			}
			pod = pods[1]
			return nil
		})
		return pod
	}
	// The fourth failure in a row waits for four seconds.
	for range 4 {
		failed, failedAt = next(), time.Now()
		e.SetPodStatus(member, failed.Name, harness.Exited(137, "OOMKilled"))
	}
	e.WaitEventOn(e.Hub, "failing", "PodFailed", failed.Name, "main", "137", "OOMKilled")
	e.WaitGone(member, failed.DeepCopy())
	e.Restart(member)
	created := next()
	for _, event := range e.Recorder.Events() {
		if event.Pod != nil && event.Pod.UID == created.UID && event.At.Sub(failedAt) < 4*time.Second {
			e.Fatalf("the group was recreated %s after its fourth failure", event.At.Sub(failedAt))
		}
	}
	last := e.WaitPoolReady("failing").Status.LastFailure
	e.Must(harness.Equal(*last, atoll.Failure{Time: last.Time, Member: member.Name, Pod: failed.Name, Container: "main", ExitCode: 137, Reason: "OOMKilled"}))

	allow := e.Refuse(member, podDeletesByAtoll)
	for _, pool := range []string{"kept", "abandoned"} {
		e.CreateClaim(e.Hub, pool, pool, 2, preemptingAt(9))
		e.WaitStanding(member, pool+"-victim", preempted(0, 2))
	}
	restart := e.Break(harness.Killed, member)
	e.Release(e.Hub, "abandoned")
	allow()
	restart()
	e.WaitStanding(e.Hub, "kept", harness.Whole(2, 0))
	e.WaitStanding(member, "abandoned-victim", harness.Whole(2, 2))
	e.Must(e.Stands(member, "kept-victim", preempted(0, 2))())
}
