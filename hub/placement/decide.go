package placement

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/lineage"
	"github.com/atoll-dev/atoll/pkg/podsecurity"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

// departurePatience is how long a deleted Member's idle replicas wait for their replacements.
const departurePatience = 5 * time.Minute

// planner is one pass over a Pool.
type planner struct {
	*Snapshot
	division
	Plan
	templateErr error
	// barred is why some member without a share cannot be used.
	barred string
	// front is as in an Allowance.
	front []types.UID
}

// Decide returns the Plan for a Pool. It changes nothing in the Snapshot.
func Decide(s Snapshot) Plan {
	if doubts := s.unseenAllowances(); len(doubts) > 0 {
		return Plan{Status: *s.Pool.Status.DeepCopy(), History: s.History, Doubts: doubts}
	}
	p := planner{Snapshot: &s, templateErr: s.Compiled.TemplatesErr}
	p.Status.ActiveSchedule, p.WakeAt = s.Compiled.Schedules.At(s.Now)
	p.spec, p.seed = schedule.Apply(&s.Pool.Spec, p.Status.ActiveSchedule), s.Pool.Namespace+"/"+s.Pool.Name
	p.members, p.barred = s.candidates()
	p.prepare()

	if s.Pool.DeletionTimestamp == nil {
		p.limit = sizing.Max(p.spec)
		p.findDemand()
		p.findSize()
	}
	p.assign()
	p.order()
	p.report()
	return p.Plan
}

// DecideCurrent is Decide for a Snapshot that is known to be current, and so needs nothing confirmed.
func DecideCurrent(s Snapshot) Plan {
	for s.Confirmed = sets.New[control.Fact](); ; {
		plan := Decide(s)
		if len(plan.Doubts) == 0 {
			return plan
		}
		s.Confirmed.Insert(plan.Doubts...)
	}
}

func (p *planner) prepare() {
	var sibling *work.PoolShardSpec
	if i := slices.IndexFunc(p.members, func(c candidate) bool { return c.Shard != nil }); i >= 0 {
		sibling = p.members[i].order
	}
	for i := range p.members {
		c := &p.members[i]
		var spare *work.Revision
		if sibling != nil {
			spare = &sibling.Revision
		}
		p.templateErr = cmp.Or(p.templateErr, c.chooseRevision(p.Snapshot, spare))
		p.timeDrain(c)
		c.bound(p.spec)
		c.Floor, c.memory.Cramped = c.claimed, false
		if c.target < c.memory.Target {
			c.memory.Owed, c.memory.Policy = true, cmp.Or(c.memory.Policy, p.Compiled.policy())
		}
	}
}

// assign works out each member's target, and what it keeps meanwhile.
func (p *planner) assign() {
	p.fit()
	if rules := p.Compiled.Rules; rules != nil {
		p.WakeAt = control.Earliest(p.WakeAt, p.rebalance(rules.policy, p.Now))
	}
	p.retain()
	if p.Pool.DeletionTimestamp == nil {
		p.try()
		p.allow()
	}
}

// order turns the targets into PoolShards.
func (p *planner) order() {
	steps := p.roll()
	claimed, kept := p.sum(func(c *candidate) int32 { return c.claimed }), p.sum(p.kept)
	// A member that only lacks a valid template can take replicas as soon as the Pool is corrected.
	nowhere := p.sum(target) < p.size && p.first(func(c *candidate) bool { return c.stance == open || c.reason == atoll.ReasonInvalidTemplate }) == nil
	common := commonOrder(p.Pool)
	common.Parcels, common.PodSecurity = p.Delivery, podsecurity.Of(p.Namespace)

	for i := range p.members {
		c := &p.members[i]
		switch {
		case c.Shard != nil && c.Shard.DeletionTimestamp != nil:
			// A tombstone waits for its Claims, which a forced drain must still be able to end.
			spec := *c.order
			spec.Allowance = cmp.Or(c.ordered, spec.Allowance)
			c.orderDrain(&spec.Order)
			p.write(c, &spec)
			continue
		case c.Shard != nil && (p.Pool.DeletionTimestamp != nil || p.departed(c, nowhere)):
			p.end(c)
			continue
		case c.Shard == nil && (c.wanted == nil || c.Report == nil || !c.Health.Connected || p.Pool.DeletionTimestamp != nil || awaitsRestore(p.Pool)):
			continue
		}

		spec := work.PoolShardSpec{Order: common, Placement: c.memory}
		spec.Replicas, spec.Revision, spec.Budget = c.replicas, c.order.Revision, steps[i].Budget
		if c.wanted != nil && (c.Shard == nil || steps[i].Update || c.current()) {
			spec.Revision = c.wanted.Revision
		}
		spec.Limit, spec.TogetherLimit, spec.Allowance, spec.Trial = c.limit, c.togetherLimit, c.ordered, c.onTrial
		spec.Exhausted = c.target >= min(c.reach, p.limit-kept+p.kept(c))
		spec.Overfull = claimed > p.limit || c.stance == leaving || c.claimed > c.maximum
		spec.Elastic, spec.MemberLabels = c.Spec.Elastic, c.Labels
		c.orderDrain(&spec.Order)
		spec.Placement.Target, spec.Placement.Tier, spec.Placement.Weight = c.target, c.tier, c.weight
		if p.Namespace == nil {
			spec.PodSecurity = c.order.PodSecurity
		}
		spec.Placement.Closed = c.departs || c.stance == leaving || c.reason == atoll.ReasonNotSelected
		p.write(c, &spec)
	}
}

