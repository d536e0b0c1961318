package overview

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Claim is what a Claim holds, or why it does not.
type Claim struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pool      string `json:"pool"`
	// PoolNamespace is set if it is not the Claim's.
	PoolNamespace string           `json:"poolNamespace,omitempty"`
	Phase         atoll.ClaimPhase `json:"phase"`
	Wanted        int32            `json:"wanted"`
	Bound         int32            `json:"bound"`
	Lost          int32            `json:"lost"`
	// Lacks is how many more replicas it waits for.
	Lacks   int32     `json:"lacks,omitempty"`
	Members []string  `json:"members,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Created time.Time `json:"created"`
	// Replicas are those that it holds, with their pods and addresses.
	Replicas  []atoll.BoundReplica `json:"replicas,omitempty"`
	ExpiresAt *metav1.Time         `json:"expiresAt,omitempty"`
	LastLoss  *atoll.Loss          `json:"lastLoss,omitempty"`
	// Undelivered is set while its pods lack some of its data.
	Undelivered *Fault `json:"undelivered,omitempty"`
}

// Fault is the reason and the message of a condition that is false.
type Fault struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Waits reports whether the Claim lacks something that it may yet get.
func (c *Claim) Waits() bool { return c.Phase == atoll.ClaimPending || c.Phase == atoll.ClaimDegraded }

// GetPoolNamespace returns the namespace of the Claim's Pool.
func (c *Claim) GetPoolNamespace() string { return cmp.Or(c.PoolNamespace, c.Namespace) }

// inLine reports whether the Claim's Pool counts it as waiting, which it does not for a Claim that cannot be served.
func (c *Claim) inLine() bool {
	return c.Waits() && !slices.Contains([]string{atoll.ReasonUnsatisfiable, atoll.ReasonNoEligibleMember, atoll.ReasonNotAllowed, atoll.ReasonOverQuota}, c.Reason)
}

// ClaimOf condenses a Claim.
func ClaimOf(claim *atoll.Claim) Claim {
	s := &claim.Status
	c := Claim{
		Namespace: claim.Namespace, Name: claim.Name, Pool: claim.Spec.Pool, Phase: cmp.Or(s.Phase, atoll.ClaimPending),
		Wanted: claim.Spec.GetReplicas(), Bound: s.BoundReplicas, Lost: s.LostReplicas, Created: claim.CreationTimestamp.UTC(),
		Replicas: s.Replicas, ExpiresAt: s.ExpiresAt, LastLoss: s.LastLoss,
	}
	if c.Waits() {
		c.Lacks = max(0, c.Wanted-c.Bound-s.CompletedReplicas)
	}
	if ready := condition(s.Conditions, atoll.ConditionReady); ready.Status != metav1.ConditionTrue {
		c.Reason, c.Message = ready.Reason, ready.Message
	}
	if data := meta.FindStatusCondition(s.Conditions, atoll.ConditionDataDelivered); data != nil && !c.Phase.Final() {
		c.Undelivered = &Fault{Reason: data.Reason, Message: data.Message}
	}
	if claim.GetPoolNamespace() != claim.Namespace {
		c.PoolNamespace = claim.GetPoolNamespace()
	}
	for _, replica := range s.Replicas {
		c.Members = append(c.Members, replica.Member)
	}
	slices.Sort(c.Members)
	c.Members = slices.Compact(c.Members)
	return c
}

// claimsOf condenses Claims, and puts them in the order of Overview.Claims.
func claimsOf(claims []*atoll.Claim) []Claim {
	ordered := make([]*Claim, len(claims))
	for i, claim := range claims {
		ordered[i] = new(ClaimOf(claim))
	}
	slices.SortFunc(ordered, func(a, b *Claim) int {
		if order := cmp.Or(cmp.Compare(urgency(a), urgency(b)), a.Created.Compare(b.Created)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	out := make([]Claim, len(ordered))
	for i, c := range ordered {
		out[i] = *c
	}
	return out
}

func urgency(c *Claim) int {
	switch {
	case c.Waits():
		return 0
	case c.Phase == atoll.ClaimFailed:
		return 1
	case c.Phase == atoll.ClaimBound:
		return 2
	}
	return 3
}
