package sim

import (
	"slices"
	"time"

	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
)

// action is something that a user does or that goes wrong.
type action struct {
	name   string
	weight int
	do     func(*world)
	// gentle is set if it gives no Pool an excuse to have fewer Ready replicas than its settings allow.
	gentle bool
}

var claimActions = []action{
	{"claim on the hub", 6, (*world).claimOnHub, false},
	{"claim on a member", 4, (*world).claimOnMember, false},
	{"preempt", 4, (*world).preempt, false},
	{"release a Claim", 3, (*world).releaseClaim, false},
	{"resize a Claim", 4, (*world).resizeClaim, false},
}

var userActions = append([]action{
	{"create a Pool", 2, (*world).createPool, true},
	{"scale a Pool", 4, (*world).scalePool, false},
	{"change a placement", 3, (*world).replacePool, true},
	{"change a template", 3, (*world).rollOut, true},
	{"delete a Pool", 1, (*world).deletePool, false},
	{"cordon or drain a member", 2, (*world).drainMember, true},
	{"drain a member by force", 1, (*world).forceDrain, false},
	{"remove a member", 1, (*world).removeMember, false},
	{"cordon a node", 1, (*world).cordonNode, true},
	{"kill a pod", 5, (*world).killPod, false},
	{"make a pod unready", 2, (*world).ailPod, false},
	{"complete a replica", 2, (*world).completeReplica, false},
	{"fail a node", 2, (*world).failNode, false},
	{"fail all nodes", 1, (*world).failAllNodes, false},
	{"replace a node", 1, (*world).replaceNode, false},
	{"limit a quota", 1, (*world).limitQuota, true},
}, claimActions...)

var systemFaults = []action{
	{"crash", 3, (*world).crash, true},
	{"stop a process", 1, (*world).stopProcess, true},
	{"pause a process", 2, (*world).pauseProcess, true},
	{"start a second leader", 4, (*world).deposeLeader, true},
	{"stall a watch", 4, (*world).stallWatch, true},
	{"break a watch", 2, (*world).breakWatch, true},
	{"fail the calls for a kind", 3, (*world).failKind, true},
	{"cut a member off", 3, (*world).partition, true},
	{"stop a member's API server", 1, (*world).stopMemberAPI, true},
	{"stop the hub's API server", 1, (*world).stopHubAPI, true},
	{"replace the hub", 1, (*world).replaceHub, false},
}

// drawActions picks what one storm is made of. Each leaves out much of all there is, since a few kinds of fault
// that meet often find more than all kinds that meet seldom.
func (w *world) drawActions(gentle bool) (menu []action) {
	kept := dice.Pick(w.Dice, 0.3, 0.6)
	for _, a := range slices.Concat(userActions, systemFaults) {
		if gentle && a.gentle && w.Dice.Chance(0.7) || !gentle && w.Dice.Chance(kept) {
			menu = append(menu, slices.Repeat([]action{a}, a.weight)...)
		}
	}
	if !gentle && w.Dice.Chance(0.5) {
		menu = slices.Concat(menu, slices.Repeat(claimActions, 4))
	}
	return append(menu, userActions[0])
}

func (w *world) drawWeather() runner.Weather {
	d := w.Dice
	return runner.Weather{
		Latency: dice.Pick(d, 3*time.Millisecond, 30*time.Millisecond, 500*time.Millisecond),
		Lag:     dice.Pick(d, 5*time.Millisecond, 300*time.Millisecond, 5*time.Second),
		Fail:    dice.Pick(d, 0, 0.02, 0.2), Ambiguous: dice.Pick(d, 0, 0.02, 0.1), Late: dice.Pick(d, 0, 0, 0.03),
		Crash: dice.Pick(d, 0, 0, 0.01), Slow: dice.Pick(d, 0, 0.03), Depose: dice.Pick(d, 0, 0, 0.01),
	}
}

func (w *world) perform(a action) {
	w.logf("== %s", a.name)
	w.result.Seen[a.name]++
	a.do(w)
}
