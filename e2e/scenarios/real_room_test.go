package scenarios

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// reserveNodes adds nodes that only this scenario's pods can use, given the change that it returns.
func reserveNodes(e *h.Env, m *h.Cluster, count int, spec fleet.NodeSpec) (names []string, onThem func(*corev1.PodTemplateSpec)) {
	e.T.Helper()
	spec.Labels = map[string]string{"reserved": e.Namespace}
	spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
	return addNodes(e, m, count, spec), func(t *corev1.PodTemplateSpec) {
		t.Spec.NodeSelector, t.Spec.Tolerations = spec.Labels, []corev1.Toleration{{Key: "reserved", Operator: corev1.TolerationOpExists}}
	}
}

func createForTest(e *h.Env, c *h.Cluster, obj client.Object) {
	e.T.Helper()
	e.Must(c.Create(e.Ctx, obj))
	e.T.Cleanup(func() { e.Must(c.Delete(e.Ctx, obj)) })
}

func TestRealRoomAllowsForWhatAdmissionAdds(t *testing.T) {
	e := h.Exclusive(t)
	m := e.Members[0]
	_, onThem := reserveNodes(e, m, 1, fleet.NodeSpec{CPU: "4"})
	var pod corev1.PodTemplateSpec
	onThem(&pod)
	createForTest(e, m, &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Handler: "runsc",
		Scheduling: &nodev1.Scheduling{NodeSelector: pod.Spec.NodeSelector, Tolerations: pod.Spec.Tolerations},
		Overhead:   &nodev1.Overhead{PodFixed: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
	})
	sandboxed := h.Pod(requesting(corev1.ResourceCPU, "1"), func(t *corev1.PodTemplateSpec) {
		t.Spec.RuntimeClassName, t.Spec.NodeSelector = &e.Namespace, pod.Spec.NodeSelector
	})
	history := recordPool(e, "web")
	e.CreatePool("web", 4, h.On(e.Members[:2]...), sandboxed)
	e.WaitSpread("web", 2, 0)
	waitUnplaced(e, "web", 2)
	waitShareReason(e, "web", m, atoll.ReasonNoRoom)
	waitShareReason(e, "web", e.Members[1], atoll.ReasonMissingDependency, "RuntimeClass")
	expectTurnover(e, history, 2, 0)
}

func TestRealPoolThatSeemsToFitNowhereIsTried(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	// This scheduler hands out a resource that no node lists, until it has none left.
	e.CreatePool("shared-gpu", 3, h.On(m), h.Pod(requesting("example.com/gpu-memory", "1"), func(t *corev1.PodTemplateSpec) { t.Spec.SchedulerName = "sharing" }))
	e.Eventually("the replicas to be tried, and to start", func() error {
		for _, pod := range e.LivePods(m, "shared-gpu") {
			if pod.Spec.NodeName == "" {
				binding := &corev1.Binding{ObjectMeta: e.Meta(pod.Name), Target: corev1.ObjectReference{Kind: "Node", Name: e.Nodes(m)[0]}}
				e.Must(m.SubResource("binding").Create(e.Ctx, &pod, binding))
			}
		}
		return h.Equal(shareOn(e.GetPool("shared-gpu"), m).Desired, 3)
	})
	e.WaitPoolReady("shared-gpu")

	history := recordPool(e, "hopeless")
	e.CreatePool("hopeless", 3, h.On(m), h.Pod(requesting("example.com/absent", "1")))
	waitShareReason(e, "hopeless", m, atoll.ReasonNoRoom, "Insufficient example.com/absent")
	e.WaitSpread("hopeless", 0)
	e.WaitPoolCondition("hopeless", atoll.ConditionPlaced, metav1.ConditionFalse, atoll.ReasonNoRoom)
	expectTurnover(e, history, 1, 1)
}

func TestRealPoolPreemptsPodsOfLowerPriorityAfterUsingFreeRoom(t *testing.T) {
	e := h.Exclusive(t)
	full, free := e.Members[0], e.Members[1]
	_, onThem := reserveNodes(e, full, 1, fleet.NodeSpec{CPU: "2"})
	reserveNodes(e, free, 1, fleet.NodeSpec{CPU: "2"})
	whole := requesting(corev1.ResourceCPU, "1")
	for _, name := range []string{"filler-1", "filler-2"} {
		var template corev1.PodTemplateSpec
		e.Must(yaml.Unmarshal(h.Template(onThem, whole, h.StoppingIn(7*time.Second)).Raw, &template))
		template.Namespace, template.Name = e.Namespace, name
		e.Must(full.Create(e.Ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}))
	}
	ofClass := func(policy corev1.PreemptionPolicy) func(*atoll.PoolSpec) {
		name := e.Namespace + "-" + strings.ToLower(string(policy))
		for _, m := range []*h.Cluster{full, free} {
			createForTest(e, m, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: 100, PreemptionPolicy: &policy})
		}
		return h.Pod(onThem, whole, func(t *corev1.PodTemplateSpec) { t.Spec.PriorityClassName = name })
	}
	e.Eventually("the hub to hear that the member is full", func() error {
		var report work.MemberReport
		e.Must(e.Hub.Get(e.Ctx, client.ObjectKey{Namespace: full.Name, Name: work.AgentObjectName}, &report))
		return h.Equal(slices.ContainsFunc(report.Report.Groups, func(g work.NodeGroup) bool {
			return len(g.Taints) > 0 && g.Free[0].Resources[corev1.ResourceCPU] == 0
		}), true)
	})
	e.CreatePool("polite", 1, h.On(full), ofClass(corev1.PreemptNever))
	e.CreatePool("urgent", 2, h.On(full, free), ofClass(corev1.PreemptLowerPriority))
	e.WaitSpread("urgent", 0, 2)
	history := recordPool(e, "urgent")
	e.EditPool("urgent", sized(3))
	e.WaitSpread("urgent", 1, 2)
	expectTurnover(e, history, 1, 0)
	waitShareReason(e, "polite", full, atoll.ReasonNoRoom)
	e.Must(e.Spread("polite", 0))
}

