package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func waitSettled(e *h.Env, pool string) {
	e.T.Helper()
	e.WaitPoolCondition(pool, atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonSettled)
}

func TestRolloutStaysWithinItsAllowanceAndSparesClaims(t *testing.T) {
	for name, pace := range map[string]struct{ unavailable, surge int }{"surge": {0, 2}, "in place": {2, 0}, "both": {1, 1}} {
		t.Run(name, func(t *testing.T) {
			e := h.Shared(t)
			e.CreatePool("web", 12, paced(int32(pace.unavailable), int32(pace.surge)), h.Pod(atVersion("1")))
			e.WaitPoolReady("web")
			claim := holdOn(e, e.Members[0], "web", 2)
			history := recordPool(e, "web")

			e.EditPool("web", h.Pod(atVersion("2")))
			waitVersions(e, "web", map[string]int{"1": 2, "2": 10})
			waitSettled(e, "web")
			e.Must(h.Equal(e.GetPool("web").Status.UpdatedReplicas, 10))
			expectBounds(e, history, 12-pace.unavailable, 12+pace.surge)
			expectTurnover(e, history, 10, 10)
			expectUntouched(e, history, claim)

			e.Must(e.Hub.Delete(e.Ctx, claim))
			waitVersions(e, "web", map[string]int{"2": 12})
		})
	}
}

func TestRolloutTakesOneMemberAtATime(t *testing.T) {
	e := h.Shared(t)
	e.CreatePool("web", 6, paced(0, 6), h.Pod(atVersion("1")), func(s *atoll.PoolSpec) { s.Rollout.MaxMembers = new(int32(1)) })
	e.WaitPoolReady("web")
	history := recordPool(e, "web")
	e.EditPool("web", h.Pod(atVersion("2"), startingIn(time.Second/2)))
	waitVersions(e, "web", map[string]int{"2": 6})
	history.Replay(func(pods []h.Change[*corev1.Pod]) {
		starting := sets.New[string]()
		for _, pod := range pods {
			if pod.Object.Status.Phase == corev1.PodPending {
				starting.Insert(pod.Cluster)
			}
		}
		if starting.Len() > 1 {
			e.Fatalf("%v updated at once:\n%s", sets.List(starting), describeHistory(history))
		}
	})
}

func TestPausedRolloutStillScalesAndRepairs(t *testing.T) {
	e := h.Shared(t)
	e.CreatePool("web", 6, h.Pod(atVersion("1")))
	e.WaitPoolReady("web")
	history := recordPool(e, "web")
	e.EditPool("web", h.Pod(atVersion("2")), func(s *atoll.PoolSpec) { s.Rollout.Paused = true })
	e.WaitPoolCondition("web", atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonRolloutPaused)
	e.Must(e.Members[0].Delete(e.Ctx, &e.Pods(e.Members[0], "web")[0]))
	e.EditPool("web", sized(7))
	waitVersions(e, "web", map[string]int{"1": 7})
	expectTurnover(e, history, 2, 1)

	e.EditPool("web", func(s *atoll.PoolSpec) { s.Rollout.Paused = false })
	waitVersions(e, "web", map[string]int{"2": 7})
}

func TestBadImageStallsTheRolloutUntilItIsRolledBack(t *testing.T) {
	e := h.Shared(t)
	e.CreatePool("web", 12, paced(2, 1), h.Pod(atVersion("1")), failbackAfter(0))
	e.WaitPoolReady("web")
	history := recordPool(e, "web")

	e.EditPool("web", h.Pod(atVersion("2"), unpullable))
	e.Must(mentionsAll(e.WaitPoolCondition("web", atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonRolloutStalled), "missing"))
	e.Consistently("the rollout to stay stalled", 7*time.Second, func() error {
		return h.HasCondition(e.GetPool("web").Status.Conditions, atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonRolloutStalled)
	})
	expectTurnover(e, history, 3, 2)

	e.EditPool("web", h.Pod(atVersion("1")))
	e.WaitSpread("web", evenSpread(e, 12)...)
	waitSettled(e, "web")
	expectBounds(e, history, 10, 13)
	expectTurnover(e, history, 5, 5)
}

func TestOldGroupIsRefilledFromItsOwnRevision(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	group := func(version string) func(*atoll.PoolSpec) {
		return func(s *atoll.PoolSpec) {
			s.Roles = []atoll.Role{{Name: "server", Workers: 1, Template: *h.Template(atVersion(version))}}
		}
	}
	e.CreatePool("group", 2, h.On(m), group("1"))
	e.WaitPoolReady("group")
	claim := holdOn(e, m, "group", 1)
	e.EditPool("group", group("2"))
	waitVersions(e, "group", map[string]int{"1": 2, "2": 2})

	victim := &corev1.Pod{ObjectMeta: e.Meta(claim.Status.Replicas[0].Pods[1].Name)}
	e.Must(m.Delete(e.Ctx, victim))
	e.WaitGone(m, victim)
	waitVersions(e, "group", map[string]int{"1": 2, "2": 2})
	e.Must(h.Equal(e.WaitPhase(e.Hub, claim.Name, atoll.ClaimBound).Status.Replicas[0].Name, claim.Status.Replicas[0].Name))
}

func TestNewClaimsPreferTheNewRevision(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("web", 3, h.On(m), paced(0, 1), h.Pod(atVersion("1")))
	e.WaitPoolReady("web")
	// One new pod may be created at most, so both revisions stay on offer.
	e.Must(m.Create(e.Ctx, &corev1.ResourceQuota{ObjectMeta: e.Meta("new"), Spec: corev1.ResourceQuotaSpec{
		Hard: corev1.ResourceList{corev1.ResourceLimitsMemory: resource.MustParse("1Mi")}, Scopes: []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeTerminating},
	}}))
	e.EditPool("web", h.Pod(atVersion("2"), requesting(corev1.ResourceMemory, "1Mi"), func(t *corev1.PodTemplateSpec) { t.Spec.ActiveDeadlineSeconds = new(int64(3600)) }))
	waitVersions(e, "web", map[string]int{"1": 2, "2": 1})

	held := heldPodNames(holdOn(e, m, "web", 1))
	pods := slices.DeleteFunc(e.Pods(m, "web"), func(p corev1.Pod) bool { return !held.Has(p.Name) })
	e.Must(h.Equal(pods[0].Labels["version"], "2"))
}

func TestOnlyAChangeToThePodStartsARollout(t *testing.T) {
	e := h.Shared(t)
	template := func(text string) func(*atoll.PoolSpec) {
		return func(s *atoll.PoolSpec) { s.Template = &runtime.RawExtension{Raw: []byte(text)} }
	}
	container := `"containers":[{"name":"main","image":"` + h.Image() + `","resources":{"requests":{"cpu":`
	e.CreatePool("web", 3, template(`{"spec":{`+container+`"10m"}}}]}}`))
	e.WaitPoolReady("web")
	history := recordPool(e, "web")
	e.EditPool("web", template(`{"metadata":{"labels":{}},"spec":{"volumes":[],`+container+`"0.01"}}}]}}`), quickOnNodes, patchOn(e.Members[0], `{"spec":{}}`),
		func(s *atoll.PoolSpec) {
			s.Recovery.Policy, s.Recycle = atoll.RecoveryGroupRecreate, atoll.RecycleReuse
		})
	waitSettled(e, "web")
	e.Must(h.Equal(e.GetPool("web").Status.UpdatedReplicas, 3))
	expectTurnover(e, history, 0, 0)
}
