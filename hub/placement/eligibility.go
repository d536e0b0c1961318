package placement

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Verdict says whether a Pool may use a member.
type Verdict uint8

// The verdicts.
const (
	Admitted Verdict = iota
	Refused
	// Undecided leaves a member what it has, and gives it no more.
	Undecided
)

// Gate lets an adapter keep Pools from members. The string says why, unless the Verdict is Admitted.
type Gate interface {
	Admits(pool *atoll.Pool, member *atoll.Member) (Verdict, string)
}

// Rules is a Pool's placement, with its selectors parsed.
type Rules struct {
	pool        *atoll.Pool
	selector    labels.Selector
	preferences []labels.Selector
	// policy changes when the user changes how replicas are to be divided.
	policy string
}

// NewRules parses a Pool's placement. The error names the field at fault.
func NewRules(pool *atoll.Pool) (*Rules, error) {
	placement := &pool.Spec.Placement
	encoded, err := json.Marshal(placement)
	if err != nil {
		return nil, err
	}
	r := &Rules{pool: pool, policy: names.Hash(string(encoded), 8)}
	if r.selector, err = parse(placement.MemberSelector); err != nil {
		return nil, fmt.Errorf("spec.placement.memberSelector: %w", err)
	}
	for i := range placement.Preferences {
		selector, err := parse(placement.Preferences[i].Selector)
		if err != nil {
			return nil, fmt.Errorf("spec.placement.preferences[%d].selector: %w", i, err)
		}
		r.preferences = append(r.preferences, selector)
	}
	return r, nil
}

func parse(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// Judge sets a member's Verdict for a Snapshot. A Pool whose rules cannot be read stays on the members that it has.
// The namespace's labels are nil if they are unknown, and the gate may be nil.
func (c *Compiled) Judge(m *Member, namespace labels.Set, gate Gate) {
	switch {
	case c.Rules != nil:
		m.Verdict, m.Why = c.Rules.Eligible(namespace, m.Member, gate)
	case m.Shard != nil && !m.Shard.Spec.Placement.Closed:
		m.Verdict, m.Why = Admitted, ""
	default:
		m.Verdict, m.Why = Undecided, "the Pool's placement is invalid"
	}
}

// Eligible says whether the Pool may use a member, and if not why. The gate may be nil.
func (r *Rules) Eligible(namespace labels.Set, member *atoll.Member, gate Gate) (Verdict, string) {
	if !r.selector.Matches(labelsOf(member)) {
		return Refused, "its labels do not match spec.placement.memberSelector"
	}
	if member.Labels[atoll.LabelMember] != member.Name {
		return Undecided, "the hub has yet to label the Member with its name"
	}
	switch selector, err := parse(member.Spec.NamespaceSelector); {
	case err != nil:
		return Undecided, fmt.Sprintf("the Member's spec.namespaceSelector is invalid: %v", err)
	case namespace == nil && !selector.Empty():
		return Undecided, "the Pool's namespace has not been read yet"
	case !selector.Matches(namespace):
		return Refused, "the Member's spec.namespaceSelector does not match this namespace"
	case needsDelivery(&r.pool.Spec) && member.Status.AgentVersion == "":
		return Undecided, "its agent has yet to report whether it has delivery on"
	case needsDelivery(&r.pool.Spec) && !member.Status.Delivery:
		return Refused, "the Pool has deliver, claimData, volumeClaimTemplates or a gang for Volcano, and the member's agent has delivery off: " +
			"run atoll join with --delivery, or set delivery.enabled in the chart"
	case gate != nil:
		return gate.Admits(r.pool, member)
	case r.pool.Spec.Placement.OCMPlacement != "":
		return Undecided, "spec.placement.ocmPlacement needs a hub that runs with --ocm"
	default:
		return Admitted, ""
	}
}

// needsDelivery reports whether a Pool's pods cannot be built by an agent that has delivery off.
func needsDelivery(spec *atoll.PoolSpec) bool {
	return len(spec.Deliver)+len(spec.VolumeClaimTemplates) > 0 || spec.ClaimData != nil || spec.Gang.GetScheduler() == atoll.GangVolcano ||
		slices.ContainsFunc(spec.Roles, func(r atoll.Role) bool { return len(r.VolumeClaimTemplates) > 0 })
}

// preference returns the first preference that matches a member.
func (r *Rules) preference(member *atoll.Member) *atoll.Preference {
	for i, selector := range r.preferences {
		if selector.Matches(labels.Set(member.Labels)) {
			return &r.pool.Spec.Placement.Preferences[i]
		}
	}
	return &noPreference
}

var noPreference atoll.Preference
