package check

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// FloorInFailover is reached when make before break is checked while a fault has cost the Pool a replica.
const FloorInFailover = "a healthy replica removed in a failover"

// departurePatience is how long a deleted Member's idle replicas wait for their replacements.
const departurePatience = 5 * time.Minute

// floor is how many replicas of a Pool must stay Ready through moves, drains, rollouts and failovers.
type floor struct {
	uid types.UID
	// ready is what the Pool had when the fleet was steady, or the least that it has been asked for since.
	ready int
	// claimed is how many of the replicas that Claims held then are still held, at least.
	claimed int
	// rolling is set once a rollout has begun, and unavailable is what rollouts allow.
	rolling     bool
	unavailable int
	// spent holds the replicas that were harmed or used up, and misled counts those that former leaders misjudged.
	// Both lower the floor until every process has heard of the last, and that the Pool has been refilled since.
	spent  map[*replica]bool
	misled int
	// standIns holds the replica that was removed in place of a spent one. Losing that one too is then a second loss.
	standIns map[*replica]*replica
	// short is from the last of those until the Pool has all its Ready replicas again.
	short period
}

// Steady records that the fleet has converged, and holds each Pool to the Ready replicas that it has.
func (c *Checker) Steady() {
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		if obj.DeletionTimestamp != nil {
			continue
		}
		s := &obj.Status
		p := c.pools[poolID{obj.Namespace, obj.Name}]
		// What a buffer keeps for a Claim that waits is no longer wanted once that Claim's member leaves.
		wanted := max(obj.Spec.GetReplicas(), s.DesiredReplicas-s.WaitingReplicas)
		p.floor = &floor{uid: obj.UID, ready: int(min(s.ReadyReplicas, wanted)), claimed: int(s.ClaimedReplicas)}
		p.floor.spent, p.floor.standIns = map[*replica]bool{}, map[*replica]*replica{}
		if s.UpdatedReplicas < s.Replicas {
			p.floor.allowRollout(&obj.Spec)
		}
	}
}

// resize lowers the floor to the least that the Pool can be asked for, after its size or its Claims have changed.
func (f *floor) resize(spec *atoll.PoolSpec) {
	size := max(f.claimed, int(spec.GetReplicas()))
	if b := spec.Buffer; b != nil {
		size = max(size, min(f.claimed+int(b.Min), limitOf(spec)))
	}
	if f.ready = min(f.ready, size); f.rolling {
		f.allowRollout(spec)
	}
}

func (f *floor) allowRollout(spec *atoll.PoolSpec) {
	most := spec.Rollout.GetMaxUnavailable()
	n, _ := intstr.GetScaledValueFromIntOrPercent(&most, limitOf(spec)-f.claimed, false)
	if surge := spec.Rollout.GetMaxSurge(); surge.IntValue() == 0 && surge.Type == intstr.Int {
		n = max(n, 1) // With neither allowed, the rollout could not move.
	}
	f.rolling, f.unavailable = true, max(f.unavailable, n)
}

// spend lowers a Pool's floor by one replica, if that could have counted as Ready.
func (c *Checker) spend(r *replica) {
	if f := c.pools[r.pool].floor; f != nil && r.served {
		if standIn := f.standIns[r]; standIn != nil && f.spent[r] {
			f.spent[standIn] = true
		}
		f.spent[r], f.short.open = true, true
	}
}

// noteStandIn records a healthy replica as removed in place of a harmed one on its member that has since recovered.
func (c *Checker) noteStandIn(f *floor, removed *replica) {
	m := c.cluster(removed.id.member)
	for _, pod := range m.Pods() {
		if r := c.replicas[idOf(m, pod)]; f.spent[r] && !r.harm.open && r.owns(pod) && f.standIns[r] == nil {
			f.standIns[r] = removed
			return
		}
	}
}

// unclaim records that a Pool has up to n claimed replicas less. The hub may hear that before it hears of a new spec.
func (c *Checker) unclaim(p *pool, n int) {
	f := p.floor
	if f == nil {
		return
	}
	f.claimed = max(0, f.claimed-n)
	f.resize(&p.spec)
	for i := range p.former {
		if former := &p.former[i]; c.unheard(former.until) {
			f.resize(&former.PoolSpec)
		}
	}
}

// mislead lowers a Pool's floor by the replicas that one write of a former leader removed or made up.
func (c *Checker) mislead(ref work.PoolRef, replicas int) {
	if f := c.pools[poolID{ref.Namespace, ref.Name}].floor; f != nil && f.uid == ref.UID && replicas > 0 {
		f.misled, f.short.open = f.misled+replicas, true
	}
}

