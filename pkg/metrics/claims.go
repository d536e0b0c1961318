package metrics

import (
	"cmp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

var (
	claimsDesc  = gauge("atoll_claims", "Claims, by phase.", "namespace", "pool", "phase")
	waitingDesc = gauge("atoll_claims_waiting", "Claims that are Pending or Degraded, by reason.", "namespace", "pool", "reason")
	oldestDesc  = gauge("atoll_claim_longest_wait_seconds", "How long the longest-waiting Claim has been Pending or Degraded.", "namespace", "pool")
	lackingDesc = gauge("atoll_claims_undelivered", "Claims whose pods lack some of their data, by reason.", "namespace", "pool", "reason")

	lossReasons = []string{atoll.ReasonReplicaLost, atoll.ReasonPreempted, atoll.ReasonMemberUnreachable}
	waitReasons = append([]string{
		atoll.ReasonPoolNotFound, atoll.ReasonPoolExhausted, atoll.ReasonStarting, atoll.ReasonNoEligibleMember,
		atoll.ReasonUnsatisfiable, atoll.ReasonPreempting, atoll.ReasonNotAllowed, atoll.ReasonOverQuota, atoll.ReasonRestored,
	}, lossReasons...)
)

// claims measures the Claims of one cluster, the same way on the hub and on a member.
type claims struct {
	clock   clock.PassiveClock
	table   Table[*atoll.Claim]
	latency prometheus.Histogram
	losses  *prometheus.CounterVec

	mu sync.Mutex
	// asked is when each Claim that was never Bound was first seen. Its creationTimestamp has only whole seconds.
	asked map[types.UID]time.Time
}

func newClaims(clock clock.PassiveClock, table Table[*atoll.Claim]) *claims {
	c := &claims{
		clock: clock, table: table, asked: map[types.UID]time.Time{},
		latency: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "atoll_claim_bind_duration_seconds", Help: "Time from first seeing a Claim to storing it as Bound.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300, 1800},
		}),
		losses: counter("atoll_claim_losses_total", "Replicas that Claims lost, or that lost an address, by reason.", "reason", lossReasons),
	}
	table.OnChange(c.changed)
	return c
}

func pending(claim *atoll.Claim) bool {
	return claim.Status.Phase == "" || claim.Status.Phase == atoll.ClaimPending
}

func (c *claims) changed(old, cur *atoll.Claim) {
	same := old != nil && cur != nil && old.UID == cur.UID
	if same && cur.Status.LastLoss != nil && cur.Status.LostReplicas > old.Status.LostReplicas {
		c.losses.WithLabelValues(oneOf(lossReasons, cur.Status.LastLoss.Reason)).Add(float64(cur.Status.LostReplicas - old.Status.LostReplicas))
	}
	now := c.clock.Now()
	c.mu.Lock()
	defer c.mu.Unlock()
	if old != nil && (!same || !pending(cur)) {
		if asked, ok := c.asked[old.UID]; ok && same && cur.Status.Phase == atoll.ClaimBound {
			c.latency.Observe(now.Sub(asked).Seconds())
		}
		delete(c.asked, old.UID)
	}
	if cur != nil && !same && pending(cur) {
		// One that waited while no process ran is at least as old as the end of the second that it was created in.
		if latest := cur.CreationTimestamp.Add(time.Second); latest.Before(now) {
			now = latest
		}
		c.asked[cur.UID] = now
	}
}

func (c *claims) describe(ch chan<- *prometheus.Desc) {
	ch <- claimsDesc
	ch <- waitingDesc
	ch <- oldestDesc
	ch <- lackingDesc
	c.latency.Describe(ch)
	c.losses.Describe(ch)
}

// collect counts the Claims for Pools that do not exist under empty names, since their makers choose those freely.
func (c *claims) collect(ch chan<- prometheus.Metric, pools map[types.NamespacedName]bool) {
	type series struct {
		pool  types.NamespacedName
		value string
	}
	phases, waiting, lacking, longest := map[series]int{}, map[series]int{}, map[series]int{}, map[types.NamespacedName]time.Duration{}
	for pool := range pools {
		longest[pool] = 0
	}
	for _, claim := range c.table.List() {
		pool := types.NamespacedName{Namespace: claim.GetPoolNamespace(), Name: claim.Spec.Pool}
		if !pools[pool] {
			pool = types.NamespacedName{}
		}
		phases[series{pool, string(cmp.Or(claim.Status.Phase, atoll.ClaimPending))}]++
		if data := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionDataDelivered); data != nil && !claim.Status.Phase.Final() {
			lacking[series{pool, oneOf(deliveryReasons, data.Reason)}]++
		}
		if !pending(claim) && claim.Status.Phase != atoll.ClaimDegraded {
			continue
		}
		reason, since := other, claim.CreationTimestamp
		if ready := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady); ready != nil {
			reason = oneOf(waitReasons, ready.Reason)
			if !pending(claim) {
				since = ready.LastTransitionTime
			}
		}
		waiting[series{pool, reason}]++
		longest[pool] = max(longest[pool], c.clock.Since(since.Time))
	}
	for desc, counted := range map[*prometheus.Desc]map[series]int{claimsDesc: phases, waitingDesc: waiting, lackingDesc: lacking} {
		for s, n := range counted {
			emit(ch, desc, n, s.pool.Namespace, s.pool.Name, s.value)
		}
	}
	for pool, wait := range longest {
		emit(ch, oldestDesc, wait.Seconds(), pool.Namespace, pool.Name)
	}
	c.latency.Collect(ch)
	c.losses.Collect(ch)
}
