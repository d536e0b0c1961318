//go:build upgrade

package upgrade

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// laneKey is the label and the taint of a lane's nodes.
const laneKey = "lane"

// lane sends replicas and Claims from one member to another. It has a node of its own on each, so that it can fail one
// and harm nothing else.
type lane struct {
	name     string
	from, to *h.Cluster
	// failing is the lane's node on from.
	failing string
}

// newLane adds a lane's nodes, and the Pool of two that it claims from in every stage.
func newLane(e *h.Checked, name string, from, to *h.Cluster) lane {
	e.T.Helper()
	addNode := func(m *h.Cluster) string {
		nodes, err := e.Local().AddNodes(e.Ctx, m.Name, 1, fleet.NodeSpec{
			Labels: map[string]string{laneKey: name}, Taints: []corev1.Taint{{Key: laneKey, Effect: corev1.TaintEffectNoSchedule}},
		})
		e.Must(err)
		return nodes[0]
	}
	addNode(to)
	e.CreatePool(name, 2, h.On(from, to))
	return lane{name: name, from: from, to: to, failing: addNode(from)}
}

// claimAndRelease fills the lane's Pool, and has a hub Claim and a local one wait for what others release.
func (l lane) claimAndRelease(e *h.Checked) {
	routed, local, nextRouted, nextLocal := l.name+"-routed", l.name+"-local", l.name+"-next-routed", l.name+"-next-local"
	e.WaitPoolReady(l.name)
	givenByHub := e.Bind(e.Hub, routed, l.name, 1, h.From(l.from)).Status.Replicas
	givenLocally := e.Bind(l.to, local, l.name, 1).Status.Replicas

	l.waitClaimed(e, 2)
	e.CreateClaim(e.Hub, nextRouted, l.name, 1)
	e.WaitStanding(e.Hub, nextRouted, h.Waiting(atoll.ReasonPoolExhausted))
	e.Release(l.to, local)
	e.WaitStanding(e.Hub, nextRouted, h.Whole(1, 0))

	// What is released now is on the other member, so it has to move.
	l.waitClaimed(e, 2)
	e.CreateClaim(l.to, nextLocal, l.name, 1)
	e.WaitStanding(l.to, nextLocal, h.Waiting(atoll.ReasonPoolExhausted))
	e.Release(e.Hub, routed)
	e.WaitStanding(l.to, nextLocal, h.Whole(1, 0))

	e.Release(e.Hub, nextRouted)
	e.Release(l.to, nextLocal)
	e.WaitReplicasGone(append(givenByHub, givenLocally...)...)
	l.waitClaimed(e, 0)
}

// waitClaimed waits until the lane's Pool has just its two replicas, with so many claimed. An old agent may bind the spare
// copy of a replica that moves, so the Pool is full only once that has gone.
func (l lane) waitClaimed(e *h.Checked, claimed int32) {
	e.T.Helper()
	e.WaitPool(l.name, "to have no spare replica", func(p *atoll.Pool) error {
		pods := len(e.LivePods(l.from, l.name)) + len(e.LivePods(l.to, l.name))
		return h.Equal([]int32{int32(pods), p.Status.ReadyReplicas, p.Status.ClaimedReplicas}, []int32{2, 2, claimed})
	})
}

// failOver fails the node under a hub Claim, which must get a replica on the other member and count one loss.
func (l lane) failOver(e *h.Checked) {
	name := l.name + "-failover"
	pool := e.CreatePool(name, 2, h.On(l.from), h.Pod(func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeSelector = map[string]string{laneKey: l.name}
		t.Spec.Tolerations = []corev1.Toleration{{Key: laneKey, Operator: corev1.TolerationOpExists}}
	}), func(s *atoll.PoolSpec) {
		s.Failover.NodeGracePeriod, s.Failover.ClaimGracePeriod = h.Duration(time.Second), h.Duration(time.Second)
	})
	e.Bind(e.Hub, name, name, 1)
	e.EditPool(name, h.On(l.from, l.to))
	e.Eventually("the idle replica to move", func() error {
		return h.Equal([]int{len(e.LivePods(l.from, name)), len(e.ReadyPods(l.to, name))}, []int{1, 1})
	})

	restore := e.Break(h.NodesDown, l.from, l.failing)
	e.Must(h.Equal(e.WaitStanding(e.Hub, name, h.Whole(1, 1)).Status.Replicas[0].Member, l.to.Name))
	e.Eventually("the Pool to be whole on "+l.to.Name, func() error { return h.Equal(len(e.ReadyPods(l.to, name)), 2) })

	restore()
	e.Release(e.Hub, name)
	e.Must(e.Hub.Delete(e.Ctx, pool))
	e.WaitGone(e.Hub, pool)
}
