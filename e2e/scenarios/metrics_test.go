package scenarios

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// scrapeMetrics returns Atoll's series from the process of a cluster, by their name and labels as printed.
func scrapeMetrics(e *harness.Env, c *harness.Cluster) map[string]float64 {
	process, err := e.Local().Process(e.Ctx, c.Name)
	e.Must(err)
	var text []byte
	e.Eventually(c.Name+" to lead and serve its metrics", func() error {
		response, err := http.Get("http://" + process.MetricsAddress + "/metrics")
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		if text, err = io.ReadAll(response.Body); err != nil {
			return err
		}
		return harness.Equal(strings.Contains(string(text), "atoll_claim_losses_total"), true)
	})
	series := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "atoll_") {
			series[name], err = strconv.ParseFloat(value, 64)
			e.Must(err)
		}
	}
	return series
}

func TestMetricsCountWhatHappened(t *testing.T) {
	e := harness.Exclusive(t)
	kept, failed := e.Members[0], e.Members[1]
	start := map[*harness.Cluster]map[string]float64{e.Hub: scrapeMetrics(e, e.Hub), kept: scrapeMetrics(e, kept)}
	names := strings.NewReplacer("POOL", fmt.Sprintf(`namespace=%q,pool="warm"`, e.Namespace), "KEPT", `member="`+kept.Name+`"`, "FAILED", `member="`+failed.Name+`"`)
	rose := func(c *harness.Cluster, want map[string]float64) {
		t.Helper()
		e.Eventually("the metrics of "+c.Name, func() error {
			now := scrapeMetrics(e, c)
			for series, by := range want {
				series = names.Replace(series)
				if value, exists := now[series]; !exists || value-start[c][series] != by {
					return fmt.Errorf("%s went from %v to %v (exists: %t), and should have risen by %v", series, start[c][series], value, exists, by)
				}
			}
			return nil
		})
	}

	e.CreatePool("warm", 2, harness.On(kept, failed), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = harness.Duration(0) })
	e.WaitPoolReady("warm")
	e.Break(harness.NodesDown, failed)
	rose(e.Hub, map[string]float64{
		`atoll_failover_duration_seconds_count{reason="NodesNotReady"}`: 1, `atoll_replicas_moved_total{reason="NodesNotReady"}`: 1,
		`atoll_pool_replicas{POOL,state="idle"}`: 2, `atoll_member_replicas{KEPT,state="idle"}`: 2,
		`atoll_member_nodes{FAILED,state="not_ready"}`: float64(len(e.Nodes(failed))),
	})

	_, pod := e.PodOf(e.Bind(e.Hub, "low", "warm", 2).Status.Replicas[0])
	e.Must(kept.Delete(e.Ctx, pod))
	e.WaitStanding(e.Hub, "low", harness.Whole(2, 1))
	e.Bind(kept, "high", "warm", 1, func(s *atoll.ClaimSpec) { s.Priority, s.PreemptionPolicy = 1, atoll.PreemptLowerPriority })
	rose(e.Hub, map[string]float64{
		`atoll_claim_bind_duration_seconds_count`: 1, `atoll_claims_waiting{POOL,reason="Preempted"}`: 1,
		`atoll_claim_losses_total{reason="ReplicaLost"}`: 1, `atoll_claim_losses_total{reason="Preempted"}`: 1,
	})
	rose(kept, map[string]float64{
		`atoll_claim_bind_duration_seconds_count{KEPT}`: 1, `atoll_preemptions_total{KEPT}`: 1,
		`atoll_recoveries_total{cause="Deleted",KEPT,outcome="lost"}`: 1,
	})
	if age, exists := scrapeMetrics(e, e.Hub)[names.Replace(`atoll_member_report_age_seconds{KEPT}`)]; !exists || age < 0 || age > harness.Patience.Seconds() {
		t.Errorf("the report's age is %v (exists: %t)", age, exists)
	}
}
