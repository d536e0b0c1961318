package suspicion

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

// pace lets nodes that change together share one pass.
const pace = 20 * time.Millisecond

// Watcher judges the Leases of a member's nodes, and publishes the result as the Member's Silences. It writes to no cluster.
// While all nodes are well it makes one pass whenever the oldest heartbeat could have gone stale, however many nodes there are.
type Watcher struct {
	member *cluster.Member
	leases *Leases

	// These are as in the next snapshot.
	last       verdict
	blind      bool
	readableAt time.Time
}

// New returns a member's Watcher.
func New(loops *control.Loops, m *cluster.Member, leases *Leases) *Watcher {
	w := &Watcher{member: m, leases: leases}
	loop := loops.Add("suspicion", 1, func(ctx context.Context, _ control.Key) (time.Time, error) { return w.Pass(ctx) })
	wake := func() { loop.WakeAfter(control.Key{Name: m.Name}, pace) }
	leases.follow(wake)
	m.Nodes.OnChange(func(old, cur *corev1.Node) {
		if cluster.Replaced(old, cur) || cluster.ReadyCondition(old) != cluster.ReadyCondition(cur) {
			wake()
		}
	})
	m.Shares.OnChange(func(old, cur *work.Share) {
		if cluster.Replaced(old, cur) || old.Spec.Failover.GetNodeSuspicionPeriod() != cur.Spec.Failover.GetNodeSuspicionPeriod() {
			wake()
		}
	})
	wake()
	return w
}

// Pass judges the Leases once, and returns when that is next needed. Only its loop may call it once the loops run.
func (w *Watcher) Pass(ctx context.Context) (time.Time, error) {
	var v verdict
	err := control.Confirm(ctx, w.member.Env, []control.Feed{w.leases.Table}, func(confirmed control.Facts) []control.Fact {
		s, watched := w.read()
		s.confirmed = confirmed
		v = judge(s)
		v.Watched = watched
		return v.doubts
	})
	if w.blind && err == nil {
		w.readableAt = w.member.Env.Clock.Now()
		v.wakeAt = w.readableAt
	}
	logChanges(ctx, &w.last, &v)
	if w.last, w.blind = v, err != nil; !same(w.member.Silences(), &v.Silences) {
		w.member.PublishSilences(&v.Silences)
	}
	return v.wakeAt, err
}

func (w *Watcher) read() (s *snapshot, watched bool) {
	m, periods := w.member, sets.New[time.Duration]()
	m.EachShare(func(share *work.Share) { periods.Insert(share.Spec.Failover.GetNodeSuspicionPeriod()) })
	s = &snapshot{total: m.NodeHealth.Overall().Total, periods: sets.List(periods), blind: w.blind, last: w.last, now: m.Env.Clock.Now()}
	var shortest time.Duration
	if i := slices.IndexFunc(s.periods, func(period time.Duration) bool { return period > 0 }); i >= 0 {
		shortest = s.periods[i]
	}
	heard, listedAt := w.leases.read(shortest)
	s.readableAt = control.Latest(w.readableAt, listedAt)
	health := m.NodeHealth.ByName()
	for _, name := range slices.Sorted(maps.Keys(heard)) {
		n := node{name: name, heard: heard[name], ready: health[name].Ready}
		if obj := m.Nodes.Get(control.Key{Name: name}); obj != nil && cluster.ReadyCondition(obj).Status == corev1.ConditionUnknown {
			n.givenUpAt = health[name].NotReadySince
		}
		s.nodes = append(s.nodes, n)
	}
	return s, !listedAt.IsZero()
}

func logChanges(ctx context.Context, old, cur *verdict) {
	for period, now := range cur.ByPeriod {
		logger, before := log.FromContext(ctx).WithValues("nodeSuspicionPeriod", period.String()), old.ByPeriod[period]
		if nodes := now.Nodes.Difference(before.Nodes); nodes.Len() > 0 {
			logger.Info("Suspecting nodes that have stopped renewing their Leases", "nodes", sets.List(nodes))
		}
		if cur.pauses[period].active && !old.pauses[period].active {
			logger.Info("Suspecting no node, since most have stopped renewing their Leases: check the member's control plane and network")
		} else if nodes := before.Nodes.Difference(now.Nodes); nodes.Len() > 0 {
			logger.Info("No longer suspecting nodes that have renewed their Leases, or are NotReady or gone", "nodes", sets.List(nodes))
		}
	}
}
