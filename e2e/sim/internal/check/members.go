package check

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// member is the history of a Member.
type member struct {
	// heard is when its Lease last changed, and downtime the hub's at that time.
	heard    time.Time
	downtime time.Duration
	// silences are those that have ended, and whose end the hub may not have heard of.
	silences []silence
	// unwatched is set if a hub has started since it was heard. That one cannot know whether the API server was down.
	unwatched bool
	// forced is while it is under a forced drain, and deleted while it is being deleted or gone, since deletedAt.
	forced, deleted         period
	registeredAt, deletedAt time.Time
	// agentStarted is when its latest agent began, which knew nothing of its nodes' heartbeats.
	agentStarted time.Time
	// registered is while its Member exists, and labels are the last that it had.
	registered period
	labels     labels.Set
}

// silence is a time in which a member's Lease stood still while the hub could be reached.
type silence struct {
	length time.Duration
	ended  time.Time
}

func (c *Checker) onMember(obj *atoll.Member, change apiserver.Change) {
	m := entry(c.members, obj.Name)
	if change.Old == nil {
		m.registeredAt = c.now()
	}
	if change.Old == nil && m.heard.IsZero() {
		m.heard = c.now()
	}
	if change.Old == nil || change.Old.GetGeneration() != obj.Generation {
		c.rearranged = c.now()
	}
	deleted := change.Removed || obj.DeletionTimestamp != nil
	if deleted && !c.believed(m.deleted) {
		m.deletedAt = c.now().Truncate(time.Second)
	}
	m.deleted.set(deleted, c.now())
	m.labels = obj.Labels
	m.registered.set(!change.Removed, c.now())
	m.forced.set(obj.Spec.Drain == atoll.DrainForce && !change.Removed, c.now())
	c.survey()
}

// mayGiveUp reports whether the hub may give up a Pool's claimed replicas on a member. A Member that is deleted is let go
// as soon as it is silent, which the least patient Pool decides.
func (c *Checker) mayGiveUp(name string, p *pool) bool {
	grace := p.spec.Failover.GetClaimGracePeriod()
	if c.believed(entry(c.members, name).deleted) {
		for _, other := range c.pools {
			grace = min(grace, other.spec.Failover.GetMemberGracePeriod())
		}
	}
	return c.wasSilent(name, grace)
}

func (c *Checker) onHeartbeat(name string) {
	m := entry(c.members, name)
	c.spendAbandoned(c.cluster(name))
	last := silence{c.silenceOf(m), c.now()}
	m.silences = append(slices.DeleteFunc(m.silences, func(s silence) bool { return s.length <= last.length || !c.unheard(s.ended) }), last)
	m.heard, m.downtime, m.unwatched = c.now(), c.downtime(), false
}

// firstRead is the longest that the hub waits before it reads a Lease that has not changed. It makes no call that an
// outage within that time could fail, so it cannot know of one.
const firstRead = 15 * time.Second

// HubDown records that the hub's API server went away or came back. Silence does not count meanwhile.
func (c *Checker) HubDown(down bool) {
	c.hubDowntime, c.hubDownSince = c.downtime(), time.Time{}
	if down {
		c.hubDownSince = c.now()
		return
	}
	for _, m := range c.members {
		if c.now().Sub(m.heard) <= firstRead {
			m.downtime = c.hubDowntime
		}
	}
}

// HubStarted records that a hub process has begun its work.
func (c *Checker) HubStarted() {
	for _, m := range c.members {
		m.unwatched = true
	}
}

// HubPaused records that a hub process has frozen. Once it resumes, it is new to the Members that it had not heard of.
func (c *Checker) HubPaused() (resumed func()) {
	heard := c.heard()
	return func() {
		for _, m := range c.members {
			m.unwatched = m.unwatched || m.registeredAt.After(heard)
		}
	}
}

func (c *Checker) downtime() time.Duration {
	if c.hubDownSince.IsZero() {
		return c.hubDowntime
	}
	return c.hubDowntime + c.now().Sub(c.hubDownSince)
}

