// Package metrics gives the hub, the gateway and the agent their Prometheus metrics. docs/metrics.md lists them.
//
// Gauges are read from the tables when they are scraped, so a series ends with its object and a standby has none.
// Counters and histograms follow changes of stored state, so a write that is retried counts once. A label is the name
// of a Pool or Member that exists, of a namespace that a Pool has let in, or one of a fixed set of values: nothing that
// a Claim or an agent chooses.
//
// It is not part of Atoll's Go API.
package metrics

import (
	"context"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/log"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Table is the part of a control.Table that the metrics use. Handlers must be added before it is fed.
type Table[T any] interface {
	List() []T
	Synced() bool
	OnChange(func(old, cur T))
}

// other stands for any value outside a label's fixed set.
const other = "Other"

func oneOf(known []string, value string) string {
	if slices.Contains(known, value) {
		return value
	}
	return other
}

func gauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

func emit[N int | int32 | float64](ch chan<- prometheus.Metric, desc *prometheus.Desc, value N, labels ...string) {
	ch <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

// counter starts every series at zero, or increase() would miss each one's first event.
func counter(name, help, label string, values []string) *prometheus.CounterVec {
	vec := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	for _, value := range values {
		vec.WithLabelValues(value)
	}
	return vec
}

// served holds the collector in use for each member. The registry cannot tell two for one member apart.
var served = struct {
	sync.Mutex
	byMember map[string]prometheus.Collector
}{byMember: map[string]prometheus.Collector{}}

// Serve shows a collector at /metrics until ctx ends, or until another takes its place, as after a new election or a
// new credential. member is the value of a label to add, and empty for the hub.
func Serve(ctx context.Context, member string, collector prometheus.Collector) {
	var registry prometheus.Registerer = runtimemetrics.Registry
	if member != "" {
		registry = prometheus.WrapRegistererWith(prometheus.Labels{"member": member}, registry)
	}
	served.Lock()
	defer served.Unlock()
	if old := served.byMember[member]; old != nil {
		registry.Unregister(old)
	}
	served.byMember[member] = collector
	if err := registry.Register(collector); err != nil {
		log.FromContext(ctx).Error(err, "Cannot serve Atoll's metrics")
	}
	context.AfterFunc(ctx, func() {
		served.Lock()
		defer served.Unlock()
		if served.byMember[member] == collector {
			registry.Unregister(collector)
			delete(served.byMember, member)
		}
	})
}
