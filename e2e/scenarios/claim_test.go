package scenarios

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// onHubAndMember runs a scenario twice: with its Claims made at the hub, and at the first member.
func onHubAndMember(t *testing.T, scenario func(e *harness.Checked, at, member *harness.Cluster)) {
	t.Helper()
	t.Parallel()
	for i, name := range []string{"hub", "member"} {
		t.Run(name, func(t *testing.T) {
			e := harness.Check(harness.Shared(t))
			scenario(e, e.Clusters()[i], e.Members[0])
		})
	}
}

func allAtOnce(s *atoll.ClaimSpec)  { s.Together = true }
func failOnLoss(s *atoll.ClaimSpec) { s.OnLoss = atoll.OnLossFail }

func ofPriority(n int32) func(*atoll.ClaimSpec) { return func(s *atoll.ClaimSpec) { s.Priority = n } }

func heldPerMember(claim *atoll.Claim) map[string]int {
	counts := map[string]int{}
	for _, r := range claim.Status.Replicas {
		counts[r.Member]++
	}
	return counts
}

func TestHubClaimIsSplitOverMembersUnlessItIsTogether(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	one, two := e.Members[0], e.Members[1]
	e.CreatePool("pool", 4, harness.On(one, two))
	e.WaitPoolReady("pool")

	split := e.Bind(e.Hub, "split", "pool", 4)
	e.Must(harness.Equal(heldPerMember(split), map[string]int{one.Name: 2, two.Name: 2}))
	e.WaitRest()
	e.Release(e.Hub, "split")
	e.WaitReplicasGone(split.Status.Replicas...)

	whole := e.Bind(e.Hub, "whole", "pool", 3, allAtOnce)
	e.Must(harness.Equal(len(heldPerMember(whole)), 1))
}

func TestWaitingClaimPullsReplicasToWhereItCanBeServed(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 4, harness.On(member, e.Members[1]))
		e.WaitPoolReady("pool")
		e.CreateClaim(at, "nowhere", "pool", 1, harness.From(&harness.Cluster{Name: "another"}))
		e.WaitStanding(at, "nowhere", harness.Waiting(atoll.ReasonNoEligibleMember))

		claim := e.Bind(at, "claim", "pool", 4, harness.From(member))
		e.Must(harness.Equal(heldPerMember(claim), map[string]int{member.Name: 4}))
		e.WaitSpread("pool", 4, 0)
	})
}

func TestClaimsWaitInLineAndSayWhy(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreateClaim(at, "early", "pool", 1)
		e.WaitStanding(at, "early", harness.Waiting(atoll.ReasonPoolNotFound))
		e.CreatePool("pool", 2, harness.On(member))
		e.WaitStanding(at, "early", harness.Whole(1, 0))
		e.Bind(at, "second", "pool", 1)

		e.CreateClaim(at, "too-large", "pool", 3, ofPriority(9))
		e.CreateClaim(at, "ordinary", "pool", 1)
		e.CreateClaim(at, "pair", "pool", 2, ofPriority(5), allAtOnce)
		e.WaitStanding(at, "too-large", harness.Waiting(atoll.ReasonUnsatisfiable))
		e.WaitStanding(at, "ordinary", harness.Waiting(atoll.ReasonPoolExhausted))
		e.WaitStanding(at, "pair", harness.Waiting(atoll.ReasonPoolExhausted))

		e.Release(at, "early")
		e.WaitPool("pool", "to have one idle replica", func(p *atoll.Pool) error { return harness.Equal(p.Status.AvailableReplicas, 1) })
		e.Consistently("the first in line to reserve it", time.Second, e.Stands(at, "ordinary", harness.Waiting(atoll.ReasonPoolExhausted)))
		e.Release(at, "second")
		e.WaitStanding(at, "pair", harness.Whole(2, 0))
		e.Release(at, "pair")
		e.WaitStanding(at, "ordinary", harness.Whole(1, 0))
	})
}

func TestClaimIsResizedWithoutALoss(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 4, harness.On(member, e.Members[1]))
		e.WaitPoolReady("pool")
		resize := func(n int32, releaseFirst ...string) *atoll.Claim {
			e.EditClaim(at, "claim", func(s *atoll.ClaimSpec) { s.Replicas, s.ReleaseFirst = &n, releaseFirst })
			return e.WaitStanding(at, "claim", harness.Whole(n, 0))
		}
		first := harness.Held(e.Bind(at, "claim", "pool", 1))
		grown := resize(4)
		held := harness.Held(grown)
		e.Must(harness.Equal(held[:1], first))
		e.Must(harness.Equal(harness.Held(resize(3, held[0])), held[1:]))
		e.Must(harness.Equal(harness.Held(resize(1)), held[1:2]))
		e.WaitReplicasGone(slices.Delete(grown.Status.Replicas, 1, 2)...)
	})
}

