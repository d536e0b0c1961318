package scenarios

import (
	"errors"
	"fmt"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestShareMovesWhenItsMemberFallsSilent(t *testing.T) {
	for _, fault := range []h.Fault{h.Killed, h.LinkCut, h.APIServerDown} {
		t.Run(string(fault), func(t *testing.T) {
			e := h.Exclusive(t)
			e.Need(fault)
			silent := e.Members[1]
			even := evenSpread(e, 12)
			e.CreatePool("web", 12, quickOnSilence, failbackAfter(time.Second))
			e.CreatePool("alone", 2, quickOnSilence, h.On(silent))
			e.WaitSpread("web", even...)
			e.WaitPoolReady("alone")
			web, alone := podNamesOn(e, silent, "web"), podNamesOn(e, silent, "alone")

			mend := e.Break(fault, silent)
			e.WaitSpread("web", evenSpread(e, 12, silent)...)
			waitShareReason(e, "web", silent, atoll.ReasonMemberUnreachable)
			e.WaitPoolReady("web")
			e.Eventually("the Member to show its silence", func() error {
				return h.HasCondition(e.GetMember(silent).Status.Conditions, atoll.ConditionConnected, metav1.ConditionFalse, atoll.ReasonMemberUnreachable)
			})
			e.WaitPoolCondition("alone", atoll.ConditionPlaced, metav1.ConditionFalse, atoll.ReasonNoEligibleMember)
			e.Must(h.Equal(e.GetPool("alone").Status.ReadyReplicas, 0))
			if fault != h.APIServerDown {
				e.Must(h.Equal(podNamesOn(e, silent, "web"), web))
			}

			mend()
			e.WaitSpread("web", even...)
			e.WaitPoolReady("alone")
			e.Must(h.Equal(podNamesOn(e, silent, "alone"), alone))
		})
	}
}

func podNamesOn(e *h.Env, m *h.Cluster, pool string) (names []string) {
	e.T.Helper()
	for _, pod := range e.ReadyPods(m, pool) {
		names = append(names, pod.Name)
	}
	return names
}

func TestSilentMemberHoldsUpNothing(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.Killed)
	const grace = 8 * time.Second
	silent, other := e.Members[1], e.Members[0]
	stay := func(s *atoll.PoolSpec) { s.Failover.MemberGracePeriod = h.Duration(time.Hour) }
	e.CreatePool("quick", 2, quickOnSilence, h.On(other, silent))
	e.CreatePool("slow", 2, h.On(other, silent), func(s *atoll.PoolSpec) { s.Failover.MemberGracePeriod = h.Duration(grace) })
	e.CreatePool("deleted", 2, stay, h.On(other, silent))
	e.CreatePool("rolled", 4, stay, h.On(other, silent), h.Pod(atVersion("1")), func(s *atoll.PoolSpec) { s.Rollout.MaxMembers = new(int32(1)) })
	for _, pool := range []string{"quick", "slow", "deleted", "rolled"} {
		e.WaitPoolReady(pool)
	}
	slow := recordPool(e, "slow")

	mend := e.Break(h.Killed, silent)
	lastHeard := agentLease(e, silent).Spec.RenewTime.Time
	e.Restart(e.Hub)
	e.WaitSpread("quick", 2, h.Any)
	e.Restart(e.Hub)
	step(e, "restarts of the hub neither skip nor stretch the grace period", func(e *h.Env) {
		e.WaitSpread("slow", 2, h.Any)
		if after := slow.Since()[0].Seen.Sub(lastHeard); after < grace {
			e.Fatalf("the share moved after %s of silence, before its grace period of %s", after, grace)
		}
	})
	step(e, "a rollout goes on without it", func(e *h.Env) {
		e.EditPool("rolled", h.Pod(atVersion("2")))
		waitVersions(e, "rolled", map[string]int{"2": 2}, other)
	})
	step(e, "a deleted Pool leaves a tombstone for it", func(e *h.Env) {
		pool := e.GetPool("deleted")
		e.Must(e.Hub.Delete(e.Ctx, pool))
		e.WaitGone(e.Hub, pool)
		e.WaitSpread("deleted", 0, 1)
		shards := e.Shards("deleted")
		if len(shards) != 1 || shards[0].Namespace != silent.Name || shards[0].DeletionTimestamp == nil {
			e.Fatalf("want one tombstone, for %s", silent.Name)
		}
	})

	mend()
	step(e, "it catches up when it returns", func(e *h.Env) {
		waitNothingLeft(e, "deleted")
		waitVersions(e, "rolled", map[string]int{"2": 4})
	})
}

