package scenarios

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	atollclient "github.com/atoll-dev/atoll/pkg/client"
)

func waitDisruption(e *h.Env, at *h.Cluster, reason string, words ...string) {
	e.T.Helper()
	e.WaitClaim(at, "job", "to be warned of "+reason, func(claim *atoll.Claim) error {
		c := ptr.Deref(meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionDisruption), metav1.Condition{})
		return errors.Join(h.Equal(c.Reason, reason), mentionsAll(c.Message, words...), h.Equal(h.StandingOf(claim), h.Whole(1, 0)))
	})
}

func TestAHolderIsWarnedBeforeAPlannedLossAndForceAfterEndsADrain(t *testing.T) {
	e := h.Exclusive(t)
	m := e.Members[0]
	nodes, onThem := reserveNodes(e, m, 1, fleet.NodeSpec{})
	e.CreatePool("jobs", 2, h.On(m), h.Pod(onThem))
	holders := []*h.Cluster{e.Hub, m}
	for _, at := range holders {
		e.Bind(at, "job", "jobs", 1, failOnLoss)
	}
	expect := func(reason string, words ...string) {
		for _, at := range holders {
			waitDisruption(e, at, reason, words...)
		}
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodes[0]}}
	h.Edit(e, m, node, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	expect(atoll.ReasonNodeCordoned, nodes[0])
	h.Edit(e, m, node, func(n *corev1.Node) {
		n.Spec.Unschedulable, n.Spec.Taints = false, []corev1.Taint{{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}}
	})
	expect(atoll.ReasonNodeGoing, nodes[0])
	h.Edit(e, m, node, func(n *corev1.Node) { n.Spec.Taints = nil })
	expect("")

	began := time.Now()
	e.EditMember(m, func(member *atoll.Member) {
		member.Spec.Drain, member.Spec.ForceAfter = atoll.DrainIdle, h.Duration(time.Hour)
	})
	expect(atoll.ReasonMemberDraining, m.Name, "deadline")
	runCommand(e, e.Hub, "atoll explain claim job -n $NS", 0, "Disruption", atoll.ReasonMemberDraining, "deadline")
	claims, err := atollclient.New(e.Hub.Config, e.Namespace)
	e.Must(err)
	job, err := claims.Get(e.Ctx, "job")
	e.Must(err)
	warning, err := job.WaitForDisruption(e.Ctx)
	e.Must(errors.Join(err, h.Equal(warning.Reason, atoll.ReasonMemberDraining), h.Equal(warning.Deadline.Sub(began).Truncate(time.Minute), time.Hour)))

	limit := time.Since(began).Truncate(time.Second) + 2*time.Second
	e.EditMember(m, func(member *atoll.Member) { member.Spec.ForceAfter = h.Duration(limit) })
	for _, at := range holders {
		e.Must(mentionsAll(e.WaitPhase(at, "job", atoll.ClaimFailed).Status.LastLoss.Message, "drained by force"))
		e.Must(h.Equal(time.Since(began) >= limit, true))
	}
}
