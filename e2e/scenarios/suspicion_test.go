package scenarios

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func suspectingAfter(period time.Duration) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Failover.NodeSuspicionPeriod = h.Duration(period) }
}

func waitSuspected(e *h.Env, m *h.Cluster, nodes int32) {
	e.T.Helper()
	e.Eventually("the Member to count its suspected nodes", func() error { return h.Equal(e.GetMember(m).Status.SuspectedNodes, nodes) })
}

func TestSilentNodeGivesUpItsIdleReplicasAndCostsNoClaim(t *testing.T) {
	e := h.Exclusive(t)
	const period = 3 * time.Second
	f, m := e.Local(), e.Members[1]
	e.Must(f.StartNodeLeases(e.Ctx, m.Name))
	t.Cleanup(func() { e.Must(f.StopNodeLeases(e.Ctx, m.Name)) })
	e.CreatePool("web", 4, h.On(m), suspectingAfter(period))
	// One replica of this Pool fills a node.
	e.CreatePool("big", 6, suspectingAfter(period), weighted(e, 1, 4, 1), h.Pod(requesting(corev1.ResourceCPU, "7")))
	e.WaitSpread("web", 0, 4, 0)
	node := e.Pods(m, "web")[0].Spec.NodeName
	onNode := func(pod corev1.Pod) bool { return pod.Spec.NodeName == node }
	for name, period := range map[string]time.Duration{"pinned": period, "off": 0, "patient": time.Hour} {
		e.CreatePool(name, 2, h.On(m), suspectingAfter(period), func(s *atoll.PoolSpec) {
			s.Failover.ClaimGracePeriod, s.Failover.NodeGracePeriod = h.Duration(time.Hour), h.Duration(time.Hour)
			s.Template = h.Template(func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node} })
		})
	}
	e.WaitSpread("big", 1, 4, 1)
	e.WaitPoolReady("off")
	e.WaitPoolReady("patient")
	e.WaitPoolReady("pinned")
	before := holdOn(e, m, "pinned", 1)
	web, big, pinned := recordPool(e, "web"), recordPool(e, "big"), recordPool(e, "pinned")

	e.Break(h.NodesSilent, m, node)
	waitSuspected(e, m, 1)
	step(e, "idle replicas move to another node, or else to another member", func(e *h.Env) {
		e.Eventually("web to leave the node", func() error { return h.Equal(slices.ContainsFunc(e.LivePods(m, "web"), onNode), false) })
		e.WaitSpread("web", 0, 4, 0)
		e.WaitSpread("big", h.Any, 3, h.Any)
		e.WaitPoolReady("big")
		e.Must(h.Equal(slices.ContainsFunc(e.LivePods(m, "big"), onNode), false))
		expectBounds(e, web, 4, 8)
		expectBounds(e, big, 6, 8)
	})
	step(e, "only a Pool that does not suspect the node binds there", func(e *h.Env) {
		waitShareReason(e, "pinned", m, atoll.ReasonNodesNotReady, "stopped renewing its Lease", node)
		e.CreateClaim(m, "waits", "pinned", 1)
		e.Bind(m, "off", "off", 1)
		e.Bind(m, "unlucky", "patient", 1)
		e.WaitStanding(m, "waits", h.Waiting(atoll.ReasonPoolExhausted))
		expectUntouched(e, pinned, before)
	})

	restore := e.Break(h.NodesDown, m, node)
	step(e, "at NotReady only what was bound after the last heartbeat is lost", func(e *h.Env) {
		e.WaitClaim(m, "unlucky", "to lose its replica", func(c *atoll.Claim) error { return h.Equal(c.Status.LostReplicas, 1) })
		waitSuspected(e, m, 0)
		e.Must(h.Equal([]int32{e.GetClaim(e.Hub, before.Name).Status.LostReplicas, e.GetClaim(m, "off").Status.LostReplicas}, []int32{0, 0}))
	})
	restore()
	step(e, "with nowhere to go nothing was removed, and it is bound once the node is back", func(e *h.Env) {
		e.WaitStanding(m, "waits", h.Whole(1, 0))
		expectTurnover(e, pinned, 0, 0)
	})

	step(e, "the agent stands down while most nodes are silent", func(e *h.Env) {
		nodes := e.Nodes(m)
		resumeOne, resumeTwo := e.Break(h.NodesSilent, m, nodes[0]), e.Break(h.NodesSilent, m, nodes[1:3]...)
		e.Consistently("no suspicion", period+time.Second, func() error { return h.Equal(e.GetMember(m).Status.SuspectedNodes, 0) })
		resumeTwo()
		waitSuspected(e, m, 1)
		resumeOne()
		waitSuspected(e, m, 0)
	})
}
