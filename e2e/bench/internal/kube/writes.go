package kube

import (
	"context"
	"net/http"
	"path"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Writes returns how many writes the API server has answered since it started, failed ones included, by verb and resource,
// as in "PUT claims/status". It leaves out those of Leases. They are read from its metrics, so counting them costs it nothing.
func (c *Cluster) Writes(ctx context.Context) (map[string]float64, error) {
	body, err := c.open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(body)
	writes := map[string]float64{}
	for _, metric := range families["apiserver_request_total"].GetMetric() {
		labels := map[string]string{}
		for _, label := range metric.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		if slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) && labels["resource"] != "leases" && labels["dry_run"] == "" {
			writes[labels["verb"]+" "+path.Join(labels["resource"], labels["subresource"])] += metric.GetCounter().GetValue()
		}
	}
	return writes, err
}