func TestRealRolloutSurgesWhereThereIsRoom(t *testing.T) {
	e := h.Exclusive(t)
	full, roomy := e.Members[0], e.Members[1]
	_, onThem := reserveNodes(e, full, 1, fleet.NodeSpec{CPU: "1"})
	reserveNodes(e, roomy, 1, fleet.NodeSpec{CPU: "2"})
	version := func(v string) func(*atoll.PoolSpec) {
		return h.Pod(onThem, requesting(corev1.ResourceCPU, "1"), atVersion(v))
	}
	e.CreatePool("web", 2, h.On(full, roomy), version("1"))
	e.WaitSpread("web", 1, 1)
	e.WaitPoolReady("web")
	history := recordPool(e, "web")
	e.EditPool("web", version("2"))
	waitVersions(e, "web", map[string]int{"2": 2})
	e.WaitSpread("web", 1, 1)
	expectBounds(e, history, 2, 3)

	e.EditPool("web", sized(3))
	pool := e.WaitPoolReady("web")
	waitSettled(e, "web")
	version("3")(&pool.Spec)
	file := writeYAML(e, &atoll.Pool{TypeMeta: metav1.TypeMeta{APIVersion: atoll.GroupVersion.String(), Kind: "Pool"}, ObjectMeta: e.Meta("web"), Spec: pool.Spec})
	e.Eventually("the plan to warn", func() error {
		out, err := e.Atoll(e.Hub, "plan", "--check", "-f", file)
		return errors.Join(h.Equal(err != nil, true), mentionsAll(out, atoll.ReasonRolloutStalled, "maxUnavailable"))
	})
	e.EditPool("web", version("3"))
	e.Must(mentionsAll(e.WaitPoolCondition("web", atoll.ConditionProgressing, metav1.ConditionFalse, atoll.ReasonRolloutStalled), "maxUnavailable"))
	e.EditPool("web", paced(1, 1))
	waitVersions(e, "web", map[string]int{"3": 3})
}

func writeYAML(e *h.Env, obj client.Object) (file string) {
	e.T.Helper()
	text, err := yaml.Marshal(obj)
	file = filepath.Join(e.T.TempDir(), "object.yaml")
	e.Must(errors.Join(err, os.WriteFile(file, text, 0o600)))
	return file
}

func TestRealMemberIsJudgedByTheNodesThatThePoolCouldUse(t *testing.T) {
	e := h.Exclusive(t)
	m := e.Members[0]
	workers, onThem := reserveNodes(e, m, 1, fleet.NodeSpec{})
	reserveNodes(e, e.Members[1], 1, fleet.NodeSpec{})
	e.CreatePool("web", 2, h.On(e.Members[:2]...), h.Pod(onThem), quickOnNodes, failbackAfter(0))
	e.WaitSpread("web", 1, 1)
	mend := e.Break(h.NodesDown, m, workers...)
	waitShareReason(e, "web", m, atoll.ReasonNodesNotReady, workers[0])
	e.WaitSpread("web", 0, 2)
	mend()
	e.WaitSpread("web", 1, 1)
}

func TestRealNodeThatIsJoiningHasNotFailed(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[2]
	e.EditMember(m, func(m *atoll.Member) { m.Spec.Elastic = true })
	for _, name := range e.Nodes(m) {
		e.Must(m.Delete(e.Ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	e.CreatePool("web", 2, h.On(m), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = h.Duration(0) })
	e.WaitLivePods(m, "web", 2)
	nodes, err := f.AddNodes(e.Ctx, m.Name, len(e.Nodes(e.Members[0])), fleet.NodeSpec{Joining: true})
	e.Must(err)
	defer func() {
		e.Must(f.SetNodesReady(e.Ctx, m.Name, true, nodes...))
		e.WaitPoolReady("web")
	}()
	e.Consistently("the member to keep its share", 2*time.Second, func() error {
		share := shareOn(e.GetPool("web"), m)
		return errors.Join(h.Equal(share.Desired, 2), h.Equal(share.Reason, ""))
	})
}
