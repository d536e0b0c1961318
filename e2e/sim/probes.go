package sim

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
)

var probes = []func(*world){
	(*world).killOnePod, (*world).preemptSlowly, (*world).expectAnswer, (*world).drainDuringFailure,
	(*world).shrinkAndGrow, (*world).restartClaimedPod, (*world).resumeFormerAgent, (*world).act, (*world).act, (*world).act,
	(*world).compete, (*world).compete,
}

func (w *world) act() { w.perform(dice.Pick(w.Dice, userActions...)) }

func (w *world) compete() { w.perform(dice.Pick(w.Dice, scarceActions...)) }

// probe takes a few single actions in a settled fleet, where no other event can make up for a lost wake-up.
func (w *world) probe() {
	for range 2 {
		w.logf("===== probe")
		w.audits = true
		dice.Pick(w.Dice, probes...)(w)
		for range 3 {
			w.runFor(w.Dice.Delay(100*time.Millisecond, 20*time.Second))
			w.audit(1)
		}
		w.calm()
		w.settle("")
	}
}

// killOnePod checks that one failure causes one recovery, and at once.
func (w *world) killOnePod() {
	m := w.anyMember()
	pod := dice.Pick(w.Dice, m.Pods()...)
	if pod == nil || !m.Serving(pod) {
		return
	}
	// While replicas do not start, moves wait for them, and a loss may set one going.
	moving := slices.ContainsFunc(apiserver.List[*atoll.Pool](w.hubServer), func(p *atoll.Pool) bool {
		return p.Status.ReadyReplicas < p.Status.Replicas
	})
	w.logf("== evict pod %s, which stays Terminating", pod.Name)
	before, created, size := w.Clock.Elapsed(), w.result.Seen[podCreated], 0
	held := pod.Labels[atoll.LabelClaim] != ""
	for _, other := range m.Pods() {
		if other.Labels[atoll.LabelReplica] == pod.Labels[atoll.LabelReplica] {
			size, held = size+1, held || other.Labels[atoll.LabelBusy] != ""
		}
	}
	m.EvictPod(pod, true)
	w.runFor(time.Second)
	if w.lastWrite <= before {
		w.fail(check.Violated(check.NoLostWakeUp, "%s: nothing followed the deletionTimestamp of pod %s", m.Name, pod.Name))
	}
	w.runFor(20 * time.Second)
	created = w.result.Seen[podCreated] - created
	// The room that the pod keeps can tip a member from one replica below its share, which moves nothing, to two.
	pool := apiserver.Get[*atoll.Pool](w.hubServer, pod.Namespace, pod.Labels[atoll.LabelPool])
	moving = moving || pool != nil && pool.Spec.Placement.GetStrategy() == atoll.StrategyCapacity && created > 2*size
	// The pod's successor waits for its volume. A recovery.timeout that ends first has the whole replica replaced besides.
	allowed := size
	if pool != nil && pool.Spec.Recovery.GetTimeout() <= w.Clock.Elapsed()-before &&
		slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
		allowed += size - 1
	}
	if created > allowed && !moving && !held {
		w.fail(check.Violated(check.NoChurn, "%d pods were created for the loss of %s, whose idle replica has %d", created, pod.Name, size))
	}
}

// restartClaimedPod restarts a claimed pod that is Ready again at once, after which the restart excuses no loss.
func (w *world) restartClaimedPod() {
	for _, m := range w.members {
		claimed := slices.DeleteFunc(m.Pods(), func(pod *corev1.Pod) bool { return pod.Labels[atoll.LabelClaim] == "" })
		if pod := dice.Pick(w.Dice, claimed...); pod != nil {
			w.logf("== restart pod %s briefly", pod.Name)
			m.Ail(pod, true, w.Dice.Delay(100*time.Millisecond, time.Second))
		}
	}
}

