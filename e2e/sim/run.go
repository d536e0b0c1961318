package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
)

// Result is the outcome of one seed.
type Result struct {
	// Err is the first broken promise.
	Err error
	// Digest covers the time and the object of every write.
	Digest        uint64
	Calls, Passes int
	Simulated     time.Duration
	// Seen counts the actions taken and the states reached.
	Seen map[string]int
}

const (
	// silence is how long a fleet must write only heartbeats to count as settled. It is longer than any grace period or
	// delay that the Pools set.
	silence = 45 * time.Second
	// patience is how long that may take. It allows for the longest backoff, twice.
	patience = 25 * time.Minute
	// maxSteps ends a run that spins.
	maxSteps = 3_000_000
)

// Run runs one seed, and writes all that happens to trace if that is not nil.
func Run(seed uint64, trace io.Writer) (result Result) {
	w := newWorld(seed, trace)
	defer func() {
		if cause := recover(); cause != nil {
			w.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		w.Clock.Close()
		result = w.result
		result.Digest, result.Simulated = w.digest.Sum64(), w.Clock.Elapsed()
	}()
	for _, stage := range []func(){w.setUp, w.storm, w.recover, w.probe, w.claimOnSuspect, w.tearDown} {
		if w.result.Err == nil {
			stage()
		}
	}
	return result
}

func (w *world) runFor(d time.Duration) {
	for limit := w.Clock.Elapsed() + d; w.result.Err == nil && w.Clock.Step(limit); {
		if w.steps++; w.steps > maxSteps {
			w.fail(check.Violated(check.NoChurn, "the run does not end; last, %s", w.lastChange))
		}
	}
}

func (w *world) setUp() {
	w.kinds = []poolKind{w.drawKind("alpha"), w.drawKind("beta")}[:dice.Pick(w.Dice, 1, 1, 2)]
	w.audits, w.checker.Roomy = w.Dice.Chance(0.5), w.Dice.Chance(0.6)
	for _, m := range w.members {
		for range w.Dice.Between(1, 3) {
			if w.checker.Roomy {
				m.AddNode(ampleCPUs)
			} else {
				m.AddNode(w.Dice.Between(2, 6))
			}
		}
	}
	w.createPool()
	w.createPool()
	for range w.Dice.IntN(4) {
		w.soon(dice.Pick(w.Dice, w.claimOnHub, w.claimOnMember))
	}
	if w.checker.Roomy && w.Dice.Chance(0.6) {
		w.runFor(10 * time.Second)
		w.settle("")
	} else {
		w.runFor(w.Dice.Delay(10*time.Millisecond, 20*time.Second))
	}
}

// ampleCPUs lets one node hold every Pool, with its orphans and its pods that are stuck terminating.
const ampleCPUs = 1000

// storm takes many actions, some of them close enough together to race, in bad weather.
func (w *world) storm() {
	w.logf("===== storm")
	for _, m := range w.members {
		m.Pulling = true
		w.cures = append(w.cures, new(func() { m.Pulling = false }))
	}
	from := userActions
	// In a storm of users and nodes alone, every process hears of everything at once, so excuses are at their shortest.
	if w.Dice.Chance(0.8) {
		w.spoil(w.drawWeather())
		from = slices.Concat(userActions, systemFaults)
	}
	menu := w.drawActions(from)
	for range w.Dice.Between(10, 45) {
		w.perform(dice.Pick(w.Dice, menu...))
		w.runFor(dice.Pick(w.Dice, w.Dice.Delay(time.Millisecond, 200*time.Millisecond), w.Dice.Delay(200*time.Millisecond, 12*time.Second)))
		w.audit(0.2)
	}
}

// spoil sets the weather until the faults stop.
func (w *world) spoil(weather runner.Weather) {
	cure := w.checker.Fault()
	w.Weather, w.cures = weather, append(w.cures, &cure)
}

// calm ends every fault.
func (w *world) calm() {
	w.logf("===== calm")
	w.Weather = runner.Fair
	for i := 0; i < len(w.cures); i++ {
		(*w.cures[i])()
	}
	w.cures = nil
}

// recover ends the faults, for a while all but one, and waits for the fleet to settle.
func (w *world) recover() {
	w.calm()
	if !w.checker.Roomy {
		if w.Dice.Chance(0.4) {
			w.await(func() error { return w.checker.Settled("") })
		}
		for _, m := range w.members {
			m.AddNode(ampleCPUs)
		}
		w.checker.Roomy = true
	}
	switch w.Dice.IntN(8) {
	case 0:
		w.standAlone()
	case 1:
		if m := w.anyMember(); len(w.members) > 1 {
			restore := w.sever("the link of "+m.Name, m.uplink)
			w.settle(m.Name)
			restore()
		}
	}
	w.settle("")
}

// standAlone takes the hub away, restarts an agent, and has its member repair and serve by itself.
func (w *world) standAlone() {
	defer w.takeHubAway()()
	m := w.anyMember()
	m.agent.leader.Crash()
	w.runFor(w.Dice.Delay(time.Millisecond, 10*time.Second))
	w.killPod()
	w.addClaim(m.Server, w.drawClaim())
	w.await(func() error { return w.checker.SettledAlone(m.Cluster) })
}

func (w *world) audit(chance float64) {
	if w.audits && w.Dice.Chance(chance) {
		w.hub.leader.Audit()
		for _, m := range w.members {
			m.agent.leader.Audit()
		}
	}
}

// settle waits until the fleet is what its users asked for, and silent.
func (w *world) settle(silent string) {
	w.await(func() error { return w.checker.Settled(silent) })
	w.audit(1)
	w.runFor(time.Second)
	if silent == "" {
		w.checker.Steady()
	}
	w.logf("===== settled")
}

func (w *world) await(settled func() error) {
	start := max(w.Clock.Elapsed(), w.scheduledUntil)
	for w.result.Err == nil {
		w.runFor(max(w.lastWrite, start) + silence - w.Clock.Elapsed())
		quiet := w.Clock.Elapsed()-w.lastWrite >= silence
		late := w.Clock.Elapsed()-start > patience
		if !quiet && !late {
			continue
		}
		err := settled()
		switch {
		case err == nil && quiet:
			return
		case err == nil:
			w.fail(check.Violated(check.NoChurn, "the fleet does not fall silent; last, %s", w.lastChange))
		case late:
			w.fail(err)
		default:
			w.runFor(silence)
		}
	}
}

// tearDown deletes all that users made, and checks that nothing is left.
func (w *world) tearDown() {
	w.logf("===== tear down")
	w.endJobs()
	for _, m := range w.members {
		w.join(m)
	}
	for _, pool := range apiserver.List[*atoll.Pool](w.hubServer) {
		remove(w.hubServer, pool)
	}
	for _, s := range w.servers() {
		for _, claim := range apiserver.List[*atoll.Claim](s) {
			remove(s, claim)
		}
	}
	w.await(func() error {
		w.deleteOrphans()
		for _, m := range w.members {
			w.join(m)
			for _, pod := range apiserver.List[*corev1.Pod](m.Server) {
				if pod.DeletionTimestamp == nil {
					return check.Violated(check.NothingLeaks, "%s: pod %s outlived every Pool", m.Name, pod.Name)
				}
			}
		}
		return w.checker.Settled("")
	})
}
