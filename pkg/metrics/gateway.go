package metrics

import "github.com/prometheus/client_golang/prometheus"

var (
	agentsDesc = gauge("atoll_gateway_agents", "Agents that are connected to this replica of the gateway.")
	agentDesc  = gauge("atoll_gateway_agent_connected", "1 for each member whose agent is connected to this replica of the gateway.", "member")
)

// Gateway is the metrics of one replica of the gateway.
type Gateway struct {
	agents   func() []string
	reasons  []string
	streams  *prometheus.GaugeVec
	refusals *prometheus.CounterVec
}

// NewGateway returns a gateway's metrics, for these kinds of streams and reasons of refusals. The function
// returns the members whose agents are connected.
func NewGateway(agents func() []string, kinds, reasons []string) *Gateway {
	g := &Gateway{
		agents: agents, reasons: reasons,
		streams:  prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "atoll_gateway_streams", Help: "Open streams, by kind."}, []string{"kind"}),
		refusals: counter("atoll_gateway_refusals_total", "Requests that were refused, by reason.", "reason", reasons),
	}
	for _, kind := range kinds {
		g.streams.WithLabelValues(kind)
	}
	return g
}

// Opened counts a stream until the function that it returns is called.
func (g *Gateway) Opened(kind string) (closed func()) {
	open := g.streams.WithLabelValues(kind)
	open.Inc()
	return open.Dec
}

// Refused counts a refusal.
func (g *Gateway) Refused(reason string) { g.refusals.WithLabelValues(oneOf(g.reasons, reason)).Inc() }

// Describe implements prometheus.Collector.
func (g *Gateway) Describe(ch chan<- *prometheus.Desc) {
	ch <- agentsDesc
	ch <- agentDesc
	g.streams.Describe(ch)
	g.refusals.Describe(ch)
}

// Collect implements prometheus.Collector.
func (g *Gateway) Collect(ch chan<- prometheus.Metric) {
	members := g.agents()
	emit(ch, agentsDesc, len(members))
	for _, member := range members {
		emit(ch, agentDesc, 1, member)
	}
	g.streams.Collect(ch)
	g.refusals.Collect(ch)
}
