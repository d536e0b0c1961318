package hublink

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/room"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	"github.com/atoll-dev/atoll/spoke/internal/share"
)

// Changes to pods and shares reach the MemberReport within reportPace, and changes to nodes within promptPace.
const (
	reportPace = time.Second
	promptPace = 20 * time.Millisecond
)

// reporter publishes the MemberReport, when its pacer says that a change is worth a write.
type reporter struct {
	member    *cluster.Member
	hub       *cluster.Hub
	shares    *share.Keeper
	heartbeat *Heartbeat
	// reports is not watched, since only this agent writes its report. recheck has it read from the hub first.
	reports *control.Table[*work.MemberReport]
	recheck atomic.Bool
	pacer   room.Pacer
}

func newReporter(loops *control.Loops, m *cluster.Member, hub *cluster.Hub, heartbeat *Heartbeat, shares *share.Keeper) *reporter {
	r := &reporter{member: m, hub: hub, shares: shares, heartbeat: heartbeat, reports: control.TableOf[work.MemberReport, work.MemberReportList](nil)}
	loop, same := loops.Add("report", 1, r.pass), equality.Semantic.DeepEqual
	wake := func(pace time.Duration, needed bool) {
		if needed {
			loop.WakeAfter(agentKey(m), pace)
		}
	}
	m.Pods.OnChange(func(old, cur *corev1.Pod) {
		wake(reportPace, cluster.Replaced(old, cur) || old.Spec.NodeName != cur.Spec.NodeName || old.Status.Phase != cur.Status.Phase ||
			replica.Live(old) != replica.Live(cur) || !same(old.Spec.Overhead, cur.Spec.Overhead) || disownedAs(old) != disownedAs(cur))
	})
	m.Nodes.OnChange(func(old, cur *corev1.Node) {
		wake(promptPace, cluster.Replaced(old, cur) || !same(old.Labels, cur.Labels) || !same(&old.Spec, &cur.Spec) || !same(&old.Status, &cur.Status) ||
			!same(old.DeletionTimestamp, cur.DeletionTimestamp))
	})
	m.OnSilences(func() { wake(promptPace, true) })
	m.Shares.OnChange(func(old, cur *work.Share) { wake(reportPace, cluster.SpecChanged(old, cur)) })
	hub.Shards.OnChange(func(old, cur *work.PoolShard) { wake(reportPace, cluster.Replaced(old, cur)) })
	hub.Shards.OnSync(func() { wake(0, true) })
	shares.OnSummary(func(obj *work.Share, old, cur *share.Summary) {
		wake(reportPace, hub.Orphan(obj) && !reflect.DeepEqual(old, cur) || !ptr.Equal(old.Priority, cur.Priority) || !reflect.DeepEqual(old.Status.Admitted, cur.Status.Admitted))
	})
	heartbeat.OnRecheck(func() { r.recheck.Store(true); wake(0, true) })
	return r
}

func (r *reporter) pass(ctx context.Context, key control.Key) (time.Time, error) {
	if !r.hub.Shards.Synced() || !r.heartbeat.Holds() {
		return time.Time{}, nil
	}
	if r.recheck.Swap(false) {
		if _, err := r.reports.Refresh(ctx, key); err != nil {
			r.recheck.Store(true)
			return time.Time{}, fmt.Errorf("read the MemberReport: %w", err)
		}
	}
	report, interests := r.read()
	stored, now := r.reports.Get(key), r.member.Env.Clock.Now()
	if stored == nil {
		err := r.reports.Create(ctx, &work.MemberReport{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}, Report: report})
		return time.Time{}, control.Wrap(err, "create the MemberReport")
	}
	var sendAt time.Time
	if r.pacer, sendAt = r.pacer.Next(&stored.Report, &report, interests, now); sendAt.IsZero() || sendAt.After(now) {
		return sendAt, nil
	}
	err := r.reports.Save(ctx, control.Untrack(&work.MemberReport{ObjectMeta: *stored.ObjectMeta.DeepCopy(), Report: report}))
	return time.Time{}, control.Wrap(err, "write the MemberReport")
}

// read returns the report, and the shares that the hub sizes by it.
func (r *reporter) read() (_ work.Report, interests []room.Interest) {
	m := r.member
	pods, nodes, overall := m.Pods.List(), m.NodeHealth.ByName(), m.NodeHealth.Overall()
	report := work.Report{AgentVersion: names.Clip(m.Version, 64), Nodes: work.Count(overall.Total), ReadyNodes: work.Count(overall.Ready), Delivery: m.Delivery}
	nodeList := m.Nodes.List()
	report.Extended = extended(nodeList)
	silences := m.Silences()
	suspected, unusable := silences.Suspected()
	report.SuspectedNodes, report.NodeLeases = work.Count(suspected.Len()), silences.Watched
	nodeList = slices.DeleteFunc(nodeList, func(node *corev1.Node) bool { return unusable.Has(node.Name) })
	report.Groups, report.OmittedLabels = Summarize(nodeList, pods)

	// These are counted from the same list as the free resources, so that the hub counts no pod twice or not at all.
	placed := map[types.UID]int{}
	for _, pod := range pods {
		if _, owner := replica.Owner(pod); owner != "" && replica.RunsOn(pod) && nodes[pod.Spec.NodeName].Ready {
			placed[owner]++
		}
	}
	preemption := newPreemption(nodeList, pods)
	for _, share := range m.Shares.List() {
		if share.DeletionTimestamp != nil {
			continue
		}
		source, summary, layout := share.Spec.Shard.UID, r.shares.Summary(share), m.World(share).Current()
		count := func(list *[]work.PlacedShare, listed bool, replicas int) {
			if listed && len(*list) < work.MaxReportedShares {
				*list = append(*list, work.PlacedShare{Shard: source, Replicas: work.Count(replicas)})
			}
		}
		if r.hub.Orphan(share) {
			report.Orphans = append(report.Orphans, atoll.Orphan{
				Namespace: share.Namespace, Pool: share.Spec.Pool.Name, UID: source, Replicas: int32(summary.Status.Replicas), Claimed: int32(summary.Status.Claimed),
			})
		} else if layout != nil {
			count(&report.Placed, placed[share.UID] > 0, placed[share.UID]/len(layout.Places))
			admitted := layout.As(summary.Status.Admitted)
			interests = append(interests, room.Interest{Shard: source, Layout: admitted, Limit: share.Spec.Limit})
			// A hub of the first release, which sets no allowance, would not store this.
			replicas := preemption.fit(admitted, summary.Priority)
			count(&report.Preempting, replicas > 0 && share.Spec.Allowance != nil, replicas)
		}
	}
	report.Orphans = append(report.Orphans, disowned(pods)...)
	report.Orphans = report.Orphans[:min(len(report.Orphans), work.MaxOrphans)]
	return report, interests
}
