package kube

import (
	"context"
	"net/http"
	"path"
	"slices"

	"github.com/atoll-dev/atoll/e2e/internal/scrape"
)

// Writes returns how many writes the API server has answered since it started, failed ones included, by verb and resource,
// as in "PUT claims/status". It leaves out those of Leases. They are read from its metrics, so counting them costs it nothing.
func (c *Cluster) Writes(ctx context.Context) (map[string]float64, error) {
	body, err := c.open(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	metrics, err := scrape.Parse(body)
	writes := map[string]float64{}
	for _, sample := range metrics["apiserver_request_total"] {
		labels := sample.Labels
		if slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, labels["verb"]) && labels["resource"] != "leases" && labels["dry_run"] == "" {
			writes[labels["verb"]+" "+path.Join(labels["resource"], labels["subresource"])] += sample.Value
		}
	}
	return writes, err
}