func agentLease(e *h.Env, m *h.Cluster) *coordinationv1.Lease {
	e.T.Helper()
	lease := &coordinationv1.Lease{}
	e.Must(e.Hub.Get(e.Ctx, client.ObjectKey{Namespace: m.Name, Name: work.AgentObjectName}, lease))
	return lease
}

func TestShortDropAndWrongClockMoveNothing(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	steady, dropped, skewed := e.Members[0], e.Members[1], e.Members[2]
	e.CreatePool("dropped", 4, h.On(steady, dropped))
	e.CreatePool("skewed", 4, h.On(steady, skewed), quickOnSilence)
	e.WaitPoolReady("dropped")
	e.WaitPoolReady("skewed")
	pods, pools := e.RecordPods(nil), h.Record[*atoll.Pool](e, &atoll.PoolList{}, e.Hub)

	// The scenario renews the Lease in the place of an agent whose clock is an hour behind, and then an hour ahead.
	heal, resume := e.Break(h.LinkCut, dropped), e.Break(h.Paused, skewed)
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		e.Consistently("the Pools to stay as they are", 5*time.Second, func() error {
			h.Edit(e, e.Hub, agentLease(e, skewed), func(l *coordinationv1.Lease) { l.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(skew))) })
			return errors.Join(e.Spread("dropped", 2, 2, 0), e.Spread("skewed", 2, 0, 2))
		})
	}
	resume()
	heal()
	waitRenewal(e, dropped)
	expectTurnover(e, pods, 0, 0)
	expectAlwaysReady(e, pools)
}

func expectAlwaysReady(e *h.Env, pools *h.History[*atoll.Pool]) {
	e.T.Helper()
	for _, c := range pools.Changes() {
		if s := c.Object.Status; s.ReadyReplicas != s.DesiredReplicas || len(s.Moves) > 0 {
			e.Fatalf("Pool %s had the status %+v", c.Object.Name, s)
		}
	}
}

func TestPausedHubMovesNothing(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.Paused)
	e.CreatePool("web", 6, quickOnSilence)
	e.WaitPoolReady("web")
	pods, pools := recordPool(e, "web"), h.Record[*atoll.Pool](e, &atoll.PoolList{}, e.Hub)
	still := func() error { return e.Spread("web", evenSpread(e, 6)...) }

	resume := e.Break(h.Paused, e.Hub)
	e.Consistently("the Pool to stay as it is", 2*shortSilence, still)
	resume()
	e.Consistently("the Pool to stay as it is", shortSilence/2, still)
	expectAlwaysReady(e, pools)
	e.EditPool("web", sized(12))
	e.WaitSpread("web", evenSpread(e, 12)...)
	expectTurnover(e, pods, 6, 0)
}

func TestMassSilenceKeepsClaimsAndPacesMoves(t *testing.T) {
	e := h.Exclusive(t)
	e.NeedMembers(3)
	e.Need(h.LinkCut)
	e.CreatePool("web", 9, quickOnSilence, func(s *atoll.PoolSpec) { s.Failover.ClaimGracePeriod = h.Duration(time.Second) })
	e.WaitSpread("web", 3, 3, 3)
	claim := holdOn(e, e.Members[1], "web", 1)
	pods := recordPool(e, "web")

	heal2, heal3 := e.Break(h.LinkCut, e.Members[1]), e.Break(h.LinkCut, e.Members[2])
	e.WaitSpread("web", 8, 3, 3)
	var created []h.Change[*corev1.Pod]
	for _, c := range pods.Since() {
		if c.Type == watch.Added {
			created = append(created, c)
		}
	}
	if gap := created[len(created)-1].Seen.Sub(created[0].Seen); gap < shortSilence/4 {
		e.Fatalf("both shares moved within %s, want one in each grace period", gap)
	}
	e.Must(mentionsAll(fmt.Sprint(e.GetMember(e.Members[1]).Status.Conditions), "fell silent together"))
	heal2()
	heal3()
	e.WaitFleetWhole()
	e.WaitPoolReady("web")
	e.WaitPhase(e.Hub, claim.Name, atoll.ClaimBound)
	expectUntouched(e, pods, claim)
}