func TestHeldPodsCarryTheirClaimsMetadataUntilTheyAreReused(t *testing.T) {
	const safeToEvict, doNotDisrupt = "cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 1, harness.On(member), func(s *atoll.PoolSpec) { s.Recycle = atoll.RecycleReuse },
			harness.Pod(func(p *corev1.PodTemplateSpec) { p.Labels = map[string]string{"team": "none"} }))
		e.WaitPoolReady("pool")
		idle := e.Pods(member, "pool")[0]
		e.Must(harness.Equal([]string{idle.Annotations[safeToEvict], idle.Annotations[doNotDisrupt]}, []string{"true", ""}))

		claim := e.Bind(at, "first", "pool", 1, func(s *atoll.ClaimSpec) {
			s.PodMetadata = &atoll.PodMetadata{
				Labels:      map[string]atoll.LabelValue{"team": "red", "episode": "42"},
				Annotations: map[string]atoll.AnnotationValue{"note": "a, \"b\" <c>"},
			}
		})
		e.Must(harness.Equal(claim.Status.Replicas, []atoll.BoundReplica{{
			Name: idle.Labels[atoll.LabelReplica], Member: member.Name, Pods: []atoll.BoundPod{{Name: idle.Name, Role: atoll.DefaultRole, IP: idle.Status.PodIP}},
		}}))
		labels := maps.Clone(idle.Labels)
		maps.Copy(labels, map[string]string{"team": "red", "episode": "42", atoll.LabelClaim: "first", atoll.LabelClaimUID: string(claim.UID)})
		e.Eventually("the pod to be labelled", func() error { return harness.Equal(e.GetPod(member, idle.Name).Labels, labels) })
		held := e.GetPod(member, idle.Name).Annotations
		e.Must(harness.Equal([]string{held[safeToEvict], held[doNotDisrupt], held["note"]}, []string{"false", "true", "a, \"b\" <c>"}))

		e.CreateClaim(at, "second", "pool", 1)
		e.Release(at, "first")
		e.Must(harness.Equal(harness.Held(e.WaitPhase(at, "second", atoll.ClaimBound)), harness.Held(claim)))
		reused := e.GetPod(member, idle.Name)
		e.Must(harness.Equal([]string{reused.Labels["team"], reused.Labels["episode"], reused.Annotations["note"]}, []string{"none", "", ""}))

		e.Release(at, "second")
		e.Eventually("the pod to be as it was", func() error {
			pod := e.GetPod(member, idle.Name)
			return harness.Equal(
				metav1.ObjectMeta{UID: pod.UID, Labels: pod.Labels, Annotations: pod.Annotations},
				metav1.ObjectMeta{UID: idle.UID, Labels: idle.Labels, Annotations: idle.Annotations})
		})
	})
}

