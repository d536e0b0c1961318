package cluster

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Nodes is the state of a member's nodes as a whole.
type Nodes struct {
	// Total leaves out the nodes that are joining.
	Total, Ready int
	// OutageSince is set while there are nodes and none is Ready. For a layout, only the nodes that it could use count, and
	// Failed names them.
	OutageSince time.Time
	Failed      []string
	// Silent names the Ready nodes that a layout could use, if there are some and all of them are suspected.
	Silent []string
	// LastLoss is when a node last stopped being Ready or was deleted, and LastGain when one last became usable.
	LastLoss, LastGain time.Time
}

// Unusable reports whether a new pod would find no node, since all that suit it are NotReady or suspected.
func (n *Nodes) Unusable() bool { return !n.OutageSince.IsZero() || len(n.Silent) > 0 }

// NodeHealth times how long each node has been NotReady. A change that the agent sees happen is timed on its own clock,
// which is exact and immune to skew. Only for a node that it finds NotReady does it go by the stored condition.
type NodeHealth struct {
	env   control.Env
	table *control.Table[*corev1.Node]

	mu    sync.Mutex
	nodes map[string]replica.Node
	// conditions holds the Ready condition that each node was last judged by.
	conditions map[string]corev1.NodeCondition
	// snapshot is what ByName returns. It is nil after a change, until it is next asked for.
	snapshot map[string]replica.Node
	overall  Nodes
	// outageEnded restarts the grace period of nodes that are slower to return than the first.
	outageEnded time.Time
}

func newNodeHealth(env control.Env, table *control.Table[*corev1.Node]) *NodeHealth {
	h := &NodeHealth{env: env, table: table, nodes: map[string]replica.Node{}, conditions: map[string]corev1.NodeCondition{}}
	table.OnChange(func(old, cur *corev1.Node) { h.update(cmp.Or(cur, old).Name) })
	return h
}

// ByName returns what is known of each node. The map never changes.
func (h *NodeHealth) ByName() map[string]replica.Node {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.snapshot == nil {
		h.snapshot = maps.Clone(h.nodes)
		for name, node := range h.nodes {
			if !node.Ready && node.NotReadySince.Before(h.outageEnded) {
				node.NotReadySince = h.outageEnded
				h.snapshot[name] = node
			}
		}
	}
	return h.snapshot
}

// Overall returns the state of the nodes as a whole.
func (h *NodeHealth) Overall() Nodes {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.overall
}

func (h *NodeHealth) update(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	now, old, obj := h.env.Clock.Now(), h.nodes[name], h.table.Get(control.Key{Name: name})
	var cur replica.Node
	if obj == nil {
		delete(h.nodes, name)
		delete(h.conditions, name)
	} else {
		cur = judge(obj, old, h.conditions[name], now)
		h.nodes[name], h.conditions[name] = cur, ReadyCondition(obj)
	}
	if cur == old {
		return
	}
	h.snapshot = nil
	h.overall.Total += control.OneIf(cur.Seen && !cur.Joining) - control.OneIf(old.Seen && !old.Joining)

	switch {
	case old.Ready && !cur.Ready:
		h.overall.Ready--
		h.overall.LastLoss = now
	case cur.Ready && !old.Ready:
		h.overall.Ready++
	case cur.Seen && !cur.Ready && !cur.Joining && cur.NotReadySince.After(h.overall.LastLoss):
		h.overall.LastLoss = cur.NotReadySince
	}
	if gained := usableSince(obj, old, cur, now); gained.After(h.overall.LastGain) {
		h.overall.LastGain = gained
	}
	if h.overall.Ready == 0 && h.overall.Total > 0 {
		if h.overall.OutageSince.IsZero() || !old.Seen && h.overall.OutageSince.Before(cur.NotReadySince) {
			h.overall.OutageSince = control.Earliest(cur.NotReadySince, now)
		}
	} else if !h.overall.OutageSince.IsZero() {
		h.overall.OutageSince = time.Time{}
		if old.Seen {
			h.outageEnded = now
		}
	}
}

func judge(obj *corev1.Node, old replica.Node, last corev1.NodeCondition, now time.Time) replica.Node {
	condition := ReadyCondition(obj)
	node := replica.Node{Seen: true, Ready: condition.Status == corev1.ConditionTrue}
	node.Cordoned, node.Bar = Cordon(obj)
	switch {
	case node.Ready:
	case old.Joining, !old.Seen && neverReady(obj):
		node.Joining = true
	case old.Ready:
		node.NotReadySince = now
	case old.Seen && condition.Status == last.Status && condition.LastTransitionTime.After(last.LastTransitionTime.Time):
		node.NotReadySince = transition(condition, now) // It has recovered and failed again, unseen.
	case old.Seen:
		node.NotReadySince = old.NotReadySince
	default:
		node.NotReadySince = transition(condition, now)
	}
	return node
}

// usableSince returns when a node came to take pods, if this change is that.
func usableSince(obj *corev1.Node, old, cur replica.Node, now time.Time) time.Time {
	switch {
	case !cur.Ready || cur.Cordoned || old.Ready && !old.Cordoned:
		return time.Time{}
	case old.Seen:
		return now
	default:
		return transition(ReadyCondition(obj), now)
	}
}

// transition allows for the stored time having been rounded down to a second, or being in the future.
func transition(c corev1.NodeCondition, now time.Time) time.Time {
	if at := c.LastTransitionTime.Add(time.Second); !c.LastTransitionTime.IsZero() && at.Before(now) {
		return at
	}
	return now
}

// neverReady tells a node that is still joining from one that failed: its kubelet has said nothing, or the same since it
// registered.
func neverReady(node *corev1.Node) bool {
	c := ReadyCondition(node)
	return c.Status != corev1.ConditionUnknown && !c.LastTransitionTime.After(node.CreationTimestamp.Add(time.Second))
}

// ReadyCondition returns a node's Ready condition, which is zero if it has none.
func ReadyCondition(node *corev1.Node) corev1.NodeCondition {
	if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
		return node.Status.Conditions[i]
	}
	return corev1.NodeCondition{}
}
