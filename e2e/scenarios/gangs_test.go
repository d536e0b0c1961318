package scenarios

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func gangOf(scheduler atoll.GangScheduler, queue string) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Gang = &atoll.Gang{Scheduler: scheduler, Queue: queue} }
}

// inTwoWaves makes a group of two pods, and a third that starts after them. Each requests one CPU.
func inTwoWaves(s *atoll.PoolSpec) {
	s.Roles = []atoll.Role{plainRole("decode", 1, requesting(corev1.ResourceCPU, "1")), plainRole("router", 0, requesting(corev1.ResourceCPU, "1"))}
	s.Roles[1].StartsAfter = []atoll.RoleName{"decode"}
}

const podGroupKind = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.volcano.sh}
spec:
  group: scheduling.volcano.sh
  names: {kind: PodGroup, plural: podgroups}
  scope: Namespaced
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func TestAGangForVolcanoHasItsPodGroupOrSaysThatVolcanoIsMissing(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[len(e.Members)-1]
	e.CreatePool("llm", 1, h.On(m), inTwoWaves, gangOf(atoll.GangVolcano, "serving"))
	waitShareReason(e, "llm", m, atoll.ReasonNotScheduled, "Volcano is not installed")

	_, err := e.Kubectl(m, podGroupKind, "apply", "--filename", "-")
	e.Must(err)
	defer runCommand(e, m, "kubectl delete crd podgroups.scheduling.volcano.sh", 0)
	pod := e.WaitLivePods(m, "llm", 2)[0]
	replica := pod.Labels[atoll.LabelReplica]
	e.Must(errors.Join(h.Equal(pod.Spec.SchedulerName, "volcano"), h.Equal(pod.Annotations["scheduling.k8s.io/group-name"], replica)))
	waitGroup := func(want string) {
		e.Eventually("the PodGroup to say "+want, func() error {
			got, err := e.Kubectl(m, "", "get", "podgroup", replica, "--namespace", e.Namespace, "--output",
				"jsonpath={.spec.minMember} {.spec.minResources.cpu} {.spec.queue} {.metadata.ownerReferences[0].kind}")
			return errors.Join(err, h.Equal(got, want))
		})
	}
	waitGroup("2 3 serving Service")
	e.EditPool("llm", withInstances(0, 2))
	waitGroup("4 5 serving Service")
	e.EditPool("llm", withInstances(0, 1))
	waitGroup("2 3 serving Service")
}

func TestAGangForKueueWaitsInItsQueueAndLeavesNoPodBehind(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("llm", 1, h.On(m), inTwoWaves, gangOf(atoll.GangKueue, "serving"))
	for _, pod := range e.WaitLivePods(m, "llm", 2) {
		var got []string
		for _, key := range []string{"queue-name", "pod-group-name", "pod-group-total-count", "pod-group-serving", "pod-group-fast-admission"} {
			got = append(got, pod.Labels["kueue.x-k8s.io/"+key]+pod.Annotations["kueue.x-k8s.io/"+key])
		}
		e.Must(errors.Join(h.Equal(got, []string{"serving", pod.Labels[atoll.LabelReplica], "3", "true", "true"}), h.Equal(len(pod.Spec.SchedulingGates), 1)))
		h.Edit(e, m, &pod, func(p *corev1.Pod) { p.Finalizers = []string{"kueue.x-k8s.io/managed"} })
	}
	e.Must(e.Hub.Delete(e.Ctx, e.GetPool("llm")))
	waitNothingLeft(e, "llm")
}

func TestRealGangThatWaitsMovesToAMemberWhereItCanStart(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	queued, free := e.Members[0], e.Members[1]
	e.CreatePool("llm", 1, h.On(queued), gangOf(atoll.GangKueue, "serving"), groupOf(atoll.RecoveryNone, plainRole("decode", 1)))
	pods := e.WaitLivePods(queued, "llm", 2)
	waitShareReason(e, "llm", queued, atoll.ReasonNotScheduled, "Kueue has not taken the pod up", "install Kueue")
	for _, pod := range pods {
		h.Edit(e, queued, &pod, func(p *corev1.Pod) { p.Labels["kueue.x-k8s.io/managed"] = "true" })
	}
	waitShareReason(e, "llm", queued, atoll.ReasonUnschedulable, "waits in Kueue's queue serving")
	e.Must(h.Equal(uidsOf(e.LivePods(queued, "llm")), uidsOf(pods)))

	e.EditPool("llm", h.On(queued, free))
	for _, pod := range e.WaitLivePods(free, "llm", 2) {
		h.Edit(e, free, &pod, func(p *corev1.Pod) { p.Spec.SchedulingGates = nil })
	}
	e.WaitPoolReady("llm")
	e.WaitLivePods(queued, "llm", 0)
}

// It needs a fleet whose first member runs the scheduler. For Kueue, a ClusterQueue named gangs must have quota for 4 GPUs.
func TestRealGangsNeverHoldHalfEach(t *testing.T) {
	for scheduler, kind := range map[atoll.GangScheduler]string{atoll.GangVolcano: "queues.scheduling.volcano.sh", atoll.GangKueue: "clusterqueues.kueue.x-k8s.io"} {
		t.Run(string(scheduler), func(t *testing.T) {
			e := h.Exclusive(t)
			m := e.Members[0]
			if _, err := e.Kubectl(m, "", "get", "crd", kind); err != nil {
				t.Skip("needs a member that runs", scheduler)
			}
			if scheduler == atoll.GangKueue {
				_, err := e.Kubectl(m, "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default}, spec: {clusterQueue: gangs}}",
					"apply", "--namespace", e.Namespace, "--filename", "-")
				e.Must(err)
			}
			_, onThem := reserveNodes(e, m, 4, fleet.NodeSpec{Resources: corev1.ResourceList{gpu: resource.MustParse("1")}})
			e.EditMember(m, func(member *atoll.Member) { member.Spec.Elastic = true }) // So the hub sends both, though it sees room for one.
			history := e.RecordPods(nil)
			for _, pool := range []string{"a", "b"} {
				e.CreatePool(pool, 1, h.On(m), gangOf(scheduler, "default"), groupOf(atoll.RecoveryNone, plainRole("decode", 2, requesting(gpu, "1"), onThem)))
			}
			var winner, loser string
			e.Eventually("one group to run and the other to wait", func() error {
				if winner, loser = "a", "b"; len(e.ReadyPods(m, "b")) > 0 {
					winner, loser = "b", "a"
				}
				return h.Equal([]int{len(e.ReadyPods(m, winner)), len(e.LivePods(m, loser))}, []int{3, 3})
			})
			waiting := uidsOf(e.LivePods(m, loser))
			e.Consistently("the other group to keep its place", 15*time.Second, func() error { return h.Equal(uidsOf(e.LivePods(m, loser)), waiting) })
			e.Must(e.Hub.Delete(e.Ctx, e.GetPool(winner)))
			e.WaitPoolReady(loser)
			waitNothingLeft(e, winner)
			history.Replay(func(pods []h.Change[*corev1.Pod]) {
				holding := sets.New[string]()
				for _, pod := range pods {
					if pod.Object.Spec.NodeName != "" && pod.Object.DeletionTimestamp == nil {
						holding.Insert(pod.Object.Labels[atoll.LabelPool])
					}
				}
				e.Must(h.Equal(holding.Len() < 2, true))
			})
		})
	}
}
