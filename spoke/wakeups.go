package spoke

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Changes to pods reach the MemberReport within reportPace, and changes to nodes within nodePace.
const (
	reportPace = time.Second
	nodePace   = 20 * time.Millisecond
)

// wakeups says which loops each change to a table concerns.
type wakeups struct{ *cluster.Member }

func (w wakeups) register() {
	w.Pods.OnChange(w.pod)
	w.Nodes.OnChange(w.node)
	w.Namespaces.OnChange(w.namespace)
	w.Services.OnChange(func(old, cur *corev1.Service) { w.nudgeOwner(cmp.Or(cur, old)) })
	w.Shares.OnChange(w.share)
	w.Claims.OnChange(w.claim)
	w.Claims.OnChange(claimstatus.Announcer(w.Env))
	w.Shards.OnChange(w.shard)
	w.Routes.OnChange(w.route)
	w.Shards.OnSync(func() {
		w.Loops.Heartbeat.Wake(w.AgentKey())
		w.Loops.Report.Wake(w.AgentKey())
		for _, share := range w.Shares.List() {
			w.Loops.RouteReleaser.Wake(control.KeyOf(share))
		}
	})
	w.Routes.OnSync(func() {
		for _, share := range w.Shares.List() {
			w.WakeDeciders(control.KeyOf(share))
		}
	})
}

func (w wakeups) nudgeOwner(service *corev1.Service) {
	if name, _ := replica.Owner(service); name != "" {
		w.Nudge(control.Key{Namespace: service.Namespace, Name: name})
	}
}

func (w wakeups) pod(old, cur *corev1.Pod) {
	changed := func(differs func() bool) bool { return old == nil || cur == nil || old.UID != cur.UID || differs() }
	if changed(func() bool {
		return old.Spec.NodeName != cur.Spec.NodeName || old.Status.Phase != cur.Status.Phase || terminating(old) != terminating(cur) ||
			!equality.Semantic.DeepEqual(old.Spec.Overhead, cur.Spec.Overhead)
	}) {
		w.Loops.Report.WakeAfter(w.AgentKey(), reportPace)
	}

	pod := cmp.Or(cur, old)
	if old != nil && cur != nil && len(cur.OwnerReferences) == 0 {
		pod = old
	}
	name, _ := replica.Owner(pod)
	if name == "" {
		return
	}
	key := control.Key{Namespace: pod.Namespace, Name: name}
	if !changed(func() bool {
		return terminating(old) != terminating(cur) || !equality.Semantic.DeepEqual(&old.Status, &cur.Status)
	}) {
		if old.Spec.NodeName != cur.Spec.NodeName || !equality.Semantic.DeepEqual(old.Annotations, cur.Annotations) {
			w.Nudge(key)
		}
		return
	}

	record := w.record(key, pod)
	if record != nil && record.State != work.Lost && failed(old, cur) {
		w.Loops.Keeper.Wake(key)
	} else {
		w.Nudge(key)
	}
	if record != nil && record.Holder != nil {
		w.WakeHolder(key.Namespace, record.Holder.Name, record.Holder.Routed)
	}
}

