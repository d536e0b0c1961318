package placement

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Changes to members that come within memberPace share a pass.
const memberPace = 50 * time.Millisecond

// concerns reports whether a Pool's status could tell of a member that has no share of it: its selector matches the
// member's labels, or cannot be read.
func (c *Compiled) concerns(member labels.Set) bool {
	return c.Rules == nil || c.Rules.selector.Matches(member)
}

// WakeSelecting wakes the Pools that a member concerns. One that has not been compiled yet is about to have a pass anyway.
func (r *Reconciler) WakeSelecting(member *atoll.Member) {
	if member == nil {
		return
	}
	var keys []control.Key
	its := labelsOf(member)
	r.remembering.RLock()
	for key, mem := range r.pools {
		if mem.compiled != nil && mem.compiled.concerns(its) {
			keys = append(keys, key)
		}
	}
	r.remembering.RUnlock()
	slices.SortFunc(keys, func(a, b control.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, key := range keys {
		r.Loops.Placement.WakeAfter(key, memberPace)
	}
}

// labelsOf returns a Member's labels as they are once the hub has labelled it with its name.
func labelsOf(member *atoll.Member) labels.Set {
	if member.Labels[atoll.LabelMember] == member.Name {
		return member.Labels
	}
	return labels.Merge(member.Labels, labels.Set{atoll.LabelMember: member.Name})
}
