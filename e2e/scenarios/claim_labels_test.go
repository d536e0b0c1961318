package scenarios

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestAtollsLabelsArePutBack(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	e.CreatePool("groups", 2, h.On(m), func(s *atoll.PoolSpec) { s.Roles = []atoll.Role{{Name: "main", Workers: 1, Template: *h.Template()}} })
	e.WaitPoolReady("groups")
	claim := e.Bind(e.Hub, "held", "groups", 1)
	for _, pod := range claim.Status.Replicas[0].Pods {
		e.Eventually("the pod to be labelled", func() error { return h.Equal(e.GetPod(m, pod.Name).Labels[atoll.LabelClaim], "held") })
	}
	for i, pod := range e.Pods(m, "groups") {
		h.Edit(e, m, pod.DeepCopy(), func(p *corev1.Pod) {
			if i%2 == 0 {
				p.Labels = nil
			}
			for key := range p.Labels {
				p.Labels[key] = "other"
			}
			metav1.SetMetaDataLabel(&p.ObjectMeta, atoll.LabelClaim, "other")
		})
		e.Eventually("the labels of "+pod.Name+" to be put back", func() error { return h.Equal(e.GetPod(m, pod.Name).Labels, pod.Labels) })
	}
	e.Must(h.Equal(e.WaitStanding(e.Hub, "held", h.Whole(1, 0)).Status.Replicas, claim.Status.Replicas))
}

// refuseLabel has a member's admission refuse the label "forbidden" on the scenario's pods, and waits until it does.
func refuseLabel(e *h.Env, m *h.Cluster, probe *corev1.Pod) {
	e.T.Helper()
	named := metav1.ObjectMeta{Name: e.Namespace}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: e.Namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: `!("forbidden" in object.metadata.labels)`, Message: "that label is reserved"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: policy.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	for _, object := range []client.Object{policy, binding} {
		e.Must(m.Create(e.Ctx, object))
		e.T.Cleanup(func() { e.Must(m.Delete(e.Ctx, object)) })
	}
	e.Eventually("the policy to be in force", func() error {
		err := m.Patch(e.Ctx, probe.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"forbidden":"x"}}}`)), client.DryRunAll)
		return h.Equal(apierrors.IsInvalid(err), true)
	})
}

func TestRefusedPodMetadataIsReportedAndAtollsMarksGoOn(t *testing.T) {
	onHubAndMember(t, func(e *h.Checked, at, member *h.Cluster) {
		e.CreatePool("pool", 1, h.On(member), func(s *atoll.PoolSpec) { s.Recycle = atoll.RecycleReuse })
		e.WaitPoolReady("pool")
		idle := e.Pods(member, "pool")[0]
		refuseLabel(e.Env, member, &idle)
		labelled := func(key string) func(*atoll.ClaimSpec) {
			return func(s *atoll.ClaimSpec) {
				s.PodMetadata = &atoll.PodMetadata{Labels: map[string]atoll.LabelValue{key: "x"}}
			}
		}

		e.Bind(at, "refused", "pool", 1, labelled("forbidden"))
		claim := e.WaitClaim(at, "refused", "to tell of the refusal", func(c *atoll.Claim) error {
			return h.HasCondition(c.Status.Conditions, atoll.ConditionMetadataApplied, metav1.ConditionFalse, atoll.ReasonMetadataRefused)
		})
		message, pod := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionMetadataApplied).Message, e.GetPod(member, idle.Name)
		if !strings.Contains(message, "that label is reserved") || claim.Status.Phase != atoll.ClaimBound {
			e.T.Errorf("the Claim is %s, and says %q", claim.Status.Phase, message)
		}
		e.Must(h.Equal([]string{pod.Labels[atoll.LabelClaim], pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]}, []string{"refused", "false"}))

		e.Release(at, "refused")
		e.Bind(at, "next", "pool", 1, labelled("allowed"))
		e.Eventually("the next Claim's label", func() error { return h.Equal(e.GetPod(member, idle.Name).Labels["allowed"], "x") })
		e.Must(h.Equal(len(e.GetClaim(at, "next").Status.Conditions), 1))
	})
}
