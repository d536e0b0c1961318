package scenarios

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

const gpu corev1.ResourceName = "example.com/gpu"

func TestPreferencesShapeTheShares(t *testing.T) {
	e := h.Shared(t)
	e.NeedMembers(3)
	e.CreatePool("weights", 6, weighted(e, 1, 2, 3))
	e.CreatePool("slow", 6, weighted(e, 1, 2, 3))
	e.CreatePool("bounds", 8, preferring(e, atoll.Preference{MaxReplicas: new(int32(1))}, atoll.Preference{Weight: new(int32(0)), MinReplicas: 2}))
	e.CreatePool("tiers", 2, preferring(e,
		atoll.Preference{MaxReplicas: new(int32(3))}, atoll.Preference{Tier: 1, MaxReplicas: new(int32(2))}, atoll.Preference{Tier: 2}))

	step(e, "new weights move replicas, making before breaking", func(e *h.Env) {
		e.WaitSpread("weights", 1, 2, 3)
		history := recordPool(e, "weights")
		e.EditPool("weights", weighted(e, 3, 2, 1))
		e.WaitSpread("weights", 3, 2, 1)
		expectBounds(e, history, 6, 7)
		expectTurnover(e, history, 2, 2)
	})
	step(e, "the next replica moves only when the pod of the last is deleted", func(e *h.Env) {
		e.WaitSpread("slow", 1, 2, 3)
		giver, history := e.Members[2], recordPool(e, "slow")
		allow := e.Refuse(giver, h.Writes{
			Resources: []string{"pods"}, Operations: []admissionv1.OperationType{admissionv1.Delete}, If: `oldObject.metadata.name.startsWith("slow-")`,
		})
		e.EditPool("slow", weighted(e, 3, 2, 1))
		waitWarning(e, giver, "DeleteFailed", "refused by the scenario")
		e.WaitPool("slow", "to say what it waits for", func(p *atoll.Pool) error {
			expectBounds(e, history, 6, 7)
			return mentionsAll(meta.FindStatusCondition(p.Status.Conditions, atoll.ConditionProgressing).Message, giver.Name, "DeleteFailed")
		})
		e.Must(h.Equal(shareOn(e.GetPool("slow"), giver).Desired, 2))
		allow()
		e.WaitSpread("slow", 3, 2, 1)
		expectBounds(e, history, 6, 7)
	})
	step(e, "a member that is no longer selected gives up its share", func(e *h.Env) {
		history := recordPool(e, "weights")
		e.EditPool("weights", h.On(e.Members[1:]...))
		e.WaitSpread("weights", 0, 4, 2)
		expectBounds(e, history, 6, 9)
		e.Eventually("its PoolShard to go", func() error { return h.Equal(len(e.Shards("weights")), 2) })
	})
	step(e, "minimum and maximum hold", func(e *h.Env) {
		e.WaitSpread("bounds", 1, 2, 5)
		waitShareReason(e, "bounds", e.Members[0], atoll.ReasonAtMaximum)
	})
	step(e, "tiers fill in order and empty in reverse", func(e *h.Env) {
		e.WaitSpread("tiers", 2, 0, 0)
		e.EditPool("tiers", sized(7))
		e.WaitSpread("tiers", 3, 2, 2)
		e.EditPool("tiers", sized(4))
		e.WaitSpread("tiers", 3, 1, 0)
	})
}

func TestMemberLabelsSpreadAndSelect(t *testing.T) {
	e := h.Exclusive(t)
	e.NeedMembers(3)
	for i, zone := range []string{"a", "a", "b"} {
		e.EditMember(e.Members[i], func(m *atoll.Member) { m.Labels["zone"] = zone })
	}
	// The hub sees a Member's changes in order, so it has the labels once it has this generation.
	e.EditMember(e.Members[2], func(m *atoll.Member) { m.Spec.NamespaceSelector = &metav1.LabelSelector{} })
	waitMemberSeen(e, e.Members[2])
	e.CreatePool("zones", 8, func(s *atoll.PoolSpec) { s.Placement.SpreadBy = "zone" })
	e.WaitSpread("zones", 2, 2, 4)

	e.EditMember(e.Members[2], func(m *atoll.Member) {
		m.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "b"}}
	})
	e.WaitSpread("zones", 4, 4, 0)
}

