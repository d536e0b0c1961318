package hublink

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Reporter publishes the MemberReport, when it has changed.
type Reporter struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (r Reporter) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	if !r.Shards.Synced() {
		return time.Time{}, nil
	}
	if r.ReportInDoubt.Swap(false) {
		if _, err := r.Reports.Refresh(ctx, key); err != nil {
			r.ReportInDoubt.Swap(true)
			return time.Time{}, err
		}
	}
	report, stored := r.read(), r.Reports.Get(key)
	switch {
	case stored == nil:
		return time.Time{}, r.Reports.Create(ctx, &work.MemberReport{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Report: report})
	case equality.Semantic.DeepEqual(&report, &stored.Report):
		return time.Time{}, nil
	default:
		return time.Time{}, r.Reports.Save(ctx, &work.MemberReport{ObjectMeta: *stored.ObjectMeta.DeepCopy(), Report: report})
	}
}

func (r Reporter) read() work.Report {
	pods := r.Pods.List()
	nodes, ready := r.NodeHealth.Counts()
	report := work.Report{AgentVersion: names.Clip(r.Version, 64), Nodes: work.Count(nodes), ReadyNodes: work.Count(ready)}
	report.Groups, report.OmittedLabels = Summarize(r.Nodes.List(), pods)

	// These are counted from the same list as the free resources, so that the hub counts no pod twice or not at all.
	placed := map[types.UID]int{}
	for _, pod := range pods {
		running := pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		if _, owner := replica.Owner(pod); owner != "" && running && r.NodeHealth.Node(pod.Spec.NodeName).Ready {
			placed[owner]++
		}
	}
	for _, listed := range r.Shares.List() {
		share, space := r.Share(control.KeyOf(listed))
		if share == nil {
			continue
		}
		source := share.Spec.Shard.UID
		if r.ShardsOfShare.Len(string(source)) == 0 {
			if status := space.Summary.Get().Status; len(report.Orphans) < work.MaxOrphans {
				report.Orphans = append(report.Orphans, atoll.Orphan{
					Namespace: share.Namespace, Pool: share.Spec.Pool.Name, UID: source, Replicas: int32(status.Replicas), Claimed: int32(status.Claimed),
				})
			}
		} else if layout := r.World(share, space).Current(); layout != nil && placed[share.UID] > 0 && len(report.Placed) < work.MaxReportedShares {
			report.Placed = append(report.Placed, work.PlacedShare{Shard: source, Replicas: work.Count(placed[share.UID] / len(layout.Places))})
		}
	}
	return report
}
