package scenarios

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestCordonThenDrainEmptiesAMember(t *testing.T) {
	e := h.Exclusive(t)
	other, drained := e.Members[0], e.Members[1]
	e.CreatePool("web", 6, h.On(other, drained), failbackAfter(0), h.Pod(startingIn(time.Second/2)))
	e.CreatePool("alone", 1, h.On(drained))
	e.WaitSpread("web", 3, 3)
	e.WaitPoolReady("alone")
	// This Claim may go to any member, and gets the drained one since the other is cordoned for the moment.
	e.EditMember(other, func(m *atoll.Member) { m.Spec.Cordon = true })
	waitShareReason(e, "web", other, atoll.ReasonCordoned)
	e.CreateClaim(e.Hub, "work", "web", 1)
	claim := e.WaitPhase(e.Hub, "work", atoll.ClaimBound)
	e.Must(h.Equal(claim.Status.Replicas[0].Member, drained.Name))
	waitLabelled(e, drained, claim)
	e.EditMember(other, func(m *atoll.Member) { m.Spec.Cordon = false })
	history, alone := recordPool(e, "web"), recordPool(e, "alone")
	waitDrain := func(e *h.Env, left atoll.DrainProgress, done metav1.ConditionStatus, reason string) {
		e.Eventually("the drain's progress", func() error {
			status := e.GetMember(drained).Status
			return errors.Join(h.Equal(status.Drain, &left), h.HasCondition(status.Conditions, atoll.ConditionDrained, done, reason))
		})
	}

	e.EditMember(drained, func(m *atoll.Member) { m.Spec.Cordon = true })
	step(e, "cordon keeps what runs and adds nothing", func(e *h.Env) {
		waitShareReason(e, "web", drained, atoll.ReasonCordoned)
		e.EditPool("web", sized(8))
		e.WaitSpread("web", 5, 3)
		expectTurnover(e, history, 2, 0)
	})

	history = recordPool(e, "web")
	e.EditMember(drained, func(m *atoll.Member) { m.Spec.Cordon, m.Spec.Drain = false, atoll.DrainIdle })
	step(e, "Idle makes before it breaks and spares Claims", func(e *h.Env) {
		e.WaitSpread("web", 7, 1)
		waitDrain(e, atoll.DrainProgress{IdleReplicas: 1, ClaimedReplicas: 1}, metav1.ConditionFalse, atoll.ReasonDraining)
		expectBounds(e, history, 8, 10)
		expectUntouched(e, history, claim)
		expectTurnover(e, alone, 0, 0)
		e.Must(e.Hub.Delete(e.Ctx, e.GetPool("alone")))
	})

	e.EditMember(drained, func(m *atoll.Member) { m.Spec.Drain = atoll.DrainForce })
	step(e, "Force moves Claims too", func(e *h.Env) {
		e.WaitSpread("web", 8, 0)
		waitDrain(e, atoll.DrainProgress{}, metav1.ConditionTrue, atoll.ReasonDrained)
		status := e.WaitPhase(e.Hub, "work", atoll.ClaimBound).Status
		e.Must(errors.Join(h.Equal(status.Replicas[0].Member, other.Name), h.Equal(status.LostReplicas, 1)))
	})

	e.EditMember(drained, func(m *atoll.Member) { m.Spec.Drain = atoll.DrainNone })
	step(e, "afterwards the member is refilled", func(e *h.Env) { e.WaitSpread("web", 4, 4) })
}

func TestIdleReplicasLeaveACordonedNode(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("web", 1, h.On(m))
	for name, spec := range map[string]corev1.NodeSpec{
		"cordoned":           {Unschedulable: true},
		"marked for removal": {Taints: []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}},
	} {
		step(e, name, func(e *h.Env) {
			e.WaitPoolReady("web")
			pod, history := e.Pods(m, "web")[0], recordPool(e, "web")
			set := func(spec corev1.NodeSpec) {
				h.Edit(e, m, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}, func(n *corev1.Node) {
					n.Spec.Unschedulable, n.Spec.Taints = spec.Unschedulable, spec.Taints
				})
			}
			set(spec)
			defer set(corev1.NodeSpec{})
			e.WaitGone(m, pod.DeepCopy())
			e.WaitSpread("web", 1)
			expectBounds(e, history, 1, 2)
		})
	}
}

func TestAPoolDeletedWithOrphansStillRemovesItsIdlePods(t *testing.T) {
	e := h.Shared(t)
	pool := e.CreatePool("web", 1, h.On(e.Members[0]))
	e.WaitPoolReady("web")
	e.Must(e.Hub.Delete(e.Ctx, pool, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	e.WaitLivePods(e.Members[0], "web", 0)
	e.WaitGone(e.Hub, pool)
}