func waitMemberSeen(e *h.Env, m *h.Cluster) {
	e.T.Helper()
	e.Eventually("the hub to see Member "+m.Name, func() error {
		member := e.GetMember(m)
		return h.Equal(member.Status.ObservedGeneration, member.Generation)
	})
}

// addGPUNodes adds tainted nodes with four GPUs until the test ends, and waits for the hub to know of them.
func addGPUNodes(e *h.Env, m *h.Cluster, count int, model string) {
	e.T.Helper()
	addNodes(e, m, count, fleet.NodeSpec{
		Resources: corev1.ResourceList{gpu: resource.MustParse("4")},
		Labels:    map[string]string{"model": model},
		Taints:    []corev1.Taint{{Key: string(gpu), Effect: corev1.TaintEffectNoSchedule}},
	})
}

// addNodes gives a member more nodes until the test ends, and returns their names.
func addNodes(e *h.Env, m *h.Cluster, count int, spec fleet.NodeSpec) []string {
	e.T.Helper()
	names, err := e.Local().AddNodes(e.Ctx, m.Name, count, spec)
	counted := func() {
		e.Eventually("the hub to count the nodes", func() error { return h.Equal(int(e.GetMember(m).Status.ReadyNodes), len(e.Nodes(m))) })
	}
	e.T.Cleanup(func() {
		for _, name := range names {
			for _, pod := range podsOnNode(e, m, name) {
				e.Must(client.IgnoreNotFound(m.Delete(e.Ctx, &pod, client.GracePeriodSeconds(0))))
			}
			e.Must(m.Delete(e.Ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		}
		counted()
	})
	e.Must(err)
	counted()
	return names
}

func podsOnNode(e *h.Env, m *h.Cluster, node string) []corev1.Pod {
	e.T.Helper()
	var pods corev1.PodList
	e.Must(m.List(e.Ctx, &pods, client.MatchingFields{"spec.nodeName": node}))
	return pods.Items
}

func onGPU(t *corev1.PodTemplateSpec) {
	requesting(gpu, "1")(t)
	t.Spec.Tolerations = []corev1.Toleration{{Key: string(gpu), Operator: corev1.TolerationOpExists}}
}

func TestRealRoomDecidesWhereReplicasGo(t *testing.T) {
	e := h.Exclusive(t)
	addGPUNodes(e, e.Members[0], 1, "small")
	addGPUNodes(e, e.Members[1], 3, "large")
	// try runs a Pool on otherwise idle GPUs, of which the members have 4, 12 and none.
	try := func(name string, replicas int32, want []int, changes ...func(*atoll.PoolSpec)) {
		step(e, name, func(e *h.Env) {
			history := recordPool(e, name)
			pool := e.CreatePool(name, replicas, changes...)
			e.WaitSpread(name, want...)
			placed := want[0] + want[1] + want[2]
			waitUnplaced(e, name, replicas-int32(placed))
			expectTurnover(e, history, placed, 0)
			e.Must(e.Hub.Delete(e.Ctx, pool))
			waitNothingLeft(e, name)
			waitRoomFree(e, 16)
		})
	}
	strategy := func(strategy atoll.Strategy) func(*atoll.PoolSpec) {
		return func(s *atoll.PoolSpec) { s.Placement.Strategy = strategy }
	}
	try("weighted", 18, []int{4, 12, 0}, h.Pod(onGPU))
	try("capacity", 8, []int{2, 6, 0}, h.Pod(onGPU), strategy(atoll.StrategyCapacity))
	try("packed", 6, []int{0, 6, 0}, h.Pod(onGPU), strategy(atoll.StrategyPacked))
	try("intolerant", 2, []int{0, 0, 0}, h.Pod(requesting(gpu, "1")))
	try("selector", 5, []int{4, 0, 0}, h.Pod(onGPU, func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{"model": "small"} }))
	try("affinity-and-init", 4, []int{0, 3, 0}, h.Pod(onGPU, func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers = []corev1.Container{{Name: "init", Image: h.Image(), Resources: corev1.ResourceRequirements{
			Limits: corev1.ResourceList{gpu: resource.MustParse("3")},
		}}}
		t.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "model", Operator: corev1.NodeSelectorOpNotIn, Values: []string{"small"}},
			}}},
		}}}
	}))

	step(e, "twenty Pools at once get no more than fits", func(e *h.Env) {
		history := e.RecordPods(nil)
		var group errgroup.Group
		for i := range 20 {
			group.Go(func() error {
				return e.Hub.Create(e.Ctx, &atoll.Pool{ObjectMeta: e.Meta(fmt.Sprint("rush-", i)), Spec: atoll.PoolSpec{Template: h.Template(onGPU)}})
			})
		}
		e.Must(group.Wait())
		e.Eventually("16 replicas to be Ready and 4 unplaced", func() error {
			var pools atoll.PoolList
			e.Must(e.Hub.List(e.Ctx, &pools, client.InNamespace(e.Namespace)))
			var ready, unplaced int32
			for _, p := range pools.Items {
				ready, unplaced = ready+p.Status.ReadyReplicas, unplaced+p.Status.UnplacedReplicas
			}
			return h.Equal([]int32{ready, unplaced}, []int32{16, 4})
		})
		expectTurnover(e, history, 4, 0, e.Members[0])
		expectTurnover(e, history, 12, 0, e.Members[1:]...)
	})
}