func TestClaimsEndAndAreRemovedAnHourLater(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.Local()
		backdate := func(e *harness.Checked, claim, field string, age time.Duration) {
			patch := fmt.Appendf(nil, `{"status":{%q:%q}}`, field, time.Now().Add(-age).UTC().Format(metav1.RFC3339Micro))
			e.Must(at.Status().Patch(e.Ctx, &atoll.Claim{ObjectMeta: e.Meta(claim)}, client.RawPatch(types.MergePatchType, patch)))
		}
		removed := func(e *harness.Checked, claim *atoll.Claim) {
			e.Consistently("the Claim to stay", time.Second, e.Stands(at, claim.Name, harness.StandingOf(claim)))
			backdate(e, claim.Name, "finishedAt", time.Hour-2*time.Second)
			e.WaitGone(at, claim)
		}
		e.SideBySide(map[string]func(*harness.Checked){
			"bindTimeout": func(e *harness.Checked) {
				e.CreatePool("short", 2, harness.On(member))
				e.Bind(at, "holder", "short", 1)
				e.CreateClaim(at, "late", "short", 2, func(s *atoll.ClaimSpec) { s.BindTimeout = harness.Duration(2 * time.Second) })
				late := e.WaitStanding(at, "late", harness.Standing{Phase: atoll.ClaimFailed, Reason: atoll.ReasonBindTimeout})
				e.Must(harness.Equal(late.Status.FinishedAt.Sub(late.CreationTimestamp.Time) >= 2*time.Second, true))
				e.Bind(at, "next", "short", 1)
				removed(e, late)
			},
			"retention": func(e *harness.Checked) {
				e.CreatePool("brief", 1, harness.On(member))
				e.CreateClaim(at, "brief", "brief", 1, func(s *atoll.ClaimSpec) { s.TTL = harness.Duration(time.Second) })
				ended := e.WaitPhase(at, "brief", atoll.ClaimExpired)
				e.WaitPoolReady("brief")
				e.EditPool("brief", func(s *atoll.PoolSpec) { s.Claims = &atoll.ClaimRules{Retention: harness.Duration(0)} })
				e.WaitGone(at, ended)
			},
			"ttl": func(e *harness.Checked) {
				e.CreatePool("timed", 1, harness.On(member))
				claim := e.Bind(at, "timed", "timed", 1, func(s *atoll.ClaimSpec) { s.TTL = harness.Duration(time.Hour) })
				e.EditClaim(at, "timed", func(s *atoll.ClaimSpec) { s.TTL = harness.Duration(2 * time.Hour) })
				e.Must(harness.Equal(e.WaitStanding(at, "timed", harness.Whole(1, 0)).Status.ExpiresAt.Sub(claim.Status.ExpiresAt.Time), time.Hour))
				backdate(e, "timed", "boundAt", 90*time.Minute)
				e.Consistently("the Claim to outlive its first ttl", time.Second, e.Stands(at, "timed", harness.Whole(1, 0)))
				backdate(e, "timed", "boundAt", 2*time.Hour-time.Second)
				expired := e.WaitStanding(at, "timed", harness.Standing{Phase: atoll.ClaimExpired, Reason: atoll.ReasonExpired})
				e.Must(harness.Equal(expired.Status.FinishedAt.Before(expired.Status.ExpiresAt), false))
				e.WaitReplicasGone(claim.Status.Replicas...)
				removed(e, expired)
			},
			"completion": func(e *harness.Checked) {
				e.CreatePool("jobs", 2, harness.On(member), harness.Pod(runningOnce))
				held := e.Bind(at, "jobs", "jobs", 2).Status.Replicas
				e.SetPodStatus(member, held[0].Pods[0].Name, harness.Exited(0, "Completed"))
				e.Must(harness.Equal(e.WaitStanding(at, "jobs", harness.Whole(1, 0)).Status.CompletedReplicas, 1))
				e.WaitPool("jobs", "to refill", func(p *atoll.Pool) error { return harness.Equal(p.Status.AvailableReplicas, 1) })
				e.Must(harness.Equal(e.GetClaim(at, "jobs").Status.Replicas, held[1:]))
				e.SetPodStatus(member, held[1].Pods[0].Name, harness.Exited(0, "Completed"))
				done := e.WaitStanding(at, "jobs", harness.Standing{Phase: atoll.ClaimCompleted, Reason: atoll.ReasonCompleted})
				e.Must(harness.Equal(done.Status.CompletedReplicas, 2))
				e.WaitReplicasGone(held...)
				removed(e, done)
			},
		})
	})
}

func TestBufferFollowsClaimsFromZeroAndBack(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		e.CreatePool("pool", 0, harness.On(member, e.Members[1]), func(s *atoll.PoolSpec) {
			s.MaxReplicas, s.Buffer = new(int32(7)), &atoll.Buffer{Percent: 50, Max: new(int32(2)), ScaleDownDelay: harness.Duration(time.Second)}
		})
		sized := func(claimed, idle int32) {
			e.WaitPool("pool", fmt.Sprintf("to have %d claimed and %d idle", claimed, idle), func(p *atoll.Pool) error {
				s := p.Status
				return harness.Equal([]int32{s.DesiredReplicas, s.Replicas, s.ClaimedReplicas, s.AvailableReplicas}, []int32{claimed + idle, claimed + idle, claimed, idle})
			})
		}
		sized(0, 0)
		e.Bind(at, "cold", "pool", 1)
		sized(1, 1)
		e.Bind(at, "more", "pool", 4)
		sized(5, 2)
		e.Bind(at, "rest", "pool", 2)
		sized(7, 0)
		e.CreateClaim(at, "beyond", "pool", 1)
		e.WaitStanding(at, "beyond", harness.Waiting(atoll.ReasonPoolExhausted))
		for _, name := range []string{"beyond", "cold", "more", "rest"} {
			e.Release(at, name)
		}
		sized(0, 0)
		e.WaitSpread("pool", 0, 0)
	})
}

func TestDeletedPoolWaitsForItsClaimsAndPassesNothingOn(t *testing.T) {
	onHubAndMember(t, func(e *harness.Checked, at, member *harness.Cluster) {
		pool := e.CreatePool("pool", 4, harness.On(member, e.Members[1]))
		e.WaitPoolReady("pool")
		e.Bind(at, "claim", "pool", 1, harness.From(member))
		e.Must(e.Hub.Delete(e.Ctx, pool))
		e.WaitSpread("pool", 1, 0)
		e.CreateClaim(at, "late", "pool", 1)
		e.WaitStanding(at, "late", harness.Waiting(atoll.ReasonPoolNotFound))
		e.Must(e.Stands(at, "claim", harness.Whole(1, 0))())
		e.Must(harness.Equal(e.GetPool("pool").UID, pool.UID))

		e.Release(at, "claim")
		e.WaitGone(e.Hub, pool)
		e.CreatePool("pool", 2, harness.On(member))
		e.WaitStanding(at, "late", harness.Whole(1, 0))
		e.WaitSpread("pool", 2, 0)
	})
}
