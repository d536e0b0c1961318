package history

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Limit returns the most replicas that a Pool's Claims may hold.
func Limit(pool *atoll.Pool) int32 {
	if pool.Spec.Buffer != nil && pool.Spec.MaxReplicas != nil {
		return *pool.Spec.MaxReplicas
	}
	return pool.Spec.GetReplicas()
}

// span is the longest stretch of time in which something may have been so. until is zero while it lasts.
type span struct{ from, until time.Time }

func (s span) meets(other span) bool {
	return (s.until.IsZero() || !s.until.Before(other.from)) && (other.until.IsZero() || !other.until.Before(s.from))
}

// spans is when something was so, in order.
type spans []span

// note records whether it is so after an event.
func (s spans) note(e *Event, so bool) spans {
	switch open := len(s) > 0 && s[len(s)-1].until.IsZero(); {
	case so && !open:
		return append(s, span{from: e.NotBefore})
	case !so && open:
		s[len(s)-1].until = e.At
	}
	return s
}

func (s spans) meet(other span) bool { return slices.ContainsFunc(s, other.meets) }

// poolTrack follows the Pools of one name.
type poolTrack struct {
	// limits holds each limit, with when a member may have been working under it.
	limits []limitSpan
	// silent is when the hub had given each member up as silent.
	silent map[string]spans
}

type limitSpan struct {
	span
	replicas int32
}

func (c *checker) pool(e *Event) {
	pool, key := e.Pool, poolKey(e.Pool.Namespace, e.Pool.Name)
	if c.pools[key] == nil {
		c.pools[key] = &poolTrack{silent: map[string]spans{}}
	}
	p, limit := c.pools[key], Limit(pool)
	if len(p.limits) == 0 || p.limits[len(p.limits)-1].replicas != limit {
		p.limits = append(p.limits, limitSpan{span{from: e.NotBefore}, limit})
	}
	// Once the hub has acted on a new limit, a member hears of it within its grace period, or is given up.
	if pool.Status.ObservedGeneration == pool.Generation {
		for i := range len(p.limits) - 1 {
			if p.limits[i].until.IsZero() {
				p.limits[i].until = e.At.Add(pool.Spec.Failover.GetMemberGracePeriod())
			}
		}
	}
	for _, m := range pool.Status.Members {
		p.silent[m.Name] = p.silent[m.Name].note(e, m.Reason == atoll.ReasonMemberUnreachable)
	}
}

// highest returns the highest limit that may have been in force at an event, and false if there was none.
func (p *poolTrack) highest(e *Event) (limit int32, known bool) {
	for _, l := range p.limits {
		if l.meets(span{e.NotBefore, e.At}) {
			limit, known = max(limit, l.replicas), true
		}
	}
	return limit, known
}

// checkLimits finds, for each Pool, the first bind that took its Claims above its limit. Only binds are judged, so a
// lowered limit takes nothing away. What was held on a member while the hub had given it up does not count.
func (c *checker) checkLimits(last *Event) {
	type holding struct {
		holder  string
		replica place
	}
	bound, told := sets.New[holding](), sets.New[string]()
	held := map[string][]*tenure{}
	for _, t := range c.tenures {
		key := poolKey(t.from.Claim.Namespace, t.from.Claim.Spec.Pool)
		p, h := c.pools[key], holding{t.holder(), t.replica}
		// A further pod of a replica that the Claim has shown is a repair.
		isBind := !bound.Has(h)
		bound.Insert(h)
		if p == nil || told.Has(key) || p.silent[t.replica.member].meet(t.span()) {
			continue
		}
		held[key] = slices.DeleteFunc(append(held[key], t), func(other *tenure) bool { return !c.surelyHeldUntil(other, last).After(t.from.At) })
		replicas := sets.New[place]()
		for _, other := range held[key] {
			replicas.Insert(other.replica)
		}
		if limit, known := p.highest(t.from); known && isBind && replicas.Has(t.replica) && replicas.Len() > int(limit) {
			c.add(SizeIsLimit, "Pool %s allows %d, and its Claims showed %d replicas once %s showed %s at %s",
				key, limit, replicas.Len(), t.holder(), t.replica, clock(t.from.At))
			told.Insert(key)
		}
	}
}

// surelyHeldUntil returns the earliest time at which a tenure may have ended, which is watchLag or more before its end
// was seen. So an excess counts once it has lasted that long. A pod that was removed is held no longer, even while its
// Claim's status cannot be written.
func (c *checker) surelyHeldUntil(t *tenure, last *Event) time.Time {
	end := last.NotBefore
	if t.until != nil {
		end = t.until.NotBefore
	}
	if removal := c.removals[t.pod]; removal != nil && removal.NotBefore.Before(end) {
		return removal.NotBefore
	}
	return end
}
