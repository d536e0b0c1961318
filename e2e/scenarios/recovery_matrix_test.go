package scenarios

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

const fateLabel = "e2e.atoll.dev/fate"

// addFatedNode adds, until the test ends, a node that takes only the pods that are fated to it.
func addFatedNode(e *harness.Env, member *harness.Cluster, fate string) *corev1.Node {
	e.T.Helper()
	names, err := e.Local().AddNodes(e.Ctx, member.Name, 1, fleet.NodeSpec{
		Labels: map[string]string{fateLabel: fate}, Taints: []corev1.Taint{{Key: fateLabel, Effect: corev1.TaintEffectNoSchedule}},
	})
	e.Must(err)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: names[0]}}
	e.T.Cleanup(func() { e.Must(client.IgnoreNotFound(member.Delete(e.Ctx, node))) })
	return node
}

func fatedTo(fate string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeSelector = map[string]string{fateLabel: fate}
		t.Spec.Tolerations = []corev1.Toleration{{Key: fateLabel, Operator: corev1.TolerationOpExists}}
	}
}

// podEnding is a way for a pod to end. One that has no act ends with its node.
type podEnding struct {
	name    string
	act     func(e *harness.Checked, member *harness.Cluster, pod *corev1.Pod)
	restart bool
	// reason is what the Pool's lastFailure gives.
	reason string
}

func kubeletReports(change func(*corev1.PodStatus)) func(*harness.Checked, *harness.Cluster, *corev1.Pod) {
	return func(e *harness.Checked, member *harness.Cluster, pod *corev1.Pod) {
		e.SetPodStatus(member, pod.Name, change)
	}
}

var podEndings = []podEnding{
	{name: "deleted", reason: "Deleted", act: func(e *harness.Checked, m *harness.Cluster, pod *corev1.Pod) { e.DeletePod(m, pod) }},
	{name: "evicted", reason: "Deleted", act: evictPod},
	{name: "terminating", reason: "Deleted", act: func(e *harness.Checked, m *harness.Cluster, pod *corev1.Pod) { e.Linger(m, pod); e.DeletePod(m, pod) }},
	{name: "failed", reason: "OOMKilled", act: kubeletReports(harness.Exited(137, "OOMKilled"))},
	{name: "rejected", reason: "OutOfcpu", act: kubeletReports(harness.RejectedByKubelet)},
	{name: "restarted", reason: "Error", restart: true, act: kubeletReports(harness.CrashLooping)},
	{name: "init-restarted", reason: "Error", restart: true, act: kubeletReports(harness.InitRestarted)},
	{name: "node-not-ready", reason: "NodeNotReady"},
	{name: "node-deleted", reason: "NodeDeleted"},
}

// recoveryCell is a Pool of one group, of an entry pod, its worker and a pod of another role. The worker ends.
type recoveryCell struct {
	podEnding
	pool   string
	policy atoll.RecoveryPolicy
	// claimAt is where its Claim is made, or nil if it stays idle.
	member, claimAt *harness.Cluster
	before          []corev1.Pod
}

const endingWorker = "main-0-1"

func (c *recoveryCell) replaced() []string {
	switch {
	case c.policy == atoll.RecoveryGroupRecreate:
		return []string{"main-0-0", endingWorker, "side-0-0"}
	case c.policy == atoll.RecoveryRoleRecreate:
		return []string{"main-0-0", endingWorker}
	case c.restart:
		return nil
	default:
		return []string{endingWorker}
	}
}

func (c *recoveryCell) prepare(e *harness.Checked) {
	main := plainRole("main", 1)
	main.WorkerTemplate = harness.Template(harness.StartedByHand, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{{Name: "init", Image: harness.Image()}}
		if c.act == nil {
			fatedTo(c.name)(t)
		}
	})
	e.CreatePool(c.pool, 1, harness.On(c.member), groupOf(c.policy, main, plainRole("side", 0)), func(s *atoll.PoolSpec) {
		s.Failover.NodeGracePeriod, s.Failover.ClaimGracePeriod = harness.Duration(time.Second), harness.Duration(2*time.Second)
	})
	c.before = e.WaitLivePods(c.member, c.pool, 3)
	e.StartPods(c.member, *byHostname(c.before)[endingWorker])
	if e.WaitPoolReady(c.pool); c.claimAt != nil {
		e.Bind(c.claimAt, c.pool, c.pool, 1)
	}
}

