// Package repair measures how fast lost pods are replaced, on their member and on another.
package repair

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	nodes = 3
	// Half of the replicas of the Pool that fails over fill a member's nodes.
	failoverReplicas, failoverCPU = 30, "1500m"
	failoverMargin                = 1500 * time.Millisecond
	deletions                     = 100
)

// Fleet is the fleet that Failover and Replacement need.
var Fleet = fleet.Options{Members: 2, Nodes: nodes, Audit: true}

// Failover times a Pool with default settings, from before the first node fails until all its replicas are Ready on
// healthy nodes.
func Failover(ctx context.Context, f *fleet.Fleet, rounds int, out *report.Report) error {
	const namespace = "failover"
	clusters, err := kube.OfFleet(ctx, f, namespace)
	if err != nil {
		return err
	}
	if _, err := f.AddNodes(ctx, fleet.Member(2), nodes, fleet.NodeSpec{}); err != nil {
		return err
	}
	var pods [2]*kube.View[corev1.Pod]
	for i := range pods {
		if pods[i], err = kube.Watch(ctx, clusters[i+1].Pods(namespace), nil); err != nil {
			return err
		}
	}
	target := report.Millis(new(atoll.Failover).GetNodeGracePeriod() + failoverMargin)
	for _, failing := range []int{nodes, nodes - 1} {
		var times report.Samples
		for range rounds {
			took, err := failOver(ctx, f, clusters[0].Pools(namespace), pods, failing)
			if err != nil {
				return err
			}
			times = append(times, report.Millis(took))
		}
		out.Add(report.Row{
			Measure: fmt.Sprintf("Failover of %d replicas, slowest", failoverReplicas), Subject: fmt.Sprintf("%d of %d nodes down", failing, nodes),
			Value: times.Percentile(100), Unit: "ms",
		}.AtMost(target))
	}
	return nil
}

func failOver(ctx context.Context, f *fleet.Fleet, pools kube.Pools, pods [2]*kube.View[corev1.Pod], failing int) (time.Duration, error) {
	all, err := f.Nodes(ctx, fleet.Member(1))
	if err != nil {
		return 0, err
	}
	var failed []string
	for _, node := range all[:failing] {
		failed = append(failed, node.Name)
	}
	if err := pools.Fill(ctx, kube.NewPool("web", failoverReplicas, failoverCPU)); err != nil {
		return 0, err
	}
	for _, view := range pods {
		if err := view.Await(ctx, "Ready pods on each member", failoverReplicas/2, kube.Ready); err != nil {
			return 0, err
		}
	}

	start := time.Now()
	if err := f.SetNodesReady(ctx, fleet.Member(1), false, failed...); err != nil {
		return 0, err
	}
	healthy := func(pod *corev1.Pod) bool { return kube.Ready(pod) && !slices.Contains(failed, pod.Spec.NodeName) }
	if err := kube.Poll(ctx, "the replicas to be Ready again", 5*time.Millisecond, func() (bool, error) {
		return pods[0].Count(healthy)+pods[1].Count(healthy) >= failoverReplicas, nil
	}); err != nil {
		return 0, err
	}
	took := time.Since(start)

	if err := f.SetNodesReady(ctx, fleet.Member(1), true, failed...); err != nil {
		return 0, err
	}
	if err := pools.Remove(ctx, "web"); err != nil {
		return 0, err
	}
	time.Sleep(2 * time.Second) // The members report their room once a second.
	return took, nil
}

// Replacement times an idle pod's replacement, from before the delete to the watch event that shows the new pod.
func Replacement(ctx context.Context, f *fleet.Fleet, out *report.Report) error {
	const namespace = "replacement"
	clusters, err := kube.OfFleet(ctx, f, namespace)
	if err != nil {
		return err
	}
	pools, pods := clusters[0].Pools(namespace), clusters[1].Pods(namespace)
	if err := pools.Fill(ctx, kube.NewPool("idle", deletions, "10m", fleet.Member(1))); err != nil {
		return err
	}
	view, err := kube.Watch(ctx, pods, nil)
	if err != nil {
		return err
	}
	first, err := pods.List(ctx)
	if err != nil {
		return err
	}
	original := sets.New[types.UID]()
	for i := range first {
		original.Insert(first[i].UID)
	}
	var times report.Samples
	for i := range first {
		start := time.Now()
		if err := pods.Delete(ctx, first[i].Name); err != nil {
			return err
		}
		if err := view.Await(ctx, "new pods", i+1, func(pod *corev1.Pod) bool { return !original.Has(pod.UID) }); err != nil {
			return err
		}
		times = append(times, report.Millis(time.Since(start)))
		if err := view.Await(ctx, "Ready pods", deletions, kube.Ready); err != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
	row := report.Row{Measure: "Delete to replacement created", Subject: "p50", Value: times.Percentile(50), Unit: "ms"}
	out.Add(row)
	row.Subject, row.Value = "p99", times.Percentile(99)
	out.Add(row.AtMost(100))
	return pools.Remove(ctx, "idle")
}