func (w wakeups) record(key control.Key, pod *corev1.Pod) *work.Replica {
	_, space := w.Share(key)
	ref, ok := replica.RefOf(pod)
	if space == nil || !ok {
		return nil
	}
	if book := space.Ledger.Book(); book != nil {
		return book.Find(ref.Serial)
	}
	return nil
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

// failed reports whether a change is one that a repair follows. A deletionTimestamp alone is: on a dead node the pod
// never goes, and no other event comes.
func failed(old, cur *corev1.Pod) bool {
	return old != nil && (cur == nil || terminating(cur) && !terminating(old) ||
		cur.Status.Phase == corev1.PodFailed || cur.Status.Phase == corev1.PodSucceeded ||
		replica.Restarts(cur) > replica.Restarts(old))
}

func (w wakeups) node(old, cur *corev1.Node) {
	same := old != nil && cur != nil && old.Spec.Unschedulable == cur.Spec.Unschedulable &&
		equality.Semantic.DeepEqual(old.Status.Conditions, cur.Status.Conditions)
	if same && equality.Semantic.DeepEqual(old.Labels, cur.Labels) && equality.Semantic.DeepEqual(old.Spec.Taints, cur.Spec.Taints) &&
		equality.Semantic.DeepEqual(old.Status.Allocatable, cur.Status.Allocatable) {
		return
	}
	w.Loops.Report.WakeAfter(w.AgentKey(), nodePace)
	if same || !w.Nodes.Synced() {
		return
	}
	name := cmp.Or(cur, old).Name
	for _, share := range w.Shares.List() {
		key := control.KeyOf(share)
		w.Loops.Keeper.WakeAfter(key, nodePace)
		for _, pod := range w.PodsOfShare.Get(string(share.UID)) {
			if pod.Spec.NodeName != name {
				continue
			}
			if record := w.record(key, pod); record != nil && record.Holder != nil {
				w.WakeHolder(key.Namespace, record.Holder.Name, record.Holder.Routed)
			}
		}
	}
}

func (w wakeups) namespace(old, cur *corev1.Namespace) {
	if old != nil && cur != nil && old.Labels[atoll.LabelAdmit] == cur.Labels[atoll.LabelAdmit] {
		return
	}
	name := cmp.Or(cur, old).Name
	for _, shard := range w.Shards.List() {
		if shard.Spec.Pool.Namespace == name {
			w.Loops.Link.Wake(control.KeyOf(shard))
			w.WakeShare(cluster.ShareKey(shard.Spec.Pool, cluster.Source(shard)))
		}
	}
	for _, share := range w.Shares.List() {
		if share.Namespace == name {
			w.WakeShare(control.KeyOf(share))
		}
	}
}

func (w wakeups) share(old, cur *work.Share) {
	share := cmp.Or(cur, old)
	source := string(share.Spec.Shard.UID)
	if old != nil && cur != nil && old.UID == cur.UID && old.Generation == cur.Generation {
		w.Loops.Recorder.WakeAfter(control.KeyOf(share), reportPace) // Paced, since two leaders may disagree.
		return
	}
	for _, shard := range w.ShardsOfShare.Get(source) {
		w.Loops.Link.Wake(control.KeyOf(shard))
	}
	if old != nil && cur != nil && old.UID == cur.UID && old.Spec.Closing == cur.Spec.Closing && old.Spec.Rank == cur.Spec.Rank && cur.DeletionTimestamp == nil {
		w.WakeDeciders(control.KeyOf(share))
		return
	}

	// Which share serves a Claim may have changed.
	pool := cluster.PoolKey(share.Namespace, share.Spec.Pool.Name)
	for _, sibling := range w.SharesOfPool.Get(pool) {
		w.WakeDeciders(control.KeyOf(sibling))
	}
	w.wakeLinks(pool)
	for _, claim := range w.ClaimsOfPool.Get(pool) {
		w.Loops.Claims.Wake(control.KeyOf(claim))
	}
	for _, route := range w.RoutesOfShard.Get(source) {
		w.Loops.Routes.Wake(control.KeyOf(route))
	}
	w.Loops.Report.WakeAfter(w.AgentKey(), reportPace)
}

// wakeLinks wakes the links of the shares that bear a Pool's name, since one may have to outrank an orphan.
func (w wakeups) wakeLinks(pool string) {
	for _, share := range w.SharesOfPool.Get(pool) {
		for _, shard := range w.ShardsOfShare.Get(string(share.Spec.Shard.UID)) {
			w.Loops.Link.Wake(control.KeyOf(shard))
		}
	}
}

func (w wakeups) claim(old, cur *atoll.Claim) {
	claim := cmp.Or(cur, old)
	if cur != nil {
		w.Loops.Claims.Wake(control.KeyOf(cur))
	}
	asks := old == nil || cur == nil || old.UID != cur.UID || old.Generation != cur.Generation ||
		old.Status.Phase.Final() != cur.Status.Phase.Final() || old.Status.LostReplicas != cur.Status.LostReplicas
	shares := w.SharesOfPool.Get(cluster.PoolKey(claim.Namespace, claim.Spec.Pool))
	if old != nil && cur != nil && old.Spec.Pool != cur.Spec.Pool {
		shares = append(shares, w.SharesOfPool.Get(cluster.PoolKey(old.Namespace, old.Spec.Pool))...)
	}
	for _, share := range shares {
		w.demand(control.KeyOf(share), w.Loops.ClaimReleaser, asks || len(shares) > 1)
	}
}

func (w wakeups) route(old, cur *work.ClaimRoute) {
	if cur != nil {
		w.Loops.Routes.Wake(control.KeyOf(cur))
	}
	asks := old == nil || cur == nil || old.UID != cur.UID || old.Generation != cur.Generation
	for _, route := range []*work.ClaimRoute{old, cur} {
		if route != nil {
			w.demand(cluster.ShareKey(route.Spec.Pool, route.Spec.Shard), w.Loops.RouteReleaser, asks)
		}
	}
}

// demand wakes a Share for a change to a Claim or route. A new status can only let replicas be released.
func (w wakeups) demand(share control.Key, releaser *control.Loop, asks bool) {
	if _, space := w.Share(share); space != nil {
		space.Rush.Note(w.Env.Clock.Now())
	}
	if asks {
		w.Loops.Allocator.Wake(share)
		w.Nudge(share)
	}
	w.NudgeLoop(releaser, share)
}

func (w wakeups) shard(old, cur *work.PoolShard) {
	if cur != nil {
		w.Loops.Link.Wake(control.KeyOf(cur))
		if old == nil || old.Spec.Failover.GetMemberGracePeriod() != cur.Spec.Failover.GetMemberGracePeriod() {
			w.Loops.Heartbeat.WakeAfter(w.AgentKey(), nodePace)
		}
	}
	if old == nil || cur == nil || old.UID != cur.UID {
		shard := cmp.Or(cur, old)
		w.wakeLinks(cluster.PoolKey(shard.Spec.Pool.Namespace, shard.Spec.Pool.Name))
		w.Loops.RouteReleaser.Wake(cluster.ShareKey(shard.Spec.Pool, cluster.Source(shard)))
		w.Loops.Report.WakeAfter(w.AgentKey(), reportPace)
	}
}
