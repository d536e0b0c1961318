package scenarios

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestPoolSpreadsScalesAndGoes(t *testing.T) {
	e := h.Shared(t)
	pool := e.CreatePool("web", 12)
	e.WaitSpread("web", evenSpread(e, 12)...)
	status := e.WaitPoolReady("web").Status
	e.Must(h.Equal([]int32{status.AvailableReplicas, status.UpdatedReplicas, status.UnplacedReplicas}, []int32{12, 12, 0}))
	for _, m := range e.Members {
		share := int32(12 / len(e.Members))
		allowance := atoll.Allowance{Replicas: share, Reserved: share, Epoch: 1}
		e.Must(h.Equal(shareOn(e.GetPool("web"), m), atoll.PoolMember{
			Name: m.Name, Desired: share, Ready: share, Available: share, Allowance: allowance,
		}))
		if member := e.GetMember(m).Status; int(member.Nodes) != len(e.Nodes(m)) || member.ReadyNodes != member.Nodes || member.AgentVersion == "" {
			e.Fatalf("%s has the status %+v", m.Name, member)
		}
	}
	e.WaitPoolCondition("web", atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonSettled)
	history := recordPool(e, "web")

	scale := &autoscalingv1.Scale{ObjectMeta: e.Meta("web"), Spec: autoscalingv1.ScaleSpec{Replicas: 6}}
	e.Must(e.Hub.SubResource("scale").Update(e.Ctx, &atoll.Pool{ObjectMeta: e.Meta("web")}, client.WithSubResourceBody(scale)))
	e.Must(h.Equal(scale.Status.Selector, atoll.LabelPool+"=web"))
	e.WaitSpread("web", evenSpread(e, 6)...)
	expectTurnover(e, history, 0, 6)

	e.Must(e.Hub.Delete(e.Ctx, pool))
	waitNothingLeft(e, "web")
}

func TestPolicyNoneRefillsLostPodsAndLeavesCrashLoops(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("web", 3, h.On(m), func(s *atoll.PoolSpec) { s.Recovery.Timeout = h.Duration(time.Second) })
	e.WaitPoolReady("web")
	pods, history := e.Pods(m, "web"), recordPool(e, "web")
	waitReady := func(n int32) {
		e.WaitPool("web", "to count its Ready replicas", func(p *atoll.Pool) error { return h.Equal(p.Status.ReadyReplicas, n) })
	}

	// Replacements are held back, so that the status has to show each loss.
	admit := e.Intercept(m, h.Writes{Resources: []string{"pods"}, Operations: []registration.OperationType{registration.Create}}, untilStopped)
	e.SetPodStatus(m, pods[0].Name, h.CrashLooping)
	waitReady(2)
	e.Must(m.Delete(e.Ctx, &pods[1]))
	waitReady(1)
	e.SetPodStatus(m, pods[2].Name, h.Exited(137, "OOMKilled"))
	waitReady(0)
	admit()

	waitReady(2)
	e.WaitGone(m, &pods[2])
	waitWarning(e, e.Hub, "PodFailed", pods[2].Name, "OOMKilled", "137")
	e.Consistently("the crash loop to be left alone", 2*time.Second, func() error { return m.Get(e.Ctx, e.Key(pods[0].Name), &corev1.Pod{}) })
	e.SetPodStatus(m, pods[0].Name, h.Readiness(true), func(s *corev1.PodStatus) {
		s.ContainerStatuses[0].State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	})
	waitReady(3)
	expectTurnover(e, history, 2, 2)
}

func untilStopped(ctx context.Context, _ *admissionv1.AdmissionRequest) error {
	<-ctx.Done()
	return nil
}

func TestLargeSlowPoolFillsWithoutOvershoot(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	history := recordPool(e, "slow")
	// The start takes longer than the time after which a pod that cannot start counts against its member.
	e.CreatePool("slow", 60, h.Pod(startingIn(7*time.Second)))
	e.Must(h.Equal(e.WaitPoolReady("slow").Status.Moves, nil))
	e.WaitSpread("slow", evenSpread(e, 60)...)
	expectTurnover(e, history, 60, 0)
}

func TestPoolGoesOnWhileItsLedgerCannotBeWritten(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	e.CreatePool("web", 2, h.On(m))
	e.WaitPoolReady("web")
	claim := holdOn(e, m, "web", 1)
	history := recordPool(e, "web")

	allow := e.Refuse(m, h.Writes{Resources: []string{"ledgers"}})
	idle := slices.DeleteFunc(e.Pods(m, "web"), func(p corev1.Pod) bool { return heldPodNames(claim).Has(p.Name) })
	e.Must(m.Delete(e.Ctx, &idle[0]))
	e.EditPool("web", sized(4))
	e.WaitSpread("web", 4)
	e.Must(h.Equal(e.WaitPoolReady("web").Status.ClaimedReplicas, 1))
	waitShareReason(e, "web", m, atoll.ReasonLedgerUnavailable)
	waitWarning(e, m, "LedgerFailed", "refused by the scenario")

	allow()
	e.WaitPool("web", "to offer its replicas again", func(p *atoll.Pool) error { return h.Equal(p.Status.AvailableReplicas, 3) })
	expectTurnover(e, history, 3, 1)
	expectUntouched(e, history, claim)
}

func TestFailedStatusWritesDelayNoRepair(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	e.CreatePool("web", 2, h.On(m))
	e.WaitPoolReady("web")
	for _, allow := range []func(){
		e.Refuse(e.Hub, h.Writes{Resources: []string{"pools/status"}}),
		e.Refuse(e.Hub, h.Writes{Resources: []string{"poolshards/status"}, Namespace: m.Name, If: "object.spec.pool.namespace == '" + e.Namespace + "'"}),
		e.Refuse(m, h.Writes{Resources: []string{"shares/status"}}),
	} {
		defer allow()
	}
	e.Must(m.Delete(e.Ctx, &e.Pods(m, "web")[0]))
	e.EditPool("web", sized(3))
	e.WaitSpread("web", 3)
}

func TestPoolRecreatedUnderItsNameInheritsNothing(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	creating := make(chan struct{})
	began := sync.OnceFunc(func() { close(creating) })
	admit := e.Intercept(m, h.Writes{Resources: []string{"pods"}, Operations: []registration.OperationType{registration.Create}},
		func(ctx context.Context, request *admissionv1.AdmissionRequest) error {
			began()
			return untilStopped(ctx, request)
		})
	old := e.CreatePool("web", 5, h.On(m), h.Pod(atVersion("old")))
	select {
	case <-creating:
	case <-time.After(h.Patience):
		e.Fatalf("no pod was being created")
	}

	h.Edit(e, e.Hub, old, func(p *atoll.Pool) { p.Finalizers = []string{"example.com/hold"} })
	e.Must(e.Hub.Delete(e.Ctx, old))
	h.Edit(e, e.Hub, old, func(p *atoll.Pool) { p.Finalizers = nil })
	e.WaitGone(e.Hub, old)
	e.CreatePool("web", 2, h.On(m), h.Pod(atVersion("new")))
	admit()

	e.WaitPoolReady("web")
	e.Eventually("the old share to go", func() error { return h.Equal(len(e.Shards("web")), 1) })
	waitVersions(e, "web", map[string]int{"new": 2})
	e.WaitSpread("web", 2)
}