// onStaleShard allows for a former hub that lowers a share, and for a former agent that reports more than is Ready.
func (c *Checker) onStaleShard(old, shard *work.PoolShard) {
	if shard.Generation != old.Generation {
		c.mislead(shard.Spec.Pool, int(old.Spec.Replicas-shard.Spec.Replicas))
		return
	}
	for _, s := range c.shares(c.cluster(shard.Namespace)) {
		if s.Spec.Shard.UID == shard.UID {
			c.mislead(shard.Spec.Pool, int(shard.Status.Ready)-s.ready)
		}
	}
}

// abandoned reports whether the hub may count on none of a Pool's replicas on a member: it was silent for too long, or
// its Member is deleted and has waited long enough or has no successor.
func (c *Checker) abandoned(name string, p *pool) bool {
	m := entry(c.members, name)
	return c.wasSilent(name, p.spec.Failover.GetMemberGracePeriod()) ||
		c.believed(m.deleted) && (c.now().Sub(m.deletedAt) >= departurePatience || c.believed(p.homeless))
}

// spendAbandoned lowers the floors by the replicas on a member that the hub may have given up.
func (c *Checker) spendAbandoned(m *cluster.Cluster) {
	for id, p := range c.pools {
		if p.floor == nil || !c.abandoned(m.Name, p) {
			continue
		}
		c.unclaim(p, p.floor.claimed)
		for _, pod := range m.Pods() {
			if r := c.replicas[idOf(m, pod)]; r.pool == id && pod.DeletionTimestamp == nil {
				c.spend(r)
			}
		}
	}
}

// readyOf counts a Pool's Ready replicas.
func (c *Checker) readyOf(f *floor) (n int) {
	for _, m := range c.Members {
		for _, s := range c.shares(m) {
			if s.Spec.Pool.UID == f.uid {
				n += s.ready
			}
		}
	}
	return n
}

// neverStarted counts the replicas that have nowhere to go, or are ordered on a member that is silent or has no Ready node
// and were never Ready there. They hold up no rollout, even if they are the replacements of what it has removed.
func (c *Checker) neverStarted(id poolID, f *floor) (n int) {
	if obj := apiserver.Get[*atoll.Pool](c.Hub, id.namespace, id.name); obj != nil {
		n = int(obj.Status.UnplacedReplicas)
	}
	for _, shard := range apiserver.List[*work.PoolShard](c.Hub) {
		obstacle := shard.Status.Obstacle
		if shard.Spec.Pool.UID != f.uid || c.reporting(shard.Namespace) && (obstacle == nil || obstacle.Reason != atoll.ReasonNodesNotReady) {
			continue
		}
		ordered := int(shard.Spec.Replicas)
		for _, s := range c.serials {
			if s.shard == shard.UID && !s.removed && s.replica != nil && s.replica.served {
				ordered--
			}
		}
		n += max(0, ordered)
	}
	return n
}

// noteRefill records, after a pod has become Ready, whether its Pool has all its Ready replicas again.
func (c *Checker) noteRefill(id poolID) {
	if f := c.pools[id].floor; f != nil && f.short.open {
		f.short.set(c.readyOf(f) < f.ready, c.now())
	}
}

// checkFloor checks, after Atoll has deleted a pod, that its Pool still has the Ready replicas that it must.
func (c *Checker) checkFloor(from *cluster.Cluster, r *replica, deleted *corev1.Pod) error {
	p := c.pools[r.pool]
	f := p.floor
	if f == nil || !from.Serving(deleted) || c.serials[serialOf(deleted)].pool != f.uid {
		return nil
	}
	if c.survey(); c.abandoned(from.Name, p) || c.fatal(r) && !f.spent[r] || c.outlived(c.serials[serialOf(deleted)]) {
		c.spend(r)
	}
	for _, m := range c.Members {
		c.spendAbandoned(m)
	}
	if !c.believed(f.short) && !f.spent[r] {
		f.misled = 0
		clear(f.standIns)
		maps.DeleteFunc(f.spent, func(spent *replica, _ bool) bool {
			return !c.believed(spent.harm) || !slices.ContainsFunc(c.cluster(spent.id.member).Pods(), spent.owns)
		})
	}
	ready := c.readyOf(f)
	f.short.set(ready < f.ready, c.now())
	for spent := range f.spent {
		if spent.harm.open && !f.spent[r] {
			c.Reached(FloorInFailover)
		}
	}
	rollout := f.unavailable + min(f.unavailable, c.neverStarted(r.pool, f))
	if least := f.ready - rollout - len(f.spent) - f.misled; ready < least {
		return Violated(MakeBeforeBreak, "deleting pod %s left Pool %s with %d Ready replicas, and it must keep %d (%d, less %d for a rollout, %d harmed or used up and %d for former leaders)",
			deleted.Name, r.pool.name, ready, least, f.ready, rollout, len(f.spent), f.misled)
	}
	if !f.spent[r] && ready < f.ready-rollout {
		c.noteStandIn(f, r)
	}
	return nil
}

func (r *replica) owns(pod *corev1.Pod) bool {
	return pod.Labels[atoll.LabelReplica] == r.id.name && pod.DeletionTimestamp == nil
}
