// Package suspicion sees a dead node before Kubernetes marks it NotReady, by timing the Lease that its kubelet renews.
//
// A healthy kubelet can be silent for a while, so a stale Lease is a suspicion and never a loss. Under each
// nodeSuspicionPeriod that a share has, these rules apply:
//
//  1. Only a Ready node that has a Lease is judged.
//  2. It is suspected once its Lease has not changed for the period and an uncached read confirms that. It stays so until
//     the Lease changes.
//  3. When most nodes of a member with three or more are that silent, the fault is more likely the control plane's. The
//     agent then stands down, and suspects none.
//  4. Kubelets renew at different moments, so they fall silent and return over about half a period. No new suspicion
//     begins while most nodes have been silent for half the period. Nor does one for half a period after the agent has
//     stood down, or has been unable to read the Leases.
//
// Once Kubernetes has given a node up as silent, its Lease is read again to establish its last heartbeat.
package suspicion

import (
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const (
	// quorumNodes is the size from which a member can tell a fault of its control plane from one of its nodes.
	quorumNodes = 3
	// looksPerPeriod paces the passes while a suspicion waits to see whether most nodes fall silent. A routine renewal wakes nothing.
	looksPerPeriod = 20
)

// node is a node that has a Lease.
type node struct {
	name string
	// heard is when the agent last saw the Lease change.
	heard time.Time
	ready bool
	// givenUpAt is set while the node's Ready condition is Unknown, to when it stopped being Ready.
	givenUpAt time.Time
}

// snapshot is what a verdict is reached from.
type snapshot struct {
	nodes []node
	// total also counts the member's nodes that have no Lease.
	total   int
	periods []time.Duration
	// blind is set after a read of a Lease has failed, and readableAt is when reads last began to succeed.
	blind      bool
	readableAt time.Time
	last       verdict
	confirmed  control.Facts
	now        time.Time
}

// verdict is what to publish, and what the next pass must remember.
type verdict struct {
	cluster.Silences
	pauses map[time.Duration]pause
	// doubts are the Leases that must be read before the verdict can say more.
	doubts []control.Fact
	wakeAt time.Time
}

// pause says whether the agent stands down under one period, and when it last stopped doing so.
type pause struct {
	active  bool
	endedAt time.Time
}

func judge(s *snapshot) verdict {
	v := verdict{pauses: map[time.Duration]pause{}}
	v.ByPeriod, v.Deaths = map[time.Duration]cluster.Suspicion{}, map[string]replica.Death{}
	for _, period := range s.periods {
		if v.ByPeriod[period] = (cluster.Suspicion{}); period > 0 {
			v.suspect(s, period)
		}
	}
	if !slices.ContainsFunc(s.periods, func(period time.Duration) bool { return period > 0 }) {
		return v
	}
	for _, n := range s.nodes {
		death := replica.Death{LastHeartbeat: n.heard, NotReadySince: n.givenUpAt}
		if n.heard.Before(n.givenUpAt) && (s.last.Deaths[n.name] == death || v.sure(s, n, n.givenUpAt.String())) {
			v.Deaths[n.name] = death
		}
	}
	return v
}

// suspect adds the verdict under one period.
func (v *verdict) suspect(s *snapshot, period time.Duration) {
	last, p := s.last.ByPeriod[period], s.last.pauses[period]
	standsDown, mayStandDown := s.mostSilentFor(period), s.mostSilentFor(period/2)
	if p.active && !standsDown {
		p.endedAt = s.now
	}
	p.active = standsDown
	notBefore := control.Latest(p.endedAt, s.readableAt).Add(period / 2)

	cur := cluster.Suspicion{Nodes: sets.New[string](), ClearedAt: last.ClearedAt}
	for _, n := range s.nodes {
		switch {
		case !n.ready:
			continue
		case !control.Due(n.heard.Add(period), s.now, &v.wakeAt), standsDown:
		case last.Nodes.Has(n.name):
			cur.Nodes.Insert(n.name)
		case !control.Due(notBefore, s.now, &v.wakeAt):
		case mayStandDown:
			v.wakeAt = control.Earliest(v.wakeAt, s.now.Add(period/looksPerPeriod))
		case v.sure(s, n, period.String()) && !s.blind:
			cur.Nodes.Insert(n.name)
		}
		if last.Nodes.Has(n.name) && !cur.Nodes.Has(n.name) {
			cur.ClearedAt = s.now
		}
	}
	v.ByPeriod[period], v.pauses[period] = cur, p
}

// mostSilentFor reports whether several Ready nodes, and most of those with a Lease, have been silent for a time.
func (s *snapshot) mostSilentFor(d time.Duration) bool {
	ready, silent := 0, 0
	for _, n := range s.nodes {
		ready, silent = ready+control.OneIf(n.ready), silent+control.OneIf(n.ready && s.now.Sub(n.heard) >= d)
	}
	return s.total >= quorumNodes && silent > 1 && 2*silent > ready
}

// sure reports whether a node's Lease has been read since a period ran out or the node was given up, which the basis names.
// Otherwise it asks for that.
func (v *verdict) sure(s *snapshot, n node, basis string) bool {
	fact := control.FactOf[*coordinationv1.Lease](keyOf(n.name), basis)
	if !s.confirmed.Has(fact) {
		v.doubts = append(v.doubts, fact)
	}
	return s.confirmed.Has(fact)
}

// same reports whether two verdicts would have the rest of the agent do the same.
func same(a, b *cluster.Silences) bool {
	return a.Watched == b.Watched && maps.Equal(a.Deaths, b.Deaths) &&
		maps.EqualFunc(a.ByPeriod, b.ByPeriod, func(x, y cluster.Suspicion) bool { return x.Nodes.Equal(y.Nodes) })
}
