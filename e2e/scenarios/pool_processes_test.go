package scenarios

import (
	"fmt"
	"slices"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestAgentStartsAndRepairsWithTheHubAway(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.LinkCut, h.Killed)
	m := e.Members[0]
	e.CreatePool("web", 3, h.On(m))
	e.WaitPoolReady("web")
	pods, history := e.Pods(m, "web"), recordPool(e, "web")

	heal, start := e.Break(h.LinkCut, m), e.Break(h.Killed, m)
	e.Must(m.Delete(e.Ctx, &pods[0]))
	start()
	e.WaitSpread("web", 3)
	e.Must(m.Delete(e.Ctx, &pods[1]))
	e.WaitSpread("web", 3)

	heal()
	e.EditPool("web", sized(4))
	e.WaitPoolReady("web")
	expectTurnover(e, history, 3, 2)
}

func TestRestartsReplaceNoPodAndKeepTheLastGoodTemplate(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.Killed)
	typo := func(s *atoll.PoolSpec) { s.Template = &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":7}}`)} }
	e.CreatePool("good", 6)
	e.CreatePool("spoiled", 6, h.Pod(atVersion("1")))
	e.CreatePool("bad", 6, typo)
	e.WaitPoolReady("good")
	e.WaitPoolReady("spoiled")
	e.EditPool("spoiled", typo)
	e.WaitPoolCondition("spoiled", atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonInvalidTemplate)
	history := e.RecordPods(nil)

	for _, c := range e.Clusters() {
		e.Restart(c)
	}
	for _, pool := range []string{"good", "spoiled", "bad"} {
		e.EditPool(pool, sized(12))
	}
	e.WaitSpread("good", evenSpread(e, 12)...)
	waitVersions(e, "spoiled", map[string]int{"1": 12})
	for _, pool := range []string{"spoiled", "bad"} {
		e.Must(mentionsAll(e.WaitPoolCondition(pool, atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonInvalidTemplate), "containers"))
	}
	expectTurnover(e, history, 12, 0)
}

func TestLeadersShutDownCleanlyAndHandOver(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[0]
	e.CreatePool("web", 1, h.On(m))
	e.WaitPoolReady("web")
	history := recordPool(e, "web")

	for c, name := range map[*h.Cluster]string{e.Hub: "atoll-hub", m: "atoll-agent-leader"} {
		leases := h.RecordIn[*coordinationv1.Lease](e, "atoll-system", &coordinationv1.LeaseList{}, c)
		e.Must(f.Start(e.Ctx, fleet.Second(c.Name)))
		t.Cleanup(func() { e.Must(f.Stop(e.Ctx, fleet.Second(c.Name))) })
		e.Break(h.Stopped, c)
		process, err := f.Process(e.Ctx, c.Name)
		e.Must(err)
		e.Must(h.Equal(process.Exit, "exit status 0"))
		// With the Lease given up in between, the successor did not have to wait for it to run out.
		e.Eventually("the Lease to change hands", func() error {
			var holders []string
			for _, change := range leases.Changes() {
				if change.Object.Name == name {
					holders = append(holders, ptr.Deref(change.Object.Spec.HolderIdentity, ""))
				}
			}
			return h.Equal(slices.Compact(holders), []string{c.Name, "", fleet.Second(c.Name)})
		})
	}
	e.EditPool("web", sized(2))
	e.WaitPoolReady("web")
	expectTurnover(e, history, 1, 0)
}

func TestSteadyFleetWritesOnlyHeartbeats(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	e.CreatePool("web", 6, func(s *atoll.PoolSpec) { s.Buffer, s.MaxReplicas = &atoll.Buffer{Min: 2}, new(int32(12)) })
	e.CreatePool("group", 3, func(s *atoll.PoolSpec) { s.Roles = []atoll.Role{{Name: "server", Workers: 1, Template: *h.Template()}} })
	e.CreatePool("unplaced", 1, h.Pod(requesting(gpu, "1")))
	holdOn(e, e.Members[0], "web", 1)
	e.CreateClaim(e.Members[1], "local", "web", 1)
	e.CreateClaim(e.Hub, "waiting", "unplaced", 1)
	e.WaitPhase(e.Members[1], "local", atoll.ClaimBound)
	e.WaitPoolReady("web")
	e.WaitPoolReady("group")
	e.WaitOnlyHeartbeats()
}

func TestSharesThatTheHubForgotServeUntilDeleted(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.Stopped)
	m := e.Members[0]
	e.CreatePool("forgotten", 2, h.On(m))
	e.CreatePool("restored", 2, h.On(m))
	e.WaitPoolReady("forgotten")
	e.WaitPoolReady("restored")
	holdOn(e, m, "forgotten", 1)
	history := e.RecordPods(nil)

	// A replaced hub has neither Pool nor PoolShard. One restored from a backup of its Pools makes new PoolShards.
	start := e.Break(h.Stopped, e.Hub)
	forget(e, &e.Shards("forgotten")[0])
	forget(e, &e.Shards("restored")[0])
	forget(e, e.GetPool("forgotten"))
	e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(e.Namespace)))
	start()

	e.Eventually("both orphans to be listed", func() error {
		out, err := e.Atoll(e.Hub, "orphans", "list")
		e.Must(err)
		return mentionsAll(out, e.Namespace+"/forgotten", e.Namespace+"/restored")
	})
	e.WaitSpread("restored", 4)
	expectTurnover(e, history, 2, 0)
	idle := slices.DeleteFunc(e.Pods(m, "forgotten"), func(p corev1.Pod) bool { return p.Labels[atoll.LabelClaim] != "" })
	e.Must(h.Equal(len(idle), 1))
	e.Must(m.Delete(e.Ctx, &idle[0]))
	e.WaitSpread("forgotten", 2)

	_, err := e.Atoll(e.Hub, "orphans", "delete", m.Name, e.Namespace+"/forgotten")
	e.Must(mentionsAll(fmt.Sprint(err), "--force"))
	_, err = e.Atoll(e.Hub, "orphans", "delete", m.Name, e.Namespace+"/forgotten", e.Namespace+"/restored", "--force")
	e.Must(err)
	waitNothingLeft(e, "forgotten")
	e.WaitSpread("restored", 2)
	e.WaitPoolReady("restored")
	e.Eventually("the Member to list no orphan", func() error { return h.Equal(e.GetMember(m).Status.Orphans, nil) })
}
