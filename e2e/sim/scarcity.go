package sim

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
)

// scarceActions make Claims on several members compete for a small Pool. Each takes some seconds.
var scarceActions = []action{
	{"release to a line of Claims", 1, (*world).releaseToLine},
	{"release to two large Claims", 1, (*world).releaseToRivals},
	{"claim both ends of a move", 1, (*world).claimBothEnds},
}

// startTime is enough for a pod to be scheduled and become Ready.
const startTime = 6 * time.Second

// makeScarce gives a Pool a small limit and ends its Claims. It returns the Pool's name, or "" if there is no Pool.
func (w *world) makeScarce(limit int32) string {
	pool := dice.Pick(w.Dice, apiserver.List[*atoll.Pool](w.hubServer)...)
	if pool == nil {
		return ""
	}
	edit(w.hubServer, pool, func(p *atoll.Pool) {
		if p.Spec.Replicas = &limit; p.Spec.Buffer != nil {
			p.Spec.Replicas, p.Spec.MaxReplicas = ptr.To(dice.Pick(w.Dice, 0, limit)), &limit
		}
	})
	for _, s := range w.servers() {
		for _, claim := range apiserver.List[*atoll.Claim](s) {
			if claim.Spec.Pool == pool.Name {
				remove(s, claim)
			}
		}
	}
	w.runFor(startTime)
	return pool.Name
}

// ask makes a Claim with a new name, and returns what releases it.
func (w *world) ask(s *apiserver.Server, pool string, replicas, priority int32) (release func()) {
	w.serial++
	claim := w.newClaim(s, fmt.Sprint("rival-", w.serial), atoll.ClaimSpec{Pool: pool, Replicas: &replicas, Priority: priority})
	create(s, claim)
	return func() { remove(s, claim) }
}

// anyServer returns the hub's API server half of the time, and otherwise a member's.
func (w *world) anyServer() *apiserver.Server {
	return dice.Pick(w.Dice, w.hubServer, w.anyMember().Server)
}

// releaseToLine has a Pool all held while Claims of several priorities and ages wait, and frees one replica at a time.
func (w *world) releaseToLine() {
	limit := w.Dice.Between(2, 3)
	pool := w.makeScarce(int32(limit))
	if pool == "" {
		return
	}
	var releases []func()
	for range limit {
		releases = append(releases, w.ask(w.hubServer, pool, 1, 0))
	}
	w.runFor(startTime)
	for range w.Dice.Between(2, 4) {
		w.ask(w.anyServer(), pool, dice.Pick[int32](w.Dice, 1, 1, 1, 2), dice.Pick[int32](w.Dice, 0, 0, 1, 100))
		w.runFor(w.Dice.Delay(10*time.Millisecond, 2*time.Second))
	}
	w.Dice.Shuffle(limit, func(i, j int) { releases[i], releases[j] = releases[j], releases[i] })
	for _, release := range releases {
		w.runFor(w.Dice.Delay(2*time.Second, 2*startTime))
		release()
	}
}

// releaseToRivals frees all of a Pool of four at once, while two Claims of three wait.
func (w *world) releaseToRivals() {
	pool := w.makeScarce(4)
	if pool == "" {
		return
	}
	// With no holder the two race, and may each get a part before either is known to wait.
	release := func() {}
	if w.Dice.Chance(0.7) {
		release = w.ask(w.hubServer, pool, 4, 0)
		w.runFor(startTime)
	}
	for range 2 {
		w.ask(w.anyServer(), pool, 3, 0)
	}
	w.runFor(w.Dice.Delay(100*time.Millisecond, startTime))
	release()
}

// claimBothEnds pulls all of a Pool towards one member, and claims it on the others while it is on its way.
func (w *world) claimBothEnds() {
	pool := w.makeScarce(4)
	if pool == "" {
		return
	}
	first := w.Dice.IntN(len(w.members))
	for _, m := range slices.Concat(w.members[first:], w.members[:first]) {
		w.ask(m.Server, pool, 4, 0)
		w.runFor(w.Dice.Delay(time.Second, startTime))
	}
}
