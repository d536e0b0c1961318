package claims

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/share"
)

func (s *Server) watch() {
	m := s.member
	m.Claims.OnChange(s.claimChanged)
	m.Claims.OnChange(claimstatus.Announcer(m.Env))
	m.Shares.OnChange(s.shareChanged)
	m.OnPod(s.podChanged)
	m.OnNodeHealth(func(share *work.Share, node string) {
		for _, pod := range m.PodsOfShare.Get(string(share.UID)) {
			if pod.Spec.NodeName == node {
				s.podChanged(share, pod, nil, pod)
			}
		}
	})
	m.OnAdmission(func(namespace string) {
		m.EachShare(func(share *work.Share) {
			if share.Namespace == namespace {
				s.wakeAll(share)
			}
		})
	})
	s.hub.Routes.OnChange(s.routeChanged)
	s.hub.Routes.OnSync(func() { m.EachShare(s.wakeDeciders) })
	s.hub.Shards.OnSync(func() { m.EachShare(s.wakeDeciders) })
	s.hub.Shards.OnChange(func(old, cur *work.PoolShard) {
		if cluster.Replaced(old, cur) {
			s.routeReleaser.Wake(m.ShareKeyOf(cmp.Or(cur, old)))
			s.allocator.Wake(m.ShareKeyOf(cmp.Or(cur, old)))
		}
	})
	s.contact.OnContact(func() {
		m.EachShare(s.wakeAll)
		for _, route := range s.hub.Routes.List() {
			s.routes.Wake(control.KeyOf(route))
		}
	})
	s.ledgers.OnChange(s.ledgerChanged)
	s.shares.OnSummary(s.summarized)
	s.watchData()
}

// wakeHolder asks for the status of a Claim or route to be written.
func (s *Server) wakeHolder(share *work.Share, h *work.Holder) {
	if h.Routed {
		s.routes.Wake(s.dir.key(share, h))
	} else if !h.Busy {
		s.claims.Wake(s.dir.key(share, h))
	}
}

func (s *Server) wakeDeciders(share *work.Share) {
	for _, loop := range []*control.Loop{s.allocator, s.evictor, s.marker, s.data, s.claimReleaser, s.routeReleaser} {
		loop.Wake(control.KeyOf(share))
	}
}

func (s *Server) wakeAll(share *work.Share) {
	s.wakeDeciders(share)
	for _, c := range s.dir.claims(share) {
		s.wakeHolder(share, c.Holder(time.Time{}))
	}
}

// nudge wakes loops that read the whole of a share, soon.
func (s *Server) nudge(share *work.Share, loops ...*control.Loop) {
	for _, loop := range loops {
		loop.WakeAfter(control.KeyOf(share), s.member.Pace(share))
	}
}

// summarized wakes the allocator, since a replica can become bindable with no write to the Ledger, as when its node is
// uncordoned. Such a change can also give the marker a pod that was thought lost.
func (s *Server) summarized(obj *work.Share, old, cur *share.Summary) {
	if cur.Status.Available > 0 || !reflect.DeepEqual(old.Status.Obstacle, cur.Status.Obstacle) {
		s.allocator.Wake(control.KeyOf(obj))
	}
	s.marker.Wake(control.KeyOf(obj))
}

func (s *Server) podChanged(share *work.Share, pod, old, cur *corev1.Pod) {
	record := s.ledgers.Of(share).Book().RecordOf(pod)
	if record == nil {
		return
	}
	if record.Holder != nil && (cluster.PodStateChanged(old, cur) || old.Annotations[work.AnnotationRefusal] != cur.Annotations[work.AnnotationRefusal]) {
		s.wakeHolder(share, record.Holder)
	}
	relabelled := old != nil && !maps.Equal(old.Labels, pod.Labels)
	if mismarked(record, pod) || relabelled && damagedLabels(s.member.World(share), record, pod, s.finder(share)(record.Holder)) != nil {
		s.nudge(share, s.marker)
	}
}

// ledgerChanged is the only wake-up that, say, a preemptor gets when its victims' pods were gone before they were evicted.
func (s *Server) ledgerChanged(share *work.Share, changes []ledger.Change) {
	if changes == nil {
		s.wakeAll(share)
		return
	}
	var woken *work.Holder
	for _, c := range changes {
		if c.Action == ledger.Preempted {
			s.metrics.Preempted()
			s.evictor.Wake(control.KeyOf(share))
		}
		if c.Before != nil && c.Before.Holder != nil && c.After != nil && c.After.Busy() {
			s.wakeHolder(share, c.Before.Holder)
		}
		if h := c.Holder(); h != nil && (woken == nil || woken.UID != h.UID) {
			woken = h
			s.wakeHolder(share, h)
		}
	}
	if slices.ContainsFunc(changes, func(c ledger.Change) bool { return c.Action != ledger.Bound }) {
		s.allocator.Wake(control.KeyOf(share))
	}
	if woken != nil {
		// A holder can go between the plan and the write, so the releasers look after a bind too.
		s.nudge(share, s.marker, s.claimReleaser, s.routeReleaser)
	}
}

func (s *Server) shareChanged(old, cur *work.Share) {
	if !cluster.SpecChanged(old, cur) {
		return
	}
	share := cmp.Or(cur, old)
	if !cluster.Replaced(old, cur) && cluster.Precedence(old, cur) == 0 && cur.DeletionTimestamp == nil &&
		reflect.DeepEqual(old.Spec.Claims, cur.Spec.Claims) && old.Spec.Draining == cur.Spec.Draining && old.Spec.EvictAt == cur.Spec.EvictAt {
		s.wakeDeciders(share)
		return
	}
	// Which share serves a Claim may have changed, how long one lasts, or what it is to be warned of.
	for _, sibling := range s.member.Siblings(share) {
		s.wakeDeciders(sibling)
	}
	for _, obj := range s.member.ClaimsOfPool.Get(cluster.PoolKey(share.Namespace, share.Spec.Pool.Name)) {
		s.claims.Wake(control.KeyOf(obj))
	}
	for _, route := range s.hub.RoutesOfShare.Get(string(share.Spec.Shard.UID)) {
		s.routes.Wake(control.KeyOf(route))
	}
}

func (s *Server) claimChanged(old, cur *atoll.Claim) {
	s.claims.Wake(control.KeyOf(cmp.Or(cur, old)))
	asks := cluster.SpecChanged(old, cur) || old.Status.Phase.Final() != cur.Status.Phase.Final() || old.Status.LostReplicas != cur.Status.LostReplicas
	for _, obj := range []*atoll.Claim{old, cur} {
		if obj != nil {
			shares := s.member.SharesOfPool.Get(cluster.PoolKey(obj.Namespace, obj.Spec.Pool))
			for _, share := range shares {
				s.asked(share, s.claimReleaser, asks || len(shares) > 1)
			}
		}
	}
}

func (s *Server) routeChanged(old, cur *work.ClaimRoute) {
	s.routes.Wake(control.KeyOf(cmp.Or(cur, old)))
	for _, route := range []*work.ClaimRoute{old, cur} {
		if route != nil {
			if share := s.member.Share(s.member.ShareKey(route.Spec.Pool, route.Spec.Shard)); share != nil {
				s.asked(share, s.routeReleaser, cluster.SpecChanged(old, cur))
			}
		}
	}
}

// asked wakes a share for a change to a Claim or route. One that asks for nothing new can only let replicas be released.
func (s *Server) asked(share *work.Share, releaser *control.Loop, asks bool) {
	if s.nudge(share, releaser); asks {
		s.allocator.Wake(control.KeyOf(share))
		s.nudge(share, s.marker)
	}
}
