package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

var (
	hubActiveDesc       = gauge("atoll_hub_active", "1 on the hub process that leads and has read everything, 0 on a standby.")
	poolReadyDesc       = gauge("atoll_pool_ready", "1 if the Pool's Ready condition is true.", "namespace", "pool")
	poolStalledDesc     = gauge("atoll_pool_stalled", "1 if the Pool's spec must be corrected or its rollout has stalled.", "namespace", "pool")
	poolDesiredDesc     = gauge("atoll_pool_desired_replicas", "The size that the Pool should have.", "namespace", "pool")
	poolUnplacedDesc    = gauge("atoll_pool_unplaced_replicas", "Replicas that fit on no member.", "namespace", "pool")
	poolReplicasDesc    = gauge("atoll_pool_replicas", "A Pool's replicas on all members, by state.", "namespace", "pool", "state")
	poolBusyDesc        = gauge("atoll_pool_busy_replicas", "Claimed replicas that are held by a busy pod of their own.", "namespace", "pool")
	poolUndeliveredDesc = gauge("atoll_pool_undelivered", "1 while a dependency of the Pool is not delivered, by reason.", "namespace", "pool", "reason")
	memberReplicasDesc  = gauge("atoll_member_replicas", "A member's replicas of all Pools, by state.", "member", "state")
	connectedDesc       = gauge("atoll_member_connected", "1 if the member's agent reports.", "member")
	nodesDesc           = gauge("atoll_member_nodes", "Nodes last reported, by state.", "member", "state")
	suspectedDesc       = gauge("atoll_member_suspected_nodes", "Ready nodes that have stopped renewing their Leases, as last reported.", "member")
	orphansDesc         = gauge("atoll_member_orphans", "Shares on the member that the hub does not know.", "member")
	reportAgeDesc       = gauge("atoll_member_report_age_seconds", "Time since the member's last heartbeat, by the hub's clock.", "member")

	states = [...]string{"idle", "claimed", "starting", "lost"}

	deliveryReasons = []string{
		atoll.ReasonSourceUnlabelled, atoll.ReasonSourceMissing, atoll.ReasonSourceRefused, atoll.ReasonNameTaken,
		atoll.ReasonDeliveryOff, atoll.ReasonDeliveryFailed,
	}
)

// HubTables are what the hub's metrics are read from.
type HubTables struct {
	Pools   Table[*atoll.Pool]
	Claims  Table[*atoll.Claim]
	Members Table[*atoll.Member]
	// Leases has each agent's, in its member's namespace.
	Leases Table[*coordinationv1.Lease]
}

type hub struct {
	HubTables
	clock  clock.PassiveClock
	claims *claims
	moves  *moves

	mu sync.Mutex
	// heard is when each member's Lease last changed, or was first seen.
	heard map[string]time.Time
}

// NewHub returns the hub's metrics. The tables must not have been fed yet.
func NewHub(clock clock.PassiveClock, tables HubTables) prometheus.Collector {
	h := &hub{
		HubTables: tables, clock: clock, heard: map[string]time.Time{},
		claims: newClaims(clock, tables.Claims), moves: newMoves(clock, tables.Pools),
	}
	tables.Leases.OnChange(func(old, cur *coordinationv1.Lease) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if cur == nil {
			delete(h.heard, old.Namespace)
		} else {
			h.heard[cur.Namespace] = clock.Now()
		}
	})
	return h
}

func (h *hub) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		hubActiveDesc, poolReadyDesc, poolStalledDesc, poolDesiredDesc, poolUnplacedDesc, poolReplicasDesc, poolBusyDesc, poolUndeliveredDesc,
		teamHeldDesc, teamWaitingDesc, teamLimitDesc, memberReplicasDesc, connectedDesc, nodesDesc, suspectedDesc, orphansDesc, reportAgeDesc,
	} {
		ch <- desc
	}
	h.claims.describe(ch)
	h.moves.moved.Describe(ch)
	h.moves.failover.Describe(ch)
}

func (h *hub) Collect(ch chan<- prometheus.Metric) {
	active := h.Pools.Synced() && h.Claims.Synced() && h.Members.Synced()
	emit(ch, hubActiveDesc, control.OneIf(active))
	if !active {
		return
	}
	pools, onMember := map[types.NamespacedName]bool{}, map[string]counts{}
	for _, pool := range h.Pools.List() {
		pools[types.NamespacedName{Namespace: pool.Namespace, Name: pool.Name}] = true
		collectPool(ch, pool)
		for _, share := range pool.Status.Members {
			onMember[share.Name] = onMember[share.Name].plus(share)
		}
	}
	for _, member := range h.Members.List() {
		h.collectMember(ch, member, onMember[member.Name])
	}
	h.claims.collect(ch, pools)
	collectTeams(ch, h.Claims.List(), pools)
	h.moves.moved.Collect(ch)
	h.moves.failover.Collect(ch)
}

// counts has a number of replicas for each of states.
type counts [len(states)]int32

func (c counts) plus(share atoll.PoolMember) counts {
	return counts{c[0] + share.Available, c[1] + share.Claimed, c[2] + share.Starting, c[3] + share.Lost}
}