// waitTrialsOver waits until every member has tried a Pool that no node suits and has no pod of it.
func waitTrialsOver(e *h.Env, pool string) {
	e.T.Helper()
	for _, m := range e.Members {
		waitShareReason(e, pool, m, atoll.ReasonNoRoom, "one that was tried did not start")
		e.Eventually("the trial on "+m.Name+" to be withdrawn", func() error { return h.Equal(len(e.Pods(m, pool)), 0) })
	}
}

// waitRoomFree waits until the members' reports show this many GPUs as free.
func waitRoomFree(e *h.Env, gpus int64) {
	e.T.Helper()
	e.Eventually("the reports to show every GPU as free", func() error {
		var reports work.MemberReportList
		e.Must(e.Hub.List(e.Ctx, &reports))
		var free int64
		for _, r := range reports.Items {
			for _, group := range r.Report.Groups {
				for _, run := range group.Free {
					free += int64(run.Nodes) * run.Resources[gpu]
				}
			}
		}
		return h.Equal(free, gpus)
	})
}

func TestElasticMemberTakesWhatFitsNowhere(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	elastic := e.Members[2]
	e.CreatePool("gpu", 3, h.Pod(onGPU))
	e.WaitPoolCondition("gpu", atoll.ConditionPlaced, metav1.ConditionFalse, atoll.ReasonNoRoom)
	waitTrialsOver(e, "gpu")
	history := recordPool(e, "gpu")

	e.EditMember(elastic, func(m *atoll.Member) { m.Spec.Elastic = true })
	e.Eventually("Pending pods on the elastic member", func() error { return h.Equal(len(e.Pods(elastic, "gpu")), 3) })
	addGPUNodes(e, elastic, 1, "small")
	e.WaitSpread("gpu", 0, 0, 3)
	expectTurnover(e, history, 3, 0)
}

func TestOverridesPatchTheirMembersAndRoles(t *testing.T) {
	e := h.Shared(t)
	plain, patched := e.Members[0], e.Members[1]
	version := func(v string) runtime.RawExtension {
		return runtime.RawExtension{Raw: fmt.Appendf(nil, `{"metadata":{"labels":{"version":%q}}}`, v)}
	}
	e.CreatePool("group", 2, h.On(plain, patched), func(s *atoll.PoolSpec) {
		s.Roles = []atoll.Role{{Name: "a", Template: *h.Template(atVersion("1"))}, {Name: "b", Template: *h.Template(atVersion("1"))}}
		s.Overrides = []atoll.Override{{Selector: h.Select(patched), Patch: version("member")}, {Selector: h.Select(patched), Role: "b", Patch: version("role")}}
	})
	waitVersions(e, "group", map[string]int{"1": 2}, plain)
	waitVersions(e, "group", map[string]int{"member": 1, "role": 1}, patched)

	history := recordPool(e, "group")
	e.EditPool("group", func(s *atoll.PoolSpec) { s.Overrides = s.Overrides[:1] })
	waitVersions(e, "group", map[string]int{"member": 2}, patched)
	expectTurnover(e, history, 0, 0, plain)
}
