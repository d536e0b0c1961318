package sim

import (
	"fmt"
	"time"

	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
)

// maxFormers bounds the leaders that freezing makes. They contend, each write may freeze another, and it would not end.
const maxFormers = 3

// deployment keeps one leader running: the hub, or a member's agent.
type deployment struct {
	w     *world
	name  string
	build func(*runner.Process)
	runs  int
	// formers counts the deposed leaders that have not stepped down.
	formers int
	// leader is the latest process. It is dead while a restart is pending.
	leader *runner.Process
}

func (w *world) deploy(name string, build func(*runner.Process)) *deployment {
	d := &deployment{w: w, name: name, build: build}
	d.start()
	return d
}

func (d *deployment) start() {
	d.runs++
	p := d.w.NewProcess(fmt.Sprint(d.name, "#", d.runs))
	d.leader = p
	d.w.logf("%s starts", p.Name)
	p.OnCrash = func() {
		d.w.logf("%s dies", p.Name)
		d.w.Clock.After(d.w.Dice.Delay(10*time.Millisecond, 5*time.Second), func() {
			if d.leader == p {
				d.start()
			}
		})
	}
	p.OnFreeze = func() {
		if d.leader == p && d.formers < maxFormers {
			d.w.eventually(d.depose())
		} else if d.leader == p {
			d.w.eventually(d.pause())
		}
	}
	d.build(p)
}

// stop kills the leader, and returns what starts the next.
func (d *deployment) stop() (restart func()) {
	p := d.leader
	p.Kill()
	return func() {
		if d.leader == p {
			d.start()
		}
	}
}

// pause freezes the leader, and returns what resumes it.
func (d *deployment) pause() (resume func()) {
	p := d.leader
	p.Pause()
	resumed := d.w.checker.HubPaused()
	return func() {
		if p.Member == "" {
			resumed()
		}
		p.Resume(func() time.Duration { return d.w.Dice.Delay(10*time.Microsecond, 200*time.Millisecond) })
	}
}

// depose freezes the leader and starts another. It returns what resumes the former one, which then works on until it
// notices that it has lost its Lease.
func (d *deployment) depose() (resume func()) {
	former, wake := d.leader, d.pause()
	d.formers++
	former.Deposed = true
	d.start()
	return func() {
		wake()
		d.w.Clock.After(dice.Pick(d.w.Dice, 10*time.Second, d.w.Dice.Delay(time.Millisecond, 10*time.Second)), func() {
			d.w.logf("%s steps down", former.Name)
			d.formers--
			former.Kill()
		})
	}
}
