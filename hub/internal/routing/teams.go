package routing

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
)

// A namespace's limit is kept by the hub alone. A Claim shows only what its recorded routes were granted, and the record is
// written before any route is raised. So the limit holds if the routes that are recorded stay within it, on whichever members
// they are, and a new leader finds all that it must count in the Claims.

// team is a namespace that has Claims on the Pool, while a plan is made.
type team struct {
	// refusal is set if it may not claim.
	refusal claimstatus.Why
	// limit is nil if it has none.
	limit *int32
	// unshown is the limit less what its Claims show, and unasked the limit less what they show or have asked members for.
	unshown, unasked int
}

// teamOf returns the team of a Claim.
func (r *router) teamOf(c *atoll.Claim) *team {
	t := r.teams[c.Namespace]
	if t == nil {
		t = &team{}
		if r.pool != nil && r.pool.Namespace != c.Namespace {
			t.limit, t.refusal = ruleFor(r.rules(), c.Namespace, r.namespaces[c.Namespace])
		}
		t.unshown, t.unasked = int(ptr.Deref(t.limit, 0)), int(ptr.Deref(t.limit, 0))
		r.teams[c.Namespace] = t
	}
	return t
}

// ruleFor returns the limit of a namespace other than the Pool's, or why it may not claim. Its labels are nil if they are unknown.
func ruleFor(rules *atoll.ClaimRules, namespace string, its labels.Set) (*int32, claimstatus.Why) {
	for i, rule := range ptr.Deref(rules, atoll.ClaimRules{}).Namespaces {
		selector, err := metav1.LabelSelectorAsSelector(&rule.Selector)
		if err != nil {
			return nil, claimstatus.NotAllowed("the Pool's claims.namespaces[%d].selector is invalid: ask its owner to correct it", i)
		}
		if its != nil && selector.Matches(its) {
			return rule.MaxReplicas, claimstatus.Why{}
		}
	}
	return nil, claimstatus.NotAllowed("the Pool's claims.namespaces does not select namespace %s: ask the Pool's owner to let it in", namespace)
}

// breach says which rule of the Pool a Claim breaks, if any.
func (r *router) breach(c *atoll.Claim) claimstatus.Why {
	if r.pool == nil {
		return claimstatus.Why{}
	}
	t := r.teamOf(c)
	why := cmp.Or(t.refusal, claimstatus.Breach(c, r.rules(), r.pool.Spec.ClaimData != nil))
	if why.Reason == "" && t.limit != nil && c.Spec.GetReplicas()-c.Status.CompletedReplicas > *t.limit {
		return claimstatus.NotAllowed("it asks for more than the %d replicas that the Pool lets namespace %s hold: lower replicas", *t.limit, c.Namespace)
	}
	return why
}

// charge counts a Claim against its namespace's limit. asked is what its recorded routes could make it hold.
func (r *router) charge(c *hubClaim, asked int) {
	t := r.teamOf(c.Claim)
	c.charged = max(asked, len(c.Status.Replicas))
	t.unshown, t.unasked = t.unshown-len(c.Status.Replicas), t.unasked-c.charged
}

// ration gives out what is left of each namespace's limit: first to the Claims that have just been granted replicas, and then in
// the order of the line. A Claim is let in whole or not at all, so two cannot block each other, and one that waits blocks nobody.
func (r *router) ration(line []*hubClaim) {
	var others []*hubClaim
	for _, c := range line {
		switch {
		case r.teamOf(c.Claim).limit == nil:
		case c.stillShown() < len(c.Replicas):
			r.letIn(c)
		default:
			others = append(others, c)
		}
	}
	for _, c := range others {
		r.letIn(c)
	}
}

func (r *router) letIn(c *hubClaim) {
	t, demand := r.teamOf(c.Claim), c.wanted()
	if c.Short.Reason != "" {
		demand = min(demand, len(c.Replicas)+c.asking())
	}
	if demand <= c.stillShown() {
		return
	}
	more, raise := demand-len(c.Status.Replicas), max(0, demand-c.charged)
	if more > t.unshown {
		c.dropUnshown()
	} else if t.unshown -= max(0, more); raise <= max(0, t.unasked) {
		t.unasked -= raise
		return
	}
	c.capped, c.Short = true, cmp.Or(c.Short, claimstatus.Why{Reason: atoll.ReasonOverQuota, Message: fmt.Sprintf(
		"the Pool lets namespace %s hold %d replicas at once, and its other Claims leave too few: release one of them, or wait", c.Namespace, *t.limit)})
}

// asking returns how many replicas the routes ask for beyond those that they hold.
func (c *hubClaim) asking() (n int) {
	for _, rt := range c.routes {
		n += rt.ask
	}
	return n
}

// stillShown counts the replicas that the Claim holds and that its stored status shows. They come first.
func (c *hubClaim) stillShown() (n int) {
	for _, r := range c.Status.Replicas {
		if n < len(c.Replicas) && c.Replicas[n].Name == r.Name {
			n++
		}
	}
	return n
}

// dropUnshown gives up the replicas that the Claim was granted and has never shown.
func (c *hubClaim) dropUnshown() {
	kept := c.stillShown()
	dropped := c.Replicas[kept:]
	for _, rt := range c.routes {
		rt.granted = slices.DeleteFunc(rt.granted, func(granted atoll.BoundReplica) bool {
			return slices.ContainsFunc(dropped, func(r atoll.BoundReplica) bool { return r.Name == granted.Name })
		})
	}
	c.Replicas = c.Replicas[:kept]
}