// collectPool sums over the members, as collectMember does over the Pools: a series for each pair would be too many.
func collectPool(ch chan<- prometheus.Metric, pool *atoll.Pool) {
	s := &pool.Status
	progressing := meta.FindStatusCondition(s.Conditions, atoll.ConditionProgressing)
	stalled := meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionStalled) || progressing != nil && progressing.Reason == atoll.ReasonRolloutStalled
	emit(ch, poolReadyDesc, control.OneIf(meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionReady)), pool.Namespace, pool.Name)
	emit(ch, poolStalledDesc, control.OneIf(stalled), pool.Namespace, pool.Name)
	emit(ch, poolDesiredDesc, s.DesiredReplicas, pool.Namespace, pool.Name)
	emit(ch, poolUnplacedDesc, s.UnplacedReplicas, pool.Namespace, pool.Name)
	emit(ch, poolBusyDesc, s.BusyReplicas, pool.Namespace, pool.Name)
	if c := meta.FindStatusCondition(s.Conditions, atoll.ConditionDelivered); c != nil {
		emit(ch, poolUndeliveredDesc, 1, pool.Namespace, pool.Name, oneOf(deliveryReasons, c.Reason))
	}
	var total counts
	for _, share := range s.Members {
		total = total.plus(share)
	}
	for i, state := range states {
		emit(ch, poolReplicasDesc, total[i], pool.Namespace, pool.Name, state)
	}
}

func (h *hub) collectMember(ch chan<- prometheus.Metric, member *atoll.Member, replicas counts) {
	s := &member.Status
	emit(ch, connectedDesc, control.OneIf(meta.IsStatusConditionTrue(s.Conditions, atoll.ConditionConnected)), member.Name)
	emit(ch, nodesDesc, s.ReadyNodes, member.Name, "ready")
	emit(ch, nodesDesc, max(0, s.Nodes-s.ReadyNodes), member.Name, "not_ready")
	emit(ch, suspectedDesc, s.SuspectedNodes, member.Name)
	emit(ch, orphansDesc, len(s.Orphans), member.Name)
	for i, state := range states {
		emit(ch, memberReplicasDesc, replicas[i], member.Name, state)
	}
	h.mu.Lock()
	heard, known := h.heard[member.Name]
	h.mu.Unlock()
	if s.Silence != nil {
		// This outlasts a restart of the hub.
		heard, known = s.Silence.Since.Time, true
	}
	if known {
		emit(ch, reportAgeDesc, h.clock.Since(heard).Seconds(), member.Name)
	}
}

var (
	failures    = []string{atoll.ReasonNodesNotReady, atoll.ReasonMemberUnreachable}
	moveReasons = append([]string{
		atoll.ReasonRebalanced, atoll.ReasonClaimWaiting, atoll.ReasonDraining, atoll.ReasonNotSelected, atoll.ReasonAtMaximum,
		atoll.ReasonNoRoom, atoll.ReasonUnschedulable, atoll.ReasonNamespaceNotAdmitted, atoll.ReasonQuotaExceeded,
		atoll.ReasonPodRefused, atoll.ReasonImagePullFailed, atoll.ReasonMissingDependency, atoll.ReasonNotScheduled,
		atoll.ReasonStartFailed, atoll.ReasonDeliveryOff,
	}, failures...)
)

// moves counts moved replicas, and times failovers.
type moves struct {
	clock    clock.PassiveClock
	moved    *prometheus.CounterVec
	failover *prometheus.HistogramVec

	mu      sync.Mutex
	outages map[types.UID]outage
}

// outage is a stretch in which a Pool that has lost replicas is not Ready. It is a failover once replicas move.
type outage struct {
	since  time.Time
	reason string
}

func newMoves(clock clock.PassiveClock, pools Table[*atoll.Pool]) *moves {
	m := &moves{
		clock: clock, outages: map[types.UID]outage{},
		moved: counter("atoll_replicas_moved_total", "Replicas moved from one member to another, by reason.", "reason", moveReasons),
		failover: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "atoll_failover_duration_seconds",
			Help:    "Time from a Pool first showing lost replicas to being Ready again, when replicas moved in between.",
			Buckets: []float64{1, 2.5, 5, 7.5, 10, 15, 20, 30, 45, 60, 120, 300, 900},
		}, []string{"reason"}),
	}
	for _, reason := range failures {
		m.failover.WithLabelValues(reason)
	}
	pools.OnChange(m.changed)
	return m
}

func (m *moves) changed(old, cur *atoll.Pool) {
	if old == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	o := m.outages[old.UID]
	delete(m.outages, old.UID)
	if cur == nil || cur.UID != old.UID {
		return
	}
	for _, move := range news(old.Status.Moves, cur.Status.Moves) {
		m.moved.WithLabelValues(oneOf(moveReasons, move.Reason)).Add(float64(max(0, move.Replicas)))
		if slices.Contains(failures, move.Reason) {
			o.reason = move.Reason
		}
	}
	ready := meta.IsStatusConditionTrue(cur.Status.Conditions, atoll.ConditionReady)
	switch {
	case ready && o.reason != "" && !o.since.IsZero():
		m.failover.WithLabelValues(o.reason).Observe(m.clock.Since(o.since).Seconds())
	case ready:
	case !o.since.IsZero():
		m.outages[cur.UID] = o
	case o.reason != "" || lost(cur) > lost(old):
		o.since = m.clock.Now()
		m.outages[cur.UID] = o
	}
}

func lost(pool *atoll.Pool) (n int32) {
	for _, share := range pool.Status.Members {
		n += share.Lost
	}
	return n
}

// news returns the moves that are in cur and not in old.
func news(old, cur []atoll.Move) (added []atoll.Move) {
	old = slices.Clone(old)
	for _, move := range cur {
		if i := slices.IndexFunc(old, func(o atoll.Move) bool { return equality.Semantic.DeepEqual(o, move) }); i >= 0 {
			old = slices.Delete(old, i, i+1)
		} else {
			added = append(added, move)
		}
	}
	return added
}
