// Package scrape reads Prometheus metrics.
package scrape

import (
	"context"
	"io"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Sample is one series of a counter or a gauge.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Metrics holds the samples by their metric's name.
type Metrics map[string][]Sample

// Parse reads metrics in the text format.
func Parse(text io.Reader) (Metrics, error) {
	parser, metrics := expfmt.NewTextParser(model.UTF8Validation), Metrics{}
	families, err := parser.TextToMetricFamilies(text)
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			s := Sample{Labels: map[string]string{}, Value: metric.GetCounter().GetValue() + metric.GetGauge().GetValue()}
			for _, label := range metric.GetLabel() {
				s.Labels[label.GetName()] = label.GetValue()
			}
			metrics[name] = append(metrics[name], s)
		}
	}
	return metrics, err
}

// Process reads the metrics of one of Atoll's processes in a fleet.
func Process(ctx context.Context, f *fleet.Fleet, name string) (Metrics, error) {
	process, err := f.Process(ctx, name)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+process.MetricsAddress+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return Parse(response.Body)
}

// Sum adds up the series of a metric that have a label's value. With "" for both, it adds up all.
func (m Metrics) Sum(name, label, value string) (sum float64) {
	for _, s := range m[name] {
		if s.Labels[label] == value {
			sum += s.Value
		}
	}
	return sum
}
