package check

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// The states around silent nodes that the seeds must reach.
const (
	// BindBesideSuspect is a bind on a member that has a node which the agent must suspect.
	BindBesideSuspect = "a bind beside a suspected node"
	// SuspectAvoided is a pod that is kept off a node.
	SuspectAvoided = "a pod kept off a suspected node"
	// NeverServed is a replica that was bound after the last heartbeat of a node that has failed.
	NeverServed = "a replica bound after its node's last heartbeat"
)

type nodeID struct{ member, name string }

// heartbeats is the history of a node's Lease.
type heartbeats struct {
	// last is zero while there is no Lease.
	last time.Time
	// silences are those that were longer than a working kubelet's, and have ended.
	silences []silence
	// down is while the node is not Ready.
	down period
}

func (c *Checker) onNodeLease(m *cluster.Cluster, node string, removed bool) {
	h := entry(c.heartbeats, nodeID{m.Name, node})
	if length := c.now().Sub(h.last); !h.last.IsZero() && length > cluster.RenewEvery {
		h.silences = append(h.silences, silence{length, c.now()})
	}
	if h.last = c.now(); removed {
		h.last = time.Time{}
	}
}

// AgentStarted records that a member has a new agent process.
func (c *Checker) AgentStarted(name string) { entry(c.members, name).agentStarted = c.now() }

// maySuspect reports whether an agent may believe that a node has been silent for a period.
func (c *Checker) maySuspect(id nodeID, period time.Duration) bool {
	h := entry(c.heartbeats, id)
	return period > 0 && (!h.last.IsZero() && c.now().Sub(h.last) >= period ||
		slices.ContainsFunc(h.silences, func(s silence) bool { return s.length >= period && c.unheard(s.ended) }))
}

// mustSuspect reports whether an agent has to know that a node has been silent for a period, and has no cause to stand down: no
// other node of its member has missed a heartbeat lately.
func (c *Checker) mustSuspect(id nodeID, period time.Duration) bool {
	h, started := entry(c.heartbeats, id), c.members[id.member].agentStarted
	if period == 0 || !c.fair() || h.last.IsZero() || c.unheard(h.last.Add(period)) || c.unheard(started.Add(period)) || c.believed(h.down) {
		return false
	}
	for other, h := range c.heartbeats {
		overdue := other != id && !h.last.IsZero() && c.now().Sub(h.last) > cluster.RenewEvery
		if other.member == id.member && (overdue || slices.ContainsFunc(h.silences, func(s silence) bool { return c.unheard(s.ended.Add(period / 2)) })) {
			return false
		}
	}
	return true
}

// mustStandDown reports whether an agent has to know that most of its three or more nodes have been silent for a period.
func (c *Checker) mustStandDown(m *cluster.Cluster, period time.Duration) bool {
	nodes, silent := m.Nodes(), 0
	for _, node := range nodes {
		if h := entry(c.heartbeats, nodeID{m.Name, node.Name}); !h.last.IsZero() && !c.unheard(h.last.Add(period)) && !c.believed(h.down) {
			silent++
		}
	}
	return c.fair() && !c.unheard(c.rearranged) && len(slices.DeleteFunc(slices.Clone(nodes), joining)) >= 3 && 2*silent > len(nodes)
}

func joining(node *corev1.Node) bool {
	return node.Status.Conditions[0].Status == corev1.ConditionFalse
}

// checkAvoided checks that a new pod is kept off no node but one that has been silent for its Pool's period, and off none while
// the agent must stand down.
func (c *Checker) checkAvoided(m *cluster.Cluster, r *replica, pod *corev1.Pod) error {
	avoided, period := pod.Annotations[work.AnnotationAvoids], c.pools[r.pool].spec.Failover.GetNodeSuspicionPeriod()
	if avoided == "" {
		return nil
	}
	if c.Reached(SuspectAvoided); c.mustStandDown(m, period) {
		return Violated(NoChurn, "%s: pod %s avoids %s, though most nodes are silent together", m.Name, pod.Name, avoided)
	}
	for node := range strings.SplitSeq(avoided, ",") {
		if !c.maySuspect(nodeID{m.Name, node}, period) {
			return Violated(NoChurn, "%s: pod %s is kept off %s, which has not been silent for the Pool's period", m.Name, pod.Name, node)
		}
	}
	return nil
}

// checkNodesOfBind checks that a replica is not bound on a node that the agent must suspect. If the node has failed already,
// unheard, the replica will never serve its holder.
func (c *Checker) checkNodesOfBind(s *share, r *replica, takenBack bool) error {
	if takenBack {
		return nil // Its holder has had it all along.
	}
	r.boundAt = c.now()
	period := s.Spec.Failover.GetNodeSuspicionPeriod()
	for _, node := range s.member.Nodes() {
		id := nodeID{s.member.Name, node.Name}
		there := slices.ContainsFunc(s.member.Pods(), func(pod *corev1.Pod) bool { return r.owns(pod) && pod.Spec.NodeName == node.Name })
		switch h := entry(c.heartbeats, id); {
		case there && period > 0 && !h.last.IsZero() && c.believed(h.down):
			r.fatalAt = c.now()
		case !c.mustSuspect(id, period) || c.unheard(s.CreationTimestamp.Add(time.Second)):
		case there:
			return Violated(StatusIsTrue, "%v was bound though its node %s has been silent for %s", r.id, node.Name, c.now().Sub(h.last))
		default:
			c.Reached(BindBesideSuspect)
		}
	}
	return nil
}

// neverServed reports whether a replica was last bound after a node's last heartbeat, under a Pool that goes by heartbeats.
func (c *Checker) neverServed(r *replica, node string) bool {
	last := entry(c.heartbeats, nodeID{r.id.member, node}).last
	return c.pools[r.pool].spec.Failover.GetNodeSuspicionPeriod() > 0 && !last.IsZero() && r.boundAt.After(last)
}
