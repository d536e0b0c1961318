package sim

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
)

func (w *world) anyMember() *member { return dice.Pick(w.Dice, w.members...) }

func (w *world) anyDeployment() *deployment {
	if w.Dice.Chance(0.4) {
		return w.hub
	}
	return w.anyMember().agent
}

// soon does something within a few seconds, or when the faults stop.
func (w *world) soon(do func()) { w.after(w.Dice.Delay(time.Millisecond, 10*time.Second), do) }

// eventually ends a fault after up to a minute and a half, or when the faults stop.
func (w *world) eventually(cure func()) {
	w.after(dice.Pick(w.Dice, w.Dice.Delay(50*time.Millisecond, 20*time.Second), w.Dice.Delay(20*time.Second, 90*time.Second)), cure)
}

func (w *world) after(delay time.Duration, do func()) {
	once := new(func())
	*once = func() {
		*once = func() {}
		do()
	}
	w.cures = append(w.cures, once)
	w.Clock.After(delay, func() { (*once)() })
}

func (w *world) crash() { w.anyDeployment().leader.Crash() }

func (w *world) stopProcess() {
	d := w.anyDeployment()
	w.logf("%s is killed", d.leader.Name)
	w.eventually(d.stop())
}

func (w *world) pauseProcess() {
	d := w.anyDeployment()
	w.logf("%s is paused", d.leader.Name)
	w.eventually(d.pause())
}

func (w *world) deposeLeader() { w.eventually(w.anyDeployment().depose()) }

func (w *world) stallWatch() {
	w.anyDeployment().leader.StallWatch(w.Dice.Delay(100*time.Millisecond, 30*time.Second))
}

func (w *world) breakWatch() { w.anyDeployment().leader.BreakWatch() }

// sever takes links down, and returns what brings them back.
func (w *world) sever(what string, links ...*runner.Link) (restore func()) {
	state := dice.Pick(w.Dice, runner.Cut, runner.Refused)
	w.logf("%s is down (%v)", what, state)
	cure := w.checker.Fault()
	var severed []*runner.Link
	for _, l := range links {
		if l.State() == runner.Up {
			l.Set(state)
			severed = append(severed, l)
		}
	}
	return func() {
		w.logf("%s is up", what)
		cure()
		for _, l := range severed {
			l.Set(runner.Up)
		}
	}
}

func (w *world) partition() {
	m := w.anyMember()
	w.eventually(w.sever("the link of "+m.Name, m.uplink))
}

func (w *world) stopMemberAPI() {
	m := w.anyMember()
	w.eventually(w.sever("the API server of "+m.Name, m.local))
}

// failKind makes every call for one kind fail, as a broken webhook or a missing right would.
func (w *world) failKind() {
	m := w.anyMember()
	l, kind := m.local, dice.Pick(w.Dice, "Ledger", "Ledger", "Pod", "Share", "Claim", "Service", "Lease")
	if w.Dice.Chance(0.4) {
		l, kind = dice.Pick(w.Dice, m.uplink, w.hubLink), dice.Pick(w.Dice, "PoolShard", "ClaimRoute", "Claim", "Pool", "Member", "Lease")
	}
	w.logf("calls for %s fail (%s)", kind, m.Name)
	l.Failing = kind
	w.eventually(func() { l.Failing = "" })
}

func (w *world) stopHubAPI() { w.eventually(w.takeHubAway()) }

func (w *world) takeHubAway() (restore func()) {
	if w.hubLink.State() != runner.Up {
		return func() {}
	}
	links := []*runner.Link{w.hubLink}
	for _, m := range w.members {
		links = append(links, m.uplink)
	}
	w.checker.HubDown(true)
	up := w.sever("the hub's API server", links...)
	return func() {
		w.checker.HubDown(false)
		up()
	}
}

// replaceHub puts an empty hub in the place of the old one. The members join it, and users apply their Pools again.
func (w *world) replaceHub() {
	restart := w.hub.stop()
	w.newHub()
	w.hubLink.Redirect(w.hubServer)
	for _, m := range w.members {
		m.uplink.Redirect(w.hubServer)
		w.soon(func() { w.join(m) })
	}
	w.soon(restart)
	w.soon(w.createPool)
}

