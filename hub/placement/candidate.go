package placement

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/line"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
)

const unlimited = atoll.MaxPoolReplicas

// stance is what a member may do with its share.
type stance uint8

const (
	// open may gain replicas.
	open stance = iota
	// closed keeps what it has, and gains none.
	closed
	// leaving gives up its idle replicas.
	leaving
	// failed is silent past its grace period, and gives up its idle replicas too.
	failed
)

// candidate is one member while a Pool is placed.
type candidate struct {
	*Member
	// order and seen are its PoolShard's spec and status, or empty ones.
	order *work.PoolShardSpec
	seen  *work.PoolShardStatus
	// wanted is the revision that it should run, or nil if none can be built.
	wanted *revision.Layout

	stance stance
	// departs is set if its PoolShard is to go once it is empty, and forced if its Claims are to lose their replicas.
	departs, forced bool
	reason, message string

	tier, weight, minimum, maximum int32
	// pull is its weight under the Pool's strategy.
	pull   int64
	spread string

	// claimed and ceiling bound its share by facts. It may grow to fits by the estimate of its room, to preempts by evicting
	// pods of lower priority, and to reach if it is elastic.
	claimed, ceiling, fits, preempts, reach int32
	// onTrial is set if it is ordered to keep replicas for which the estimate has no room.
	onTrial bool
	// limit and togetherLimit are as in its order.
	limit, togetherLimit int32
	// Share is what follows for it from serving the Pool's line.
	line.Share
	// allowance is for the Pool's status, and ordered for its PoolShard.
	allowance atoll.Allowance
	ordered   *work.Allowance
	// target is the share that it should end with, and replicas what it is ordered to keep for now.
	target, replicas int32
	// gaveFor is why its target was lowered for another member's sake.
	gaveFor string
	memory  work.ShardPlacement
}

var (
	noOrder  work.PoolShardSpec
	noStatus work.PoolShardStatus
)

// candidates returns the members that the Pool has a share on or may have, and why another is undecided or, failing
// that, why one that the Pool selects refuses it.
func (s *Snapshot) candidates() (all []candidate, barred string) {
	var undecided, refused string
	all = make([]candidate, 0, len(s.Members))
	for i := range s.Members {
		m := &s.Members[i]
		verdict, why := m.Verdict, m.Why
		if m.Shard == nil && (verdict != Admitted || m.DeletionTimestamp != nil) {
			if verdict == Undecided && undecided == "" {
				undecided = m.Name + ": " + why
			}
			if verdict == Refused && refused == "" && s.Compiled.Rules.selector.Matches(labels.Set(m.Labels)) {
				refused = m.Name + ": " + why
			}
			continue
		}
		all = append(all, candidate{Member: m, order: &noOrder, seen: &noStatus})
		c := &all[len(all)-1]
		if m.Shard != nil {
			c.order, c.seen, c.memory = &m.Shard.Spec, &m.Shard.Status, m.Shard.Spec.Placement
		}
		c.prefer(s.Compiled.Rules, &s.Pool.Spec.Placement)
		c.takeStance(s.Pool, verdict, why)
	}
	return all, cmp.Or(undecided, refused)
}

func (c *candidate) prefer(rules *Rules, placement *atoll.Placement) {
	c.tier, c.weight, c.maximum = c.memory.Tier, c.memory.Weight, unlimited
	if rules != nil {
		p := rules.preference(c.Member.Member)
		c.tier, c.weight, c.minimum, c.maximum = p.Tier, p.GetWeight(), p.MinReplicas, ptr.Deref(p.MaxReplicas, unlimited)
	} else if c.Shard != nil {
		c.maximum = max(c.order.Limit, c.memory.Target)
	}
	if placement.SpreadBy != "" {
		c.spread = c.Labels[placement.SpreadBy]
	}
}

func (c *candidate) takeStance(pool *atoll.Pool, verdict Verdict, why string) {
	const unreachable = "its agent has stopped renewing its Lease: check the agent, its link to the hub, and the member's API server"
	take := func(s stance, reason, message string) { c.stance, c.reason, c.message = s, reason, message }
	c.departs = verdict == Refused || c.DeletionTimestamp != nil
	switch {
	case pool.DeletionTimestamp != nil, c.Shard != nil && c.Shard.DeletionTimestamp != nil:
		take(leaving, atoll.ReasonDeleting, "its share is being removed, and goes with its last Claim")
	case c.Shard != nil && c.Health.Failed(&pool.Spec.Failover):
		take(failed, atoll.ReasonMemberUnreachable, unreachable)
	case verdict == Refused:
		take(leaving, atoll.ReasonNotSelected, why)
	case state.Draining(c.Member.Member):
		take(leaving, atoll.ReasonDraining, "the member is being drained")
	case c.Report == nil:
		take(closed, atoll.ReasonNotReporting, "its agent has not reported yet: install it on the member, and read its log")
	case !c.Health.Connected:
		take(closed, atoll.ReasonMemberUnreachable, unreachable)
	case verdict == Undecided:
		take(closed, atoll.ReasonNotSelected, why)
	case c.Spec.Cordon:
		take(closed, atoll.ReasonCordoned, "the member is cordoned")
	case c.seen.Obstacle != nil:
		take(open, c.seen.Obstacle.Reason, c.seen.Obstacle.Message)
	}
}