// resumeFormerAgent gives a member a Claim to serve while two agents work on it.
func (w *world) resumeFormerAgent() {
	m := w.anyMember()
	w.logf("== resume a former agent of %s", m.Name)
	defer w.checker.Fault()()
	resume := m.agent.depose()
	w.runFor(2 * time.Second)
	resume()
	w.addClaim(m.Server, w.drawClaim())
}

// shrinkAndGrow shrinks a hub Claim and grows it again, while the hub sees only the answer to its first request.
func (w *world) shrinkAndGrow() {
	key := w.addClaim(w.hubServer, atoll.ClaimSpec{
		Pool: dice.Pick(w.Dice, w.kinds...).name, Replicas: ptr.To[int32](2), Together: true, Priority: 9, PreemptionPolicy: atoll.PreemptLowerPriority,
	})
	resize := func(replicas int32) {
		edit(w.hubServer, apiserver.Get[*atoll.Claim](w.hubServer, key.Namespace, key.Name), func(c *atoll.Claim) { c.Spec.Replicas = &replicas })
		w.runFor(time.Second)
	}
	w.logf("== shrink and grow %s", key)
	w.runFor(10 * time.Second)
	defer w.checker.Fault()()
	w.hub.leader.StallWatchOf("ClaimRoute", 3*time.Second)
	resize(1)
	w.hubLink.Failing = "ClaimRoute"
	resize(2)
	w.hubLink.Failing = ""
}

// drainDuringFailure drains one member while another has lost its nodes or its link, so that healthy replicas move
// during a failover.
func (w *world) drainDuringFailure() {
	failing, drained := w.anyMember(), apiserver.Get[*atoll.Member](w.hubServer, "", w.anyMember().Name)
	if drained == nil || drained.Name == failing.Name {
		return
	}
	w.logf("== drain %s while %s fails", drained.Name, failing.Name)
	if w.Dice.Chance(0.5) {
		defer w.sever("the link of "+failing.Name, failing.uplink)()
		w.runFor(w.Dice.Delay(15*time.Second, silence))
	} else {
		for _, n := range failing.Nodes() {
			failing.FailNode(n.Name, false)
			defer failing.HealNode(n.Name)
		}
		w.runFor(w.Dice.Delay(10*time.Millisecond, 10*time.Second))
	}
	w.editMember(drained.Name, atoll.MemberSpec{Drain: dice.Pick(w.Dice, atoll.DrainIdle, atoll.DrainForce)})
	w.runFor(10 * time.Second)
	w.editMember(drained.Name, drained.Spec)
}

// expectAnswer checks that a new Claim is Bound within a second, or says why not.
func (w *world) expectAnswer() {
	s := w.anyServer()
	key := w.addClaim(s, w.drawClaim())
	w.logf("== expect an answer to %s", key)
	w.runFor(time.Second)
	claim := apiserver.Get[*atoll.Claim](s, key.Namespace, key.Name)
	if ready := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady); ready == nil || ready.Status != metav1.ConditionTrue && ready.Message == "" {
		w.fail(check.Violated(check.NoLostWakeUp, "after a second, Claim %s is not Bound and does not say why", key))
	}
}

// preemptSlowly preempts while calls are slow and watches are not, so that the victims' events all come before the
// eviction ends. It then looks for work that was left waiting.
func (w *world) preemptSlowly() {
	w.withClaim(func(s *apiserver.Server, victim *atoll.Claim) {
		pool := apiserver.Get[*atoll.Pool](w.hubServer, namespace, victim.Spec.Pool)
		if pool == nil || victim.Status.BoundReplicas == 0 {
			return
		}
		w.logf("== preempt %s slowly", victim.Name)
		w.spoil(runner.Weather{Latency: time.Second, Lag: runner.Fair.Lag})
		w.addClaim(s, atoll.ClaimSpec{
			Pool: pool.Name, Replicas: ptr.To(pool.Status.AvailableReplicas + 1), Priority: 9, PreemptionPolicy: atoll.PreemptLowerPriority,
		})
		for range 6 {
			w.runFor(2 * time.Second)
			w.audit(1)
		}
	})
}
