package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Silences is what the Leases of a member's nodes have shown. A value never changes once it is published.
type Silences struct {
	// Watched is set while the agent may read the Leases.
	Watched bool
	// ByPeriod has an entry for each nodeSuspicionPeriod that a Share has. That of 0s suspects no node.
	ByPeriod map[time.Duration]Suspicion
	// Deaths holds the last heartbeats of the nodes that Kubernetes has given up as silent.
	Deaths map[string]replica.Death
}

// Suspicion is the verdict under one nodeSuspicionPeriod.
type Suspicion struct {
	// Nodes are Ready, and have not renewed their Leases for the period.
	Nodes sets.Set[string]
	// ClearedAt is when a node that is still Ready last stopped being suspected.
	ClearedAt time.Time
}

// Of returns the verdict that applies to a share.
func (s *Silences) Of(share *work.Share) Suspicion {
	return s.ByPeriod[share.Spec.Failover.GetNodeSuspicionPeriod()]
}

// Suspected returns the nodes that some share suspects, and those that every share does.
func (s *Silences) Suspected() (bySome, byAll sets.Set[string]) {
	for _, suspicion := range s.ByPeriod {
		if bySome == nil {
			byAll = suspicion.Nodes
		}
		bySome, byAll = bySome.Union(suspicion.Nodes), byAll.Intersection(suspicion.Nodes)
	}
	return bySome, byAll
}

// Silences returns what was last published.
func (m *Member) Silences() *Silences { return m.silences.Load() }

// PublishSilences replaces the Silences, and tells the handlers. Only the loop that judges the Leases calls it.
func (m *Member) PublishSilences(cur *Silences) {
	m.silences.Store(cur)
	for _, handler := range m.onSilences {
		handler()
	}
}

// OnSilences registers a handler for changes to the Silences.
func (m *Member) OnSilences(handler func()) {
	m.onSilences = append(m.onSilences, handler)
}
