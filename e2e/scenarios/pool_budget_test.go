package scenarios

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// coverWithBudget gives a Pool's pods on a member a budget, and waits until that expects some pods and allows one to go.
func coverWithBudget(e *h.Env, m *h.Cluster, pool string, maxUnavailable intstr.IntOrString, pods int32) {
	e.T.Helper()
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: e.Meta(pool), Spec: policyv1.PodDisruptionBudgetSpec{
		MaxUnavailable: &maxUnavailable, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelPool: pool}},
	}}
	e.Must(m.Create(e.Ctx, budget))
	e.Eventually(fmt.Sprintf("the budget to expect %d pods and allow one to go", pods), func() error {
		// Kubernetes learns of a new CRD within 30 s, and looks at a budget that failed before then only once it changes.
		h.Edit(e, m, budget, func(b *policyv1.PodDisruptionBudget) { b.Annotations = map[string]string{"asked": time.Now().String()} })
		return h.Equal([]int32{budget.Status.ExpectedPods, budget.Status.DisruptionsAllowed}, []int32{pods, 1})
	})
}

func TestADisruptionBudgetCountsThePodsOfGroups(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("groups", 2, h.On(m), func(s *atoll.PoolSpec) {
		s.Roles = []atoll.Role{{Name: "main", Workers: 1, Template: *h.Template(h.StartedByHand)}}
	})
	pods := e.WaitLivePods(m, "groups", 4)
	e.StartPods(m, pods...)
	coverWithBudget(e, m, "groups", intstr.FromString("25%"), 4)

	evict := func(pod *corev1.Pod) error { return m.SubResource("eviction").Create(e.Ctx, pod, &policyv1.Eviction{}) }
	e.Must(evict(&pods[0]))
	if err := evict(&pods[3]); !apierrors.IsTooManyRequests(err) {
		t.Fatalf("a second eviction before the first pod is replaced: got %v, want a refusal", err)
	}
	e.WaitGone(m, &pods[0])
	e.StartPods(m, e.WaitLivePods(m, "groups", 4)...)
	e.Eventually("the second eviction to be allowed", func() error { return evict(&pods[3]) })
	e.WaitGone(m, &pods[3])
}

func TestKubeletsNodeIsDrainedUnderABudget(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	m := e.Members[0]
	e.CreatePool("web", 2, h.On(m), h.Pod(drainable(e), func(t *corev1.PodTemplateSpec) {
		t.Spec.Tolerations = []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists}}
	}))
	_, pod := e.PodOf(e.Bind(e.Hub, "web", "web", 2).Status.Replicas[0])
	coverWithBudget(e, m, "web", intstr.FromInt32(1), 2)

	e.Must(drainNode(e, m, pod.Spec.NodeName))
	e.WaitClaim(e.Hub, "web", "to be whole without the drained pod", func(claim *atoll.Claim) error {
		return h.Equal(claim.Status.Phase == atoll.ClaimBound && claim.Status.LostReplicas > 0, true)
	})
}