func (c *recoveryCell) recovers(e *harness.Checked) {
	worker := byHostname(c.before)[endingWorker]
	if c.act != nil {
		c.act(e, c.member, worker)
	}
	pods := waitReplaced(e, c.member, c.pool, c.before, c.replaced()...)
	pool := e.WaitPool(c.pool, "to name the failure", func(p *atoll.Pool) error { return harness.Equal(p.Status.LastFailure != nil, true) })
	e.Must(harness.Equal([]string{pool.Status.LastFailure.Pod, pool.Status.LastFailure.Reason}, []string{worker.Name, c.reason}))
	lost := int32(min(1, len(c.replaced())))
	if c.claimAt != nil {
		e.WaitClaim(c.claimAt, c.pool, "to be Degraded", func(claim *atoll.Claim) error {
			return harness.Equal(claim.Status.Phase == atoll.ClaimDegraded && claim.Status.LostReplicas == lost, true)
		})
	}
	for _, event := range e.Recorder.Events() {
		if p := event.Pool; p != nil && p.Name == c.pool && p.Status.LastFailure != nil && p.Status.ReadyReplicas+p.Status.AvailableReplicas > 0 {
			e.Fatalf("the Pool knew of the failure, and counted the replica: %+v", p.Status)
		}
	}

	if lost == 0 {
		e.SetPodStatus(c.member, worker.Name, harness.Readiness(true))
	}
	e.StartPods(c.member, *byHostname(pods)[endingWorker])
	if e.WaitPoolReady(c.pool); c.claimAt != nil {
		held := harness.Held(e.WaitStanding(c.claimAt, c.pool, harness.Whole(1, lost)))
		e.Must(harness.Equal(held[0] == worker.Labels[atoll.LabelReplica], c.policy != atoll.RecoveryGroupRecreate))
	}
	waitReplaced(e, c.member, c.pool, c.before, c.replaced()...)
	e.Must(harness.Equal(podsEver(e, c.pool), 3+len(c.replaced())))
}

func TestRealEachPolicyReplacesJustItsPodsHoweverOneEnds(t *testing.T) {
	env := harness.Exclusive(t)
	member := env.Members[0]
	failing, vanishing := addFatedNode(env, member, "node-not-ready"), addFatedNode(env, member, "node-deleted")
	e := harness.Check(env)

	var cells []*recoveryCell
	prepare, recovers := map[string]func(*harness.Checked){}, map[string]func(*harness.Checked){}
	for i, policy := range []atoll.RecoveryPolicy{atoll.RecoveryNone, atoll.RecoveryRoleRecreate, atoll.RecoveryGroupRecreate} {
		for j, ending := range podEndings {
			on := member
			if ending.act != nil {
				on = e.Members[1+j%(len(e.Members)-1)]
			}
			for state, claimAt := range map[string]*harness.Cluster{"idle": nil, "claimed": []*harness.Cluster{e.Hub, on}[(i+j)%2]} {
				pool := fmt.Sprintf("%s-%s-%s", []string{"none", "role", "group"}[i], ending.name, state)
				cell := &recoveryCell{podEnding: ending, pool: pool, policy: policy, member: on, claimAt: claimAt}
				cells, prepare[pool+" starts"], recovers[pool] = append(cells, cell), cell.prepare, cell.recovers
			}
		}
	}
	// Within their grace periods, a held pod on the failed node stays and an idle one is not handed out.
	var holder *atoll.Claim
	prepare["patient starts"] = func(e *harness.Checked) {
		e.CreatePool("patient", 2, harness.On(member), harness.Pod(fatedTo("node-not-ready")), func(s *atoll.PoolSpec) {
			s.Failover.NodeGracePeriod, s.Failover.ClaimGracePeriod = harness.Duration(time.Hour), harness.Duration(time.Hour)
		})
		e.WaitPoolReady("patient")
		holder = e.Bind(e.Hub, "holder", "patient", 1)
	}
	recovers["patient"] = func(e *harness.Checked) {
		e.WaitStanding(e.Hub, "holder", harness.Standing{Phase: atoll.ClaimDegraded, Reason: atoll.ReasonReplicaLost, Bound: 1})
		e.CreateClaim(member, "newcomer", "patient", 1)
		e.WaitStanding(member, "newcomer", harness.Waiting(atoll.ReasonStarting))
	}
	e.SideBySide(prepare)

	addFatedNode(e.Env, member, "node-not-ready")
	addFatedNode(e.Env, member, "node-deleted")
	for _, cell := range cells {
		if cell.name == "node-deleted" {
			e.Recorder.Harm(member.Name, byHostname(cell.before)[endingWorker])
		}
	}
	e.Must(member.Delete(e.Ctx, vanishing))
	mend := e.Break(harness.NodesDown, member, failing.Name)
	e.SideBySide(recovers)

	e.Must(e.Stands(member, "newcomer", harness.Waiting(atoll.ReasonStarting))())
	mend()
	e.WaitStanding(member, "newcomer", harness.Whole(1, 0))
	e.Must(harness.Equal(e.WaitStanding(e.Hub, "holder", harness.Whole(1, 0)).Status.Replicas, holder.Status.Replicas))
	e.WaitRest()
	for _, cell := range cells {
		waitReplaced(e, cell.member, cell.pool, cell.before, cell.replaced()...)
	}
	for _, cell := range cells { // The spare nodes go first, and would take claimed pods with them.
		if cell.act == nil {
			e.Must(e.Hub.Delete(e.Ctx, e.GetPool(cell.pool)))
			if cell.claimAt != nil {
				e.Release(cell.claimAt, cell.pool)
			}
		}
	}
}
