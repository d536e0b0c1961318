package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

var hubReachableDesc = gauge("atoll_agent_hub_reachable", "1 while the agent's heartbeats reach the hub.")

// causes are the usual causes of a recovery, whose series start at zero.
var causes = []string{"Deleted", "Failed", "Finished", "ContainerRestarted", "NodeNotReady", "NodeDeleted"}

// AgentTables are what an agent's metrics for one member are read from.
type AgentTables struct {
	Shares       Table[*work.Share]
	Claims       Table[*atoll.Claim]
	HubReachable func() bool
}

// Agent is an agent's metrics for one member.
type Agent struct {
	tables      AgentTables
	claims      *claims
	recoveries  *prometheus.CounterVec
	preemptions prometheus.Counter
}

// NewAgent returns an agent's metrics for one member. The tables must not have been fed yet.
func NewAgent(clock clock.PassiveClock, tables AgentTables) *Agent {
	a := &Agent{
		tables: tables, claims: newClaims(clock, tables.Claims),
		recoveries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "atoll_recoveries_total", Help: "Replicas that were repaired in place, or lost and replaced, by cause.",
		}, []string{"cause", "outcome"}),
		preemptions: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "atoll_preemptions_total", Help: "Replicas taken from their Claims for one of higher priority.",
		}),
	}
	for _, cause := range causes {
		a.recoveries.WithLabelValues(cause, outcome(true))
		a.recoveries.WithLabelValues(cause, outcome(false))
	}
	return a
}

func outcome(lost bool) string {
	if lost {
		return "lost"
	}
	return "repaired"
}

// Recovered counts a recovery that the Ledger has recorded. The cause is one of the agent's constants.
func (a *Agent) Recovered(cause string, lost bool) {
	a.recoveries.WithLabelValues(cause, outcome(lost)).Inc()
}

// Preempted counts an eviction that the Ledger has recorded.
func (a *Agent) Preempted() { a.preemptions.Inc() }

// Describe implements prometheus.Collector.
func (a *Agent) Describe(ch chan<- *prometheus.Desc) {
	ch <- hubReachableDesc
	a.claims.describe(ch)
	a.recoveries.Describe(ch)
	a.preemptions.Describe(ch)
}

// Collect implements prometheus.Collector.
func (a *Agent) Collect(ch chan<- prometheus.Metric) {
	if !a.tables.Shares.Synced() || !a.tables.Claims.Synced() {
		return
	}
	pools := map[types.NamespacedName]bool{}
	for _, share := range a.tables.Shares.List() {
		pools[types.NamespacedName{Namespace: share.Namespace, Name: share.Spec.Pool.Name}] = true
	}
	emit(ch, hubReachableDesc, control.OneIf(a.tables.HubReachable()))
	a.claims.collect(ch, pools)
	a.recoveries.Collect(ch)
	a.preemptions.Collect(ch)
}
