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
}

var claimActions = []action{
	{"claim on the hub", 6, (*world).claimOnHub},
	{"claim on a member", 4, (*world).claimOnMember},
	{"preempt", 4, (*world).preempt},
	{"release a Claim", 3, (*world).releaseClaim},
	{"resize a Claim", 4, (*world).resizeClaim},
}

// moveActions send replicas from one member or node to another.
var moveActions = []action{
	{"change a placement", 3, (*world).replacePool},
	{"cordon or drain a member", 2, (*world).drainMember},
	{"cordon a node", 1, (*world).cordonNode},
	{"consolidate a node", 1, (*world).consolidateNode},
	{"fail a node", 2, (*world).failNode},
	{"fail all nodes", 1, (*world).failAllNodes},
}

var userActions = slices.Concat([]action{
	{"create a Pool", 2, (*world).createPool},
	{"scale a Pool", 4, (*world).scalePool},
	{"change a template", 3, (*world).rollOut},
	{"delete a Pool", 1, (*world).deletePool},
	{"drain a member by force", 1, (*world).forceDrain},
	{"remove a member", 1, (*world).removeMember},
	{"kill a pod", 5, (*world).killPod},
	{"make a pod unready", 2, (*world).ailPod},
	{"complete a replica", 2, (*world).completeReplica},
	{"replace a node", 1, (*world).replaceNode},
	{"reject pods", 1, (*world).rejectPods},
	{"limit a quota", 1, (*world).limitQuota},
}, moveActions, claimActions, scarceActions, teamActions, runnerActions, silenceActions)

var systemFaults = []action{
	{"crash", 3, (*world).crash},
	{"stop a process", 1, (*world).stopProcess},
	{"pause a process", 2, (*world).pauseProcess},
	{"start a second leader", 4, (*world).deposeLeader},
	{"stall a watch", 4, (*world).stallWatch},
	{"break a watch", 2, (*world).breakWatch},
	{"fail the calls for a kind", 3, (*world).failKind},
	{"cut a member off", 3, (*world).partition},
	{"stop a member's API server", 1, (*world).stopMemberAPI},
	{"stop the hub's API server", 1, (*world).stopHubAPI},
	{"replace the hub", 1, (*world).replaceHub},
}

// drawActions picks what one storm is made of. Each leaves out much of all there is, since a few kinds of fault
// that meet often find more than all kinds that meet seldom.
func (w *world) drawActions(from []action) (menu []action) {
	kept := dice.Pick(w.Dice, 0.3, 0.6)
	for _, a := range from {
		if w.Dice.Chance(kept) {
			menu = append(menu, slices.Repeat([]action{a}, a.weight)...)
		}
	}
	theme := dice.Pick(w.Dice, nil, claimActions, claimActions, moveActions, runnerActions, slices.Concat(silenceActions, claimActions[:2]))
	return slices.Concat(menu, slices.Repeat(theme, 4), userActions[:1])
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