// silenceOf returns how long a member has now been silent.
func (c *Checker) silenceOf(m *member) time.Duration {
	if m.unwatched {
		return c.now().Sub(m.heard)
	}
	return c.now().Sub(m.heard) - (c.downtime() - m.downtime)
}

// wasSilent reports whether the hub may believe that a member has been silent for a grace period. It allows a second,
// since the start of a silence is stored in whole seconds.
func (c *Checker) wasSilent(name string, grace time.Duration) bool {
	m := entry(c.members, name)
	grace -= time.Second
	return c.silenceOf(m) >= grace || slices.ContainsFunc(m.silences, func(s silence) bool { return s.length >= grace && c.unheard(s.ended) })
}

// reporting reports whether the hub has a member's report, and no Pool can take it to be silent.
func (c *Checker) reporting(name string) bool {
	for _, p := range c.pools {
		if c.wasSilent(name, p.spec.Failover.GetMemberGracePeriod()) {
			return false
		}
	}
	return slices.ContainsFunc(apiserver.List[*work.MemberReport](c.Hub), func(r *work.MemberReport) bool { return r.Namespace == name })
}

// ReplaceHub records that a new hub, which knows nothing, has taken the place of the old one.
func (c *Checker) ReplaceHub(hub *apiserver.Server) {
	c.Hub = hub
	for _, cl := range c.claims {
		if cl.member == "" {
			c.forget(cl)
		}
	}
	for _, p := range c.pools {
		p.floor = nil
	}
	for _, m := range c.members {
		m.forced.set(false, c.now())
		m.registered.set(false, c.now())
	}
}

// onShard records tombstones, and checks that a Pool reaches only members that it has selected.
func (c *Checker) onShard(shard *work.PoolShard, change apiserver.Change, by Writer) error {
	old, _ := change.Old.(*work.PoolShard)
	if old != nil && by == FormerLeader {
		c.onStaleShard(old, shard)
	}
	c.onFront(old, shard)
	if old == nil || !sameObstacle(old.Status.Obstacle, shard.Status.Obstacle) {
		c.rearranged = c.now()
	}
	c.retireLimits(shard.Spec.Pool.Namespace, shard.Spec.Pool.Name)
	if uid := cmp.Or(shard.Spec.Removes, shard.UID); shard.DeletionTimestamp != nil && c.tombstones[uid].IsZero() {
		c.tombstones[uid] = c.heard()
	}
	if change.Old != nil || shard.Spec.Removes != "" {
		return nil
	}
	p := c.pools[poolID{shard.Spec.Pool.Namespace, shard.Spec.Pool.Name}]
	if p == nil || !p.everSelected[shard.Namespace] {
		return Violated(LeastPrivilege, "%s was given a share of Pool %s, which never selected it", shard.Namespace, shard.Spec.Pool.Name)
	}
	return nil
}

// sameObstacle reports whether two obstacles, which may be nil, leave a member the same room.
func sameObstacle(a, b *work.Obstacle) bool {
	return a == b || a != nil && b != nil && ptr.Equal(a.Ceiling, b.Ceiling)
}

func selects(selector *metav1.LabelSelector, memberLabels labels.Set) bool {
	s, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && s.Matches(memberLabels)
}

// AgentCall checks that a call by a member's agent to the hub stays within what is the agent's own.
func AgentCall(member string, r apiserver.Request) error {
	kind := apiserver.KindOf(r.Object)
	allowed := r.Verb == "get" || r.Verb == "list" || kind == "Lease" || kind == "MemberReport" ||
		r.Status && (kind == "PoolShard" || kind == "ClaimRoute")
	if !allowed || r.Object.GetNamespace() != member {
		return Violated(LeastPrivilege, "the agent of %s tried to %s %s %s/%s", member, r.Verb, kind, r.Object.GetNamespace(), r.Object.GetName())
	}
	return nil
}
