package room

import (
	"fmt"
	"math"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// role is a number of pods with the same limits, and other fields of a pod's spec.
type role struct {
	pods         int
	limits, spec string
}

func layout(t rapid.TB, roles ...role) *revision.Layout {
	t.Helper()
	var stored work.Revision
	text := "grouped: true\nroles:"
	for i, r := range roles {
		text += fmt.Sprintf("\n- {name: r%d, instances: %d, template: {spec: {containers: "+
			"[{name: c, image: i, resources: {limits: {%s}}}], %s}}}", i, r.pods, r.limits, r.spec)
	}
	if err := yaml.UnmarshalStrict([]byte(text), &stored); err != nil {
		t.Fatal(err)
	}
	l, err := revision.Decode(stored)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestFit(t *testing.T) {
	var report work.Report
	if err := yaml.UnmarshalStrict([]byte(`
omittedLabels: [rack]
groups:
- labels: {kind: gpu, generation: "4"}
  taints: [{key: gpu, effect: NoSchedule}]
  free: [{nodes: 2, resources: {cpu: 4000, pods: 10, example.com/gpu: 4}}]
- labels: {kind: plain}
  free: [{nodes: 3, resources: {cpu: 5000, pods: 10}}, {nodes: 1, resources: {cpu: 9000, pods: 1}}]`), &report); err != nil {
		t.Fatal(err)
	}
	const tolerant = "tolerations: [{key: gpu, operator: Exists}], "
	affinity := func(terms ...string) string {
		return tolerant + "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" +
			strings.Join(terms, ",") + "]}}}"
	}
	term := func(key, operator, value string) string {
		return fmt.Sprintf("{matchExpressions: [{key: %s, operator: %s, values: [%s]}]}", key, operator, value)
	}
	for name, tc := range map[string]struct {
		roles    []role
		promised []role
		replicas int32
		want     int32
	}{
		"pod slots, on untainted nodes": {roles: []role{{1, "", ""}}, want: 31},
		"what is left over on a node":   {roles: []role{{1, "cpu: 3", ""}}, want: 4},
		"larger than any node":          {roles: []role{{1, "cpu: 10", ""}}, want: 0},
		"GPUs behind a taint":           {roles: []role{{1, "example.com/gpu: 1", ""}}, want: 0},
		"GPUs, tolerated":               {roles: []role{{1, "example.com/gpu: 1", tolerant}}, want: 8},
		"node selector":                 {roles: []role{{1, "", tolerant + "nodeSelector: {kind: gpu}"}}, want: 20},
		"a label that no node has":      {roles: []role{{1, "", "nodeSelector: {disk: ssd}"}}, want: 0},
		"an omitted label may match":    {roles: []role{{1, "", "nodeSelector: {rack: a}"}}, want: 31},
		"NotIn":                         {roles: []role{{1, "", affinity(term("kind", "NotIn", "gpu"))}}, want: 31},
		"any one term": {
			roles: []role{{1, "", affinity(term("kind", "In", "arm"), term("generation", "Gt", `"3"`))}}, want: 20},
		"selector and affinity both": {
			roles: []role{{1, "", "nodeSelector: {kind: gpu}, " + affinity(term("kind", "In", "plain"))}}, want: 0},
		"an empty term matches nothing": {roles: []role{{1, "", affinity("{}")}}, want: 0},
		"a field may match": {
			roles: []role{{1, "", affinity("{matchFields: [{key: metadata.name, operator: In, values: [a]}]}")}}, want: 51},
		"whole groups":            {roles: []role{{3, "cpu: 2", ""}}, want: 2},
		"shapes share their room": {roles: []role{{1, "cpu: 2", ""}, {1, "cpu: 3", ""}}, want: 3},
		"the choosier shape goes first": {
			roles: []role{{1, "cpu: 1", tolerant}, {1, "cpu: 1, example.com/gpu: 1", tolerant}}, want: 8},
		"promises are deducted": {roles: []role{{1, "cpu: 1", ""}}, promised: []role{{1, "cpu: 2", ""}}, replicas: 3, want: 10},
		"promises beyond the room": {
			roles: []role{{1, "cpu: 1", ""}}, promised: []role{{1, "cpu: 1", ""}}, replicas: math.MaxInt32, want: 0},
		"promises on other nodes": {
			roles: []role{{1, "", ""}}, promised: []role{{1, "example.com/gpu: 1", tolerant}}, replicas: 8, want: 31},
	} {
		t.Run(name, func(t *testing.T) {
			var promised []Demand
			if tc.promised != nil {
				promised = []Demand{{layout(t, tc.promised...), tc.replicas}}
			}
			if got := Fit(&report, promised, layout(t, tc.roles...)); got != tc.want {
				t.Errorf("got %d, want %d", got, tc.want)
			}
		})
	}

	report.OmittedLabels = []string{"*"}
	if got := Fit(&report, nil, layout(t, role{1, "", tolerant + "nodeSelector: {kind: gpu, disk: ssd}"})); got != 20 {
		t.Errorf("with too many omitted labels to list, got %d, want 20", got)
	}
}

func reportOf(free ...work.FreeNodes) *work.Report {
	return &work.Report{Groups: []work.NodeGroup{{Free: free}}}
}

func freeNodes(nodes work.Count, cpu, pods int64) work.FreeNodes {
	return work.FreeNodes{Nodes: nodes, Resources: map[corev1.ResourceName]int64{"cpu": cpu, "pods": pods}}
}

func TestProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var runs, singles []work.FreeNodes
		var cpu int64
		for range rapid.IntRange(0, 5).Draw(t, "runs") {
			f := freeNodes(1, rapid.Int64Range(0, 9000).Draw(t, "cpu"), rapid.Int64Range(0, 20).Draw(t, "slots"))
			n := rapid.IntRange(1, 6).Draw(t, "nodes")
			for range n {
				singles, cpu = append(singles, f), cpu+f.Resources["cpu"]
			}
			f.Nodes = work.Count(n)
			runs = append(runs, f)
		}
		var roles []role
		var each int64
		for range rapid.IntRange(1, 3).Draw(t, "roles") {
			pods, size := rapid.IntRange(1, 3).Draw(t, "pods"), rapid.Int64Range(1, 4000).Draw(t, "size")
			roles, each = append(roles, role{pods, fmt.Sprintf("cpu: %dm", size), ""}), each+int64(pods)*size
		}
		l, promised := layout(t, roles...), rapid.Int32Range(0, 30).Draw(t, "promised")

		all, left := Fit(reportOf(runs...), nil, l), Fit(reportOf(runs...), []Demand{{l, promised}}, l)
		if used := int64(min(promised, all)+left) * each; used > cpu || int64(all)*each > cpu {
			t.Fatalf("%d replicas, or %d after %d promised, need more than the %dm that are free", all, left, promised, cpu)
		}
		if len(roles) == 1 && (left != max(all-promised, 0) || all != Fit(reportOf(singles...), nil, l)) {
			t.Fatalf("pods of one shape are not counted exactly: %d, and %d after %d promised", all, left, promised)
		}
	})
}

