package sim

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/pkg/control"
)

func (w *world) drawClaim() atoll.ClaimSpec {
	d := w.Dice
	spec := atoll.ClaimSpec{
		Pool: dice.Pick(d, w.kinds...).name, Replicas: ptr.To(dice.Pick[int32](d, 1, 1, 1, 2, 2, 3, 5)),
		Together: d.Chance(0.2), Priority: dice.Pick[int32](d, 0, 0, 1),
		OnLoss: dice.Pick(d, atoll.OnLossRebind, atoll.OnLossRebind, atoll.OnLossFail),
	}
	if d.Chance(0.15) {
		spec.TTL = w.seconds(3, 30)
	}
	if d.Chance(0.15) {
		spec.BindTimeout = w.seconds(1, 30)
	}
	if d.Chance(0.1) {
		spec.MemberSelector = w.drawRegion()
	}
	if d.Chance(0.3) {
		spec.PodMetadata = &atoll.PodMetadata{Labels: map[string]atoll.LabelValue{"job": "x"}}
	}
	return spec
}

// addClaim returns the Claim's key. Its name is one of a few, so that names come back. A Claim that has it is deleted first.
func (w *world) addClaim(s *apiserver.Server, spec atoll.ClaimSpec) control.Key {
	claim := w.newClaim(s, fmt.Sprint("claim-", w.Dice.IntN(5)), spec)
	if old := apiserver.Get[*atoll.Claim](s, claim.Namespace, claim.Name); old != nil {
		remove(s, old)
	}
	if apiserver.Get[*atoll.Claim](s, claim.Namespace, claim.Name) == nil {
		create(s, claim)
	}
	return control.KeyOf(claim)
}

func (w *world) claimOnHub()    { w.addClaim(w.hubServer, w.drawClaim()) }
func (w *world) claimOnMember() { w.addClaim(w.anyMember().Server, w.drawClaim()) }

func (w *world) preempt() {
	spec := w.drawClaim()
	spec.Priority, spec.PreemptionPolicy = int32(w.Dice.Between(1, 3)), atoll.PreemptLowerPriority
	w.addClaim(w.anyServer(), spec)
}

func (w *world) servers() []*apiserver.Server {
	all := []*apiserver.Server{w.hubServer}
	for _, m := range w.members {
		all = append(all, m.Server)
	}
	return all
}

func (w *world) withClaim(do func(*apiserver.Server, *atoll.Claim)) {
	used := slices.DeleteFunc(w.servers(), func(s *apiserver.Server) bool { return len(apiserver.List[*atoll.Claim](s)) == 0 })
	if s := dice.Pick(w.Dice, used...); s != nil {
		do(s, dice.Pick(w.Dice, apiserver.List[*atoll.Claim](s)...))
	}
}

func (w *world) releaseClaim() {
	w.withClaim(func(s *apiserver.Server, c *atoll.Claim) { remove(s, c) })
}

func (w *world) resizeClaim() {
	w.withClaim(func(s *apiserver.Server, c *atoll.Claim) {
		edit(s, c, func(c *atoll.Claim) {
			c.Spec.Replicas, c.Spec.ReleaseFirst = ptr.To(int32(w.Dice.Between(1, 4))), nil
			if len(c.Status.Replicas) > 0 && w.Dice.Chance(0.5) {
				c.Spec.ReleaseFirst = []string{dice.Pick(w.Dice, c.Status.Replicas...).Name}
			}
		})
	})
}
