package hublink

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/resources"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

func readyNode(name string, change func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse("4"), "pods": resource.MustParse("10")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	if change != nil {
		change(n)
	}
	return n
}

func trimmedPod(node, cpu string, phase corev1.PodPhase) *corev1.Pod {
	return &corev1.Pod{
		Spec:   corev1.PodSpec{NodeName: node, Overhead: corev1.ResourceList{"cpu": resource.MustParse(cpu)}},
		Status: corev1.PodStatus{Phase: phase},
	}
}

func TestSummaryCountsWhatIsFreeOnUsableNodes(t *testing.T) {
	whole := trimmedPod("gpu", "100m", corev1.PodRunning)
	whole.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"cpu": resource.MustParse("1"), "example.com/gpu": resource.MustParse("3")}}}}
	groups, omitted := Summarize([]*corev1.Node{
		readyNode("empty", nil), readyNode("finished", nil), readyNode("busy", nil), readyNode("overfull", nil),
		readyNode("cordoned", func(n *corev1.Node) { n.Spec.Unschedulable = true }),
		readyNode("down", func(n *corev1.Node) { n.Status.Conditions[0].Status = corev1.ConditionUnknown }),
		readyNode("gpu", func(n *corev1.Node) {
			n.Labels["kind"] = "gpu"
			n.Status.Allocatable["example.com/gpu"] = resource.MustParse("8")
			n.Spec.Taints = []corev1.Taint{{Key: "gpu", Effect: "NoSchedule"}, {Key: "soft", Effect: "PreferNoSchedule"}}
		}),
	}, []*corev1.Pod{
		whole, trimmedPod("busy", "1", corev1.PodRunning), trimmedPod("busy", "500m", corev1.PodPending),
		trimmedPod("finished", "1", corev1.PodSucceeded), trimmedPod("finished", "1", corev1.PodFailed),
		trimmedPod("overfull", "9", corev1.PodRunning), trimmedPod("", "1", corev1.PodPending),
	})
	type free = map[corev1.ResourceName]int64
	want := []work.NodeGroup{{Free: []work.FreeNodes{
		{Nodes: 2, Resources: free{"cpu": 4000, "pods": 10}},
		{Nodes: 1, Resources: free{"cpu": 2500, "pods": 8}},
		{Nodes: 1, Resources: free{"pods": 9}},
	}}, {
		Labels: map[string]atoll.LabelValue{"kind": "gpu"}, Taints: []work.Taint{{Key: "gpu", Effect: "NoSchedule"}},
		Free: []work.FreeNodes{{Nodes: 1, Resources: free{"cpu": 2900, "pods": 9, "example.com/gpu": 5}}},
	}}
	if diff := cmp.Diff(want, groups); diff != "" || omitted != nil {
		t.Errorf("omitted %v; groups (-want +got):\n%s", omitted, diff)
	}
	if groups, omitted := Summarize(nil, nil); groups != nil || omitted != nil {
		t.Errorf("without nodes: %v, %v", groups, omitted)
	}
}

func largeCluster(size, podsEach int) (nodes []*corev1.Node, pods []*corev1.Pod) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range size {
		n := readyNode(fmt.Sprint("node-", i), nil)
		n.Labels = map[string]string{
			"hostname": n.Name, "rack": fmt.Sprint(i / 20), "zone": fmt.Sprint(i % 3), "type": fmt.Sprint(i % 7), "os": "linux",
		}
		n.Status.Allocatable["cpu"], n.Status.Allocatable["pods"] = resource.MustParse("64"), resource.MustParse("110")
		nodes = append(nodes, n)
		for range podsEach {
			pods = append(pods, trimmedPod(n.Name, fmt.Sprint(random.IntN(50_000/podsEach), "m"), corev1.PodRunning))
		}
	}
	return nodes, pods
}