func TestAnyReportGivesAnAnswerInRange(t *testing.T) {
	l := layout(t, role{3, "cpu: 1m", ""}, role{500, `cpu: 2m`, ""})
	rapid.Check(t, func(t *rapid.T) {
		report := &work.Report{Groups: make([]work.NodeGroup, rapid.IntRange(0, 70).Draw(t, "groups"))}
		for i := range report.Groups {
			report.Groups[i].Free = []work.FreeNodes{freeNodes(
				work.Count(rapid.Int32().Draw(t, "nodes")), rapid.Int64().Draw(t, "cpu"), rapid.Int64().Draw(t, "slots"))}
		}
		if got := Fit(report, []Demand{{l, rapid.Int32().Draw(t, "promised")}}, l); got < 0 || got > atoll.MaxPoolReplicas {
			t.Fatalf("got %d", got)
		}
	})
	if got := Fit(reportOf(freeNodes(math.MaxInt32, math.MaxInt64, math.MaxInt64)), nil, l); got != atoll.MaxPoolReplicas {
		t.Errorf("the largest report gave %d", got)
	}
}

func BenchmarkFit(b *testing.B) {
	single, group := layout(b, role{1, "cpu: 100m", ""}), layout(b, role{2, "cpu: 1", ""}, role{4, "cpu: 300m", ""})
	for _, runs := range []int{2, 32} {
		var free []work.FreeNodes
		for i := range runs {
			free = append(free, freeNodes(100, int64(8000-100*i), 110))
		}
		report := reportOf(free...)
		for name, l := range map[string]*revision.Layout{"single": single, "group": group} {
			b.Run(fmt.Sprint(name, "/", runs), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					Fit(report, []Demand{{single, 50}}, l)
				}
			})
		}
	}
}
