package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
)

// silenceActions stop kubelets while their nodes stay Ready.
var silenceActions = []action{
	{"silence a node", 2, (*world).silenceNode},
	{"silence all nodes", 1, (*world).silenceAllNodes},
	{"let a node die unnoticed", 2, (*world).killNodeUnnoticed},
}

func (w *world) silence(m *member, node string, lasting time.Duration) {
	w.logf("%s of %s is silent for %s", node, m.Name, lasting)
	m.SilenceNode(node)
	w.after(lasting, func() { m.ResumeNode(node) })
}

// aSilence is as often shorter than a nodeSuspicionPeriod as it is longer.
func (w *world) aSilence() time.Duration { return w.Dice.Delay(5*time.Second, 2*time.Minute) }

func (w *world) silenceNode() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		w.silence(m, n.Name, w.aSilence())
	}
}

func (w *world) silenceAllNodes() {
	m, lasting := w.anyMember(), w.aSilence()
	for _, n := range m.Nodes() {
		w.silence(m, n.Name, lasting+w.Dice.Delay(time.Millisecond, 7*time.Second))
	}
}

// killNodeUnnoticed is how a real node fails: it is silent for a while, and only then NotReady.
func (w *world) killNodeUnnoticed() {
	m := w.anyMember()
	if n := dice.Pick(w.Dice, m.Nodes()...); n != nil {
		unnoticed := w.Dice.Delay(15*time.Second, 50*time.Second)
		w.after(unnoticed, func() {
			m.FailNode(n.Name, false)
			w.eventually(func() { m.HealNode(n.Name) })
		})
		w.silence(m, n.Name, unnoticed+time.Millisecond)
	}
}

// claimOnSuspect silences a node in the quiet fleet, where the agent has no excuse, and claims on its member just after the
// suspicion is due. In a storm, a Claim seldom comes before the node's idle replicas have been replaced.
func (w *world) claimOnSuspect() {
	w.withPod(func(m *member, pod *corev1.Pod) {
		kind := slices.IndexFunc(w.kinds, func(k poolKind) bool { return k.name == pod.Labels[atoll.LabelPool] })
		if !m.NodeLeases || pod.Spec.NodeName == "" {
			return
		}
		w.logf("===== %s of %s falls silent", pod.Spec.NodeName, m.Name)
		m.SilenceNode(pod.Spec.NodeName)
		defer m.ResumeNode(pod.Spec.NodeName)
		w.runFor(w.kinds[kind].failover.GetNodeSuspicionPeriod() + w.Dice.Delay(time.Second, 3*time.Second))
		w.addClaim(m.Server, atoll.ClaimSpec{Pool: w.kinds[kind].name})
		w.runFor(5 * time.Second)
	})
}