func TestLargeClusterKeepsItsCommonLabelsAndNearlyAllItsRoom(t *testing.T) {
	nodes, pods := largeCluster(5000, 2)
	groups, omitted := Summarize(nodes, pods)
	free, reported := int64(5000*64_000), int64(0)
	for _, p := range pods {
		free -= p.Spec.Overhead.Cpu().MilliValue()
	}
	for _, g := range groups {
		for _, f := range g.Free {
			reported += int64(f.Nodes) * f.Resources["cpu"]
		}
	}
	if !slices.Equal(omitted, []string{"hostname", "rack"}) || len(groups) != 21 || reported > free || reported < free*95/100 {
		t.Errorf("%d groups without %v report %dm of %dm", len(groups), omitted, reported, free)
	}
}

func TestAnyClusterIsBoundedAndNeverOverstated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		pick := func(label string, among ...int) int { return rapid.SampledFrom(among).Draw(t, label) }
		labels, taints, kinds := pick("labels", 3, 150), pick("taints", 0, 2, 17), pick("resources", 1, 20)
		values, prefix := pick("values", 1, 2, 100), strings.Repeat("x", pick("name length", 1, 300))
		nodes := make([]*corev1.Node, pick("nodes", 1, 10, 100))
		for i := range nodes {
			nodes[i] = readyNode(fmt.Sprint(i), func(n *corev1.Node) {
				for key := range labels {
					n.Labels[fmt.Sprint(prefix, key)] = fmt.Sprint(random.IntN(values))
				}
				for key := range random.IntN(taints + 1) {
					n.Spec.Taints = append(n.Spec.Taints,
						corev1.Taint{Key: fmt.Sprint(prefix, key), Value: fmt.Sprint(random.IntN(values)), Effect: "NoExecute"})
				}
				for key := range kinds {
					n.Status.Allocatable[corev1.ResourceName(fmt.Sprint(prefix, key))] =
						*resource.NewQuantity(random.Int64N(1<<random.IntN(62)), resource.DecimalSI)
				}
			})
		}

		groups, omitted := Summarize(nodes, nil)
		if raw, err := json.Marshal(work.Report{Groups: groups, OmittedLabels: omitted}); err != nil ||
			len(raw) > 200<<10 || len(groups) > work.MaxNodeGroups || len(omitted) > maxOmitted {
			t.Fatalf("%d bytes, %d groups, %d omitted labels, %v", len(raw), len(groups), len(omitted), err)
		}
		for _, g := range groups {
			if len(g.Labels) > maxLabels || len(g.Taints) > maxTaints || len(g.Free) > maxRuns {
				t.Fatalf("%d labels, %d taints, %d runs", len(g.Labels), len(g.Taints), len(g.Free))
			}
			members := slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return !describes(g, omitted, n) })
			total := 0
			for _, f := range g.Free {
				enough := slices.DeleteFunc(slices.Clone(members), func(n *corev1.Node) bool { return lacks(n, f) })
				if total += int(f.Nodes); len(f.Resources) > maxResources || len(enough) < int(f.Nodes) {
					t.Fatalf("only %d nodes are as free as %v", len(enough), f)
				}
			}
			if total != len(members) {
				t.Fatalf("a group of %d nodes counts %d", len(members), total)
			}
		}

		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		if again, omittedAgain := Summarize(nodes, nil); !reflect.DeepEqual(groups, again) || !slices.Equal(omitted, omittedAgain) {
			t.Fatal("the order of nodes matters")
		}
	})
}

func describes(g work.NodeGroup, omitted []string, n *corev1.Node) bool {
	if !slices.Equal(g.Taints, cluster.Repelling(n.Spec.Taints)) {
		return false
	}
	for key, value := range n.Labels {
		if known, ok := g.Labels[key]; ok && string(known) != value ||
			!ok && !slices.Contains(omitted, key) && !slices.Contains(omitted, resources.AnyLabel) {
			return false
		}
	}
	return true
}

func lacks(n *corev1.Node, f work.FreeNodes) bool {
	for name, value := range f.Resources {
		if resources.Amount(name, n.Status.Allocatable[name]) < value {
			return true
		}
	}
	return false
}

func BenchmarkSummarize(b *testing.B) {
	for _, size := range []int{200, 5000} {
		b.Run(fmt.Sprint(size, " nodes and 10000 pods"), func(b *testing.B) {
			nodes, pods := largeCluster(size, 10_000/size)
			b.ReportAllocs()
			for b.Loop() {
				Summarize(nodes, pods)
			}
		})
	}
}