// chooseRevision sets the revision that the member should run. With none to be built, it keeps the last good one.
func (c *candidate) chooseRevision(s *Snapshot, spare *work.Revision) (err error) {
	if s.Compiled.Templates != nil {
		if c.wanted, err = s.Compiled.Templates.For(labels.Set(c.Labels)); err == nil {
			return nil
		}
		err = fmt.Errorf("on %s: %w", c.Name, err)
	}
	if c.Shard != nil {
		spare = &c.order.Revision
	} else if len(s.Pool.Spec.Overrides) > 0 {
		spare = nil
	}
	if spare != nil {
		c.wanted, _ = revision.Decode(*spare)
	}
	if c.wanted == nil && c.stance == open {
		c.stance, c.reason, c.message = closed, atoll.ReasonInvalidTemplate, "no valid template has been seen for this member"
	}
	return err
}

// bound sets the member's ceilings, and its target within them.
func (c *candidate) bound(spec *atoll.PoolSpec) {
	last := c.memory.Target
	if !c.forced && !c.Health.ClaimsLost(&spec.Failover) {
		c.claimed = c.held()
	}
	c.ceiling = c.maximum
	if limit, blocked := c.blocked(); blocked && spec.Failover.Disabled && c.seen.Obstacle.Reason != atoll.ReasonNamespaceNotAdmitted {
		c.ceiling = min(c.ceiling, max(limit, last))
	} else if blocked {
		c.ceiling = min(c.ceiling, limit)
	}
	switch c.stance {
	case open:
	case closed:
		c.ceiling = min(c.ceiling, last)
	case leaving, failed:
		c.ceiling = 0
	}
	c.ceiling = max(c.ceiling, c.claimed)
	c.target = min(max(last, c.claimed), c.ceiling)

	c.fits, c.reach, c.pull = c.target, c.target, int64(c.weight)
	if c.stance != open {
		return
	}
	capacity := c.capacity()
	c.fits = max(c.target, min(c.ceiling, capacity))
	c.preempts = max(c.fits, min(c.ceiling, c.capacityByPreempting()))
	if c.reach = c.preempts; c.Spec.Elastic {
		c.reach = c.ceiling
	}
	if spec.Placement.GetStrategy() == atoll.StrategyCapacity {
		c.pull *= int64(max(1, capacity))
	}
}

// blocked returns the ceiling that the member's agent reports, if it reports one.
func (c *candidate) blocked() (int32, bool) {
	if o := c.seen.Obstacle; o != nil && o.Ceiling != nil {
		return int32(*o.Ceiling), true
	}
	return 0, false
}

// admitted returns the layout to estimate room by. What admission does to a revision is known only once the member has been
// given it, and until then the one that it has is the better guide.
func (c *candidate) admitted() *revision.Layout {
	if c.seen.Admitted != nil && c.wanted != nil && c.order.Revision.Hash != c.wanted.Revision.Hash {
		return layoutOf(&c.order.Revision).As(c.seen.Admitted)
	}
	return c.wanted.As(c.seen.Admitted)
}

// capacity estimates how many of the Pool's replicas the member can hold, those that it has included.
func (c *candidate) capacity() int32 {
	return min(room.Fit(c.Report, c.Promised, c.admitted())+c.reported(c.Report.Placed), unlimited)
}

// capacityByPreempting is the agent's own estimate of that with the pods of lower priority gone, or 0 if it has made none.
func (c *candidate) capacityByPreempting() int32 {
	more := c.reported(c.Report.Preempting)
	if more == 0 {
		return 0
	}
	// The agent has not allowed for the room that other Pools were promised.
	layout := c.admitted()
	promised := room.Fit(c.Report, nil, layout) - room.Fit(c.Report, c.Promised, layout)
	return min(more-promised+c.reported(c.Report.Placed), unlimited)
}

// reported returns the count that a list in the member's report has for its share.
func (c *candidate) reported(list []work.PlacedShare) int32 {
	if c.Shard == nil {
		return 0
	}
	return room.Reported(list, c.Shard.UID)
}

// observed reports whether the member's counts are under its last order.
func (c *candidate) observed() bool {
	return c.Shard != nil && c.seen.ObservedGeneration == c.Shard.Generation
}

// working counts the replicas that need no replacement: those that are Ready, and those that Claims hold.
// The last term is exact. The others come closer for an agent of the first release, which reports no StrandedClaimed.
func (c *candidate) working() int32 {
	s := c.seen
	return int32(max(s.Ready, s.Available+s.Claimed, s.Replicas-s.Starting-s.Stranded+min(s.StrandedClaimed, s.Stranded)))
}

// held returns how many replicas the member reports as claimed. Its Line and its other counts are of different moments.
func (c *candidate) held() int32 {
	held := c.seen.Claimed
	if c.seen.Line != nil {
		held = max(held, c.seen.Line.Claimed)
	}
	return min(int32(held), unlimited)
}

// waiting returns how many more replicas the member's Claims ask for, if it can be given any.
func (c *candidate) waiting() int32 {
	if c.stance != open {
		return 0
	}
	return min(int32(c.seen.Waiting), unlimited)
}