func (w *world) failNode() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		m.FailNode(n.Name, w.Dice.Chance(0.5))
		w.eventually(func() { m.HealNode(n.Name) })
	}
}

func (w *world) failAllNodes() {
	m := w.anyMember()
	for _, n := range m.Nodes() {
		m.FailNode(n.Name, false)
		w.eventually(func() { m.HealNode(n.Name) })
	}
}

func (w *world) replaceNode() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		m.DeleteNode(n)
		w.eventually(func() { w.soon(m.JoinNode(int(n.Status.Allocatable.Cpu().Value()))) })
	}
}

// consolidateNode has an autoscaler taint a node, bring up another, and delete the first.
func (w *world) consolidateNode() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		m.TaintAway(n.Name)
		w.eventually(m.JoinNode(int(n.Status.Allocatable.Cpu().Value())))
		w.eventually(func() {
			if n = apiserver.Get[*corev1.Node](m.Server, "", n.Name); n != nil {
				m.DeleteNode(n)
			}
		})
	}
}

func (w *world) rejectPods() {
	m := w.anyMember()
	w.logf("the kubelets of %s reject pods", m.Name)
	m.Rejecting = true
	w.eventually(func() { m.Rejecting = false })
}

func (w *world) cordonNode() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		m.Cordon(n.Name, true)
		w.eventually(func() { m.Cordon(n.Name, false) })
	}
}

func (w *world) limitQuota() {
	m := w.anyMember()
	m.Quota = w.Dice.Between(0, len(m.Pods()))
	w.logf("%s has a quota of %d pods", m.Name, m.Quota)
	w.eventually(func() { m.Quota = -1 })
}

func (w *world) withPod(do func(*member, *corev1.Pod)) {
	m := w.anyMember()
	if pod := dice.Pick(w.Dice, m.Pods()...); pod != nil {
		do(m, pod)
	}
}

func (w *world) killPod() {
	w.withPod(func(m *member, pod *corev1.Pod) {
		dice.Pick(w.Dice,
			func() { m.RemovePod(pod) }, func() { m.EvictPod(pod, false) }, func() { m.EvictPod(pod, true) },
			func() { m.ExitPod(pod, 1) }, func() { m.ExitPod(pod, 0) }, func() { m.EvictByKubelet(pod) })()
	})
}

func (w *world) ailPod() {
	w.withPod(func(m *member, pod *corev1.Pod) {
		m.Ail(pod, w.Dice.Chance(0.7), w.Dice.Delay(100*time.Millisecond, 30*time.Second))
	})
}

func (w *world) completeReplica() {
	w.withPod(func(m *member, first *corev1.Pod) {
		for _, pod := range m.Pods() {
			if pod.Labels[atoll.LabelReplica] == first.Labels[atoll.LabelReplica] {
				m.ExitPod(pod, 0)
			}
		}
	})
}

func (w *world) editMember(name string, spec atoll.MemberSpec) {
	if obj := apiserver.Get[*atoll.Member](w.hubServer, "", name); obj != nil {
		edit(w.hubServer, obj, func(m *atoll.Member) { m.Spec = spec })
	}
}

func (w *world) setMember(spec atoll.MemberSpec) {
	name := w.anyMember().Name
	w.editMember(name, spec)
	if w.Dice.Chance(0.7) {
		w.eventually(func() { w.editMember(name, atoll.MemberSpec{}) })
	}
}

func (w *world) drainMember() {
	w.setMember(dice.Pick(w.Dice,
		atoll.MemberSpec{Cordon: true}, atoll.MemberSpec{Drain: atoll.DrainIdle}, atoll.MemberSpec{Elastic: true}))
}

func (w *world) forceDrain() { w.setMember(atoll.MemberSpec{Drain: atoll.DrainForce}) }

func (w *world) removeMember() {
	m := w.anyMember()
	if obj := apiserver.Get[*atoll.Member](w.hubServer, "", m.Name); obj != nil {
		remove(w.hubServer, obj)
		w.eventually(func() { w.join(m) })
	}
}
