package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestRecoveryKeepsToItsTimes(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	e.Local()
	member := e.Members[len(e.Members)-1]
	const wait = 3 * time.Second
	claimedPair := func(e *harness.Checked, pool string, recovery atoll.Recovery) []corev1.Pod {
		e.CreatePool(pool, 1, harness.On(member), groupOf(recovery.Policy, plainRole("main", 1)), func(s *atoll.PoolSpec) { s.Recovery = recovery })
		e.Bind(member, pool, pool, 1)
		return e.Pods(member, pool)
	}
	lostAfterWait := func(e *harness.Checked, pool string, pods []corev1.Pod, change func(*corev1.PodStatus), reason string) {
		start := time.Now()
		e.SetPodStatus(member, pods[1].Name, change)
		e.WaitStanding(member, pool, harness.Whole(1, 1))
		e.Must(harness.Equal(time.Since(start) >= wait, true))
		waitReplaced(e, member, pool, pods, "main-0-0", "main-0-1")
		e.WaitEventOn(e.Hub, pool, "PodFailed", pods[1].Name, reason)
	}
	e.SideBySide(map[string]func(*harness.Checked){
		"a restart within gracePeriod is forgiven": func(e *harness.Checked) {
			pods := claimedPair(e, "forgiven", atoll.Recovery{Policy: atoll.RecoveryGroupRecreate, GracePeriod: harness.Duration(time.Hour)})
			e.SetPodStatus(member, pods[1].Name, harness.Restarted)
			e.WaitPhase(member, "forgiven", atoll.ClaimDegraded)
			e.SetPodStatus(member, pods[1].Name, harness.Readiness(true))
			e.WaitStanding(member, "forgiven", harness.Whole(1, 0))
			e.EditPool("forgiven", func(s *atoll.PoolSpec) { s.Recovery.GracePeriod = harness.Duration(0) })
			e.Consistently("the restart to stay forgiven", wait, e.Stands(member, "forgiven", harness.Whole(1, 0)))
		},
		"a restart beyond gracePeriod is not": func(e *harness.Checked) {
			pods := claimedPair(e, "late", atoll.Recovery{Policy: atoll.RecoveryGroupRecreate, GracePeriod: harness.Duration(wait)})
			lostAfterWait(e, "late", pods, harness.Restarted, "Error")
		},
		"an unready replica runs out timeout": func(e *harness.Checked) {
			pods := claimedPair(e, "unready", atoll.Recovery{Policy: atoll.RecoveryNone, Timeout: harness.Duration(wait)})
			lostAfterWait(e, "unready", pods, harness.Readiness(false), "RecoveryTimeout")
		},
		"a crash loop under None does not": func(e *harness.Checked) {
			pods := claimedPair(e, "looping", atoll.Recovery{Policy: atoll.RecoveryNone, Timeout: harness.Duration(time.Second)})
			e.SetPodStatus(member, pods[1].Name, harness.CrashLooping)
			waitReadyReplicas(e, "looping", 0)
			e.Consistently("the pods to stay", wait, func() error { return harness.Equal(uidsOf(e.LivePods(member, "looping")), uidsOf(pods)) })
			e.SetPodStatus(member, pods[1].Name, harness.Readiness(true))
		},
		"a replica that never starts runs out startupTimeout": func(e *harness.Checked) {
			start := time.Now()
			e.CreatePool("slow", 1, harness.On(member), harness.Pod(harness.StartedByHand), func(s *atoll.PoolSpec) { s.Recovery.StartupTimeout = harness.Duration(wait) })
			e.WaitEventOn(e.Hub, "slow", "PodFailed", "StartupTimeout")
			e.Must(harness.Equal(time.Since(start) >= wait, true))
			e.EditPool("slow", harness.Pod(), func(s *atoll.PoolSpec) { s.Recovery.StartupTimeout = nil })
			e.WaitPoolReady("slow")
		},
		"old deaths do not count against the new group": func(e *harness.Checked) {
			hosts := []string{"main-0-0", "main-0-1", "main-0-2"}
			for pool, policy := range map[string]atoll.RecoveryPolicy{"role": atoll.RecoveryRoleRecreate, "group": atoll.RecoveryGroupRecreate} {
				side := plainRole("side", 0)
				e.CreatePool(pool, 1, harness.On(member), groupOf(policy, plainRole("main", 2), side))
				e.Bind(member, pool, pool, 1)
				replaced := hosts
				if policy == atoll.RecoveryGroupRecreate {
					replaced = append(slices.Clone(hosts), "side-0-0")
				}
				first := e.Pods(member, pool)
				exits := []func(){e.Linger(member, &first[1]), e.Linger(member, &first[2])}
				e.DeletePod(member, &first[0])
				second := waitReplaced(e, member, pool, first, replaced...)
				e.WaitStanding(member, pool, harness.Whole(1, 1))
				e.DeletePod(member, &second[0])
				e.SetPodStatus(member, first[1].Name, harness.Exited(143, "Error"))
				exits[0]()
				e.WaitStanding(member, pool, harness.Whole(1, 2))
				exits[1]()
				e.Consistently("no further recreation", time.Second, e.Stands(member, pool, harness.Whole(1, 2)))
				e.Must(harness.Equal(podsEver(e, pool), 4+2*len(replaced)))
			}
		},
	})
}
