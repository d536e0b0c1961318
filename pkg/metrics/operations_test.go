package metrics

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

const dashboards = "../../deploy/dashboards/"

var (
	metricName = regexp.MustCompile(`\batoll_[a-z_]+`)
	selector   = regexp.MustCompile(`\b(atoll_[a-z_]+)\{([^}]*)\}`)
	matcher    = regexp.MustCompile(`(\w+)(?:=~?|![=~])`)
	described  = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)
	histogram  = regexp.MustCompile(`(_duration_seconds)_(bucket|sum|count)$`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// declared returns the labels of every metric, by name.
func declared(t *testing.T) map[string]sets.Set[string] {
	w, descs := newWorld(t), make(chan *prometheus.Desc, 100)
	w.hub.Describe(descs)
	NewGateway(nil, nil, nil).Describe(descs)
	fromHub := len(descs)
	NewAgent(w.clock, AgentTables{Shares: &table[*work.Share]{}, Claims: &w.claims}).Describe(descs)
	all := map[string]sets.Set[string]{}
	for i := range len(descs) {
		m := described.FindStringSubmatch((<-descs).String())
		all[m[1]] = sets.New(strings.Split(m[2], ",")...)
		if i >= fromHub {
			all[m[1]].Insert("member")
		}
	}
	return all
}

func TestEveryMetricAndLabelThatIsNamedExists(t *testing.T) {
	all := declared(t)
	for _, path := range []string{dashboards + "alerts.yaml", dashboards + "atoll.json", "../../docs/metrics.md"} {
		text := read(t, path)
		for _, name := range metricName.FindAllString(text, -1) {
			if all[histogram.ReplaceAllString(name, "$1")] == nil {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
		for _, m := range selector.FindAllStringSubmatch(text, -1) {
			for _, label := range matcher.FindAllStringSubmatch(m[2], -1) {
				if !all[m[1]].Has(label[1]) {
					t.Errorf("%s: %s has no label %s", path, m[1], label[1])
				}
			}
		}
	}
}

func TestEveryMetricAndAlertIsInTheManual(t *testing.T) {
	names := sets.KeySet(declared(t)).Insert(regexp.MustCompile(`\bAtoll[A-Z]\w+`).FindAllString(read(t, dashboards+"alerts.yaml"), -1)...)
	manual := read(t, "../../docs/metrics.md")
	for name := range names {
		if !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("no promtool is on the PATH: make test installs one")
	}
	cmd := exec.Command("promtool", args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", args, err, out)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "check", "rules", dashboards+"alerts.yaml")
	promtool(t, "test", "rules", dashboards+"testdata/alerts_test.yaml")
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(read(t, dashboards+"atoll.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels:", err)
	}
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		for j, target := range panel.Targets {
			rules += fmt.Sprintf("  - {record: panel_%d_%d, expr: %q}\n", i, j, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	path := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(path, []byte(rules), 0o600); err != nil {
		t.Fatal(err)
	}
	promtool(t, "check", "rules", path)
}