// end makes a tombstone of a member's PoolShard. That cannot be taken back, so a Member that is its cause is read first.
// If replicas are to go without their replacements, so are the Pool and the members that seem unable to take them.
func (p *planner) end(c *candidate) {
	memberFact := func(c *candidate) control.Fact {
		return control.FactOf[*atoll.Member](control.Key{Name: c.Name}, string(c.UID))
	}
	facts := []control.Fact{memberFact(c)}
	if c.replicas > c.target {
		facts = []control.Fact{control.FactOf[*atoll.Pool](control.KeyOf(p.Pool), "")}
		for i := range p.members {
			facts = append(facts, memberFact(&p.members[i]))
		}
	}
	if p.Pool.DeletionTimestamp == nil && !p.Confirmed.HasAll(facts...) {
		p.Doubts = append(p.Doubts, facts...)
	} else {
		p.Delete = append(p.Delete, c.Shard)
	}
}

func (p *planner) write(c *candidate, spec *work.PoolShardSpec) {
	if c.Shard != nil && sameSpec(spec, c.order) {
		return
	}
	shard := &work.PoolShard{Spec: *spec}
	if c.Shard == nil {
		key := state.ShardKey(spec.Pool, c.Name)
		shard.ObjectMeta = metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Labels: map[string]string{atoll.LabelPool: spec.Pool.Name}, Finalizers: []string{atoll.Finalizer},
		}
	} else {
		shard.ObjectMeta, shard.Status = c.Shard.ObjectMeta, c.Shard.Status
	}
	p.Write = append(p.Write, shard)
}

// departed reports whether the PoolShard of a member that is no longer to be used can go. A deleted Member does not
// wait for ever for replacements that do not start, nor at all if there is no other member.
func (p *planner) departed(c *candidate, nowhere bool) bool {
	if c.DeletionTimestamp == nil {
		// A tombstone cannot be taken back, and any Claim that it still had would keep the Pool off the member until it ended.
		return c.departs && c.replicas == 0 && c.order.Replicas == 0 && c.observed() && c.seen.Replicas+c.seen.Completed == 0
	}
	deadline := c.DeletionTimestamp.Add(departurePatience)
	if c.replicas == c.target || nowhere || !p.Now.Before(deadline) {
		return true
	}
	p.WakeAt = control.Earliest(p.WakeAt, deadline)
	return false
}

// current reports whether the member can have the revision that it should run without a rollout.
func (c *candidate) current() bool {
	return c.Shard == nil || c.wanted == nil || InPlace(&c.order.Revision, c.wanted)
}

// InPlace reports whether replicas of a revision come to another layout with no pod replaced.
func InPlace(from *work.Revision, to *revision.Layout) bool {
	return from.Hash == to.Revision.Hash || to.Resizes(layoutOf(from))
}

// awaitsRestore reports whether a Pool was restored, and nobody has said yet whether it takes over its former shares.
func awaitsRestore(pool *atoll.Pool) bool {
	return lineage.Restored(pool) && lineage.Restores(pool) == ""
}

// commonOrder returns what every member is told of a Pool, with defaults filled in as the API server would store them.
func commonOrder(pool *atoll.Pool) work.Order {
	r, f := &pool.Spec.Recovery, &pool.Spec.Failover
	order := work.Order{
		Pool:     work.PoolRef{Namespace: pool.Namespace, Name: pool.Name, UID: pool.UID},
		Recycle:  cmp.Or(pool.Spec.Recycle, atoll.RecycleDelete),
		Access:   pool.Spec.Access,
		Restores: lineage.Restores(pool),
		Recovery: atoll.Recovery{Policy: r.GetPolicy(), GracePeriod: storable(r.GetGracePeriod()), Timeout: storable(r.GetTimeout())},
		Failover: atoll.Failover{
			Disabled: f.Disabled, Failback: ptr.To(f.GetFailback()), FailbackAfter: storable(f.GetFailbackAfter()),
			NodeGracePeriod: storable(f.GetNodeGracePeriod()), MemberGracePeriod: storable(f.GetMemberGracePeriod()),
			ClaimGracePeriod: storable(f.GetClaimGracePeriod()), NodeSuspicionPeriod: storable(f.GetNodeSuspicionPeriod()),
		},
	}
	order.Deliver, order.Recovery.StartupTimeout = pool.Spec.Deliver, storableIfSet(r.StartupTimeout)
	order.KeepFinished = storableIfSet(pool.Spec.KeepFinished)
	if c := pool.Spec.Claims; c != nil {
		order.Claims = &atoll.ClaimRules{
			DefaultTTL: storableIfSet(c.DefaultTTL), MaxTTL: storableIfSet(c.MaxTTL), Retention: storableIfSet(c.Retention),
			MaxReplicas: c.MaxReplicas, MaxPriority: c.MaxPriority,
		}
	}
	return order
}

func storableIfSet(d *metav1.Duration) *metav1.Duration {
	if d == nil {
		return nil
	}
	return storable(d.Duration)
}

// storable returns a duration that Go prints in a form that the CRDs accept: no microseconds, and five digits of hours.
func storable(d time.Duration) *metav1.Duration {
	return &metav1.Duration{Duration: min(d.Truncate(time.Millisecond), 99999*time.Hour)}
}
