package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

var yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(apiVersion:.*?)^```$")

// applyManifests applies text as kubectl does, with some words replaced.
func applyManifests(e *h.Env, text string, replacements ...string) {
	e.T.Helper()
	_, err := e.Kubectl(e.Hub, strings.NewReplacer(replacements...).Replace(text), "apply", "--filename", "-")
	e.Must(err)
}

func readManual(e *h.Env, path string) string {
	e.T.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", path))
	e.Must(err)
	return string(text)
}

func TestTheGuideToSandboxesForSeveralTeams(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	platform, team := e.Guest("platform", nil), e.Guest("team", nil)
	t.Cleanup(func() { e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Pool{}, client.InNamespace(platform.Namespace))) })
	for _, block := range yamlBlock.FindAllStringSubmatch(readManual(e, "docs/sandboxes.md"), -1) {
		applyManifests(e, block[1], "platform", platform.Namespace, "robotics", team.Namespace)
	}
	runCommand(platform, e.Hub, "kubectl apply -n $NS -f ../../deploy/examples/sandboxes.yaml", 0)

	claim := team.WaitPhase(e.Hub, "episode-43", atoll.ClaimBound)
	m, pod := platform.PodOf(claim.Status.Replicas[0])
	e.Must(errors.Join(
		hasCopies(platform, m, "NetworkPolicy sandboxes", "PodDisruptionBudget sandboxes"),
		h.Equal(claim.Status.NamespaceLimit, new(int32(50))), h.Equal(claim.Status.ExpiresAt.Sub(claim.Status.BoundAt.Time).Truncate(time.Minute), time.Hour),
		h.Equal(slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Projected != nil }), false),
	))
	e.Eventually("the pod to have its data", func() error {
		var data corev1.Secret
		return errors.Join(m.Get(e.Ctx, platform.Key(pod.Name+"-data"), &data), h.Equal(slices.Sorted(maps.Keys(data.Data)), []string{"task", "token"}))
	})
	e.Eventually("the budget to keep the held pod", func() error {
		err := m.SubResource("eviction").Create(e.Ctx, pod, &policyv1.Eviction{DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}})
		return h.Equal(apierrors.IsTooManyRequests(err), true)
	})
}

func TestKubeletsDrainLeavesAHeldSandboxAndTakesAnIdleOne(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	m := e.Members[0]
	documents := strings.Split(readManual(e, "deploy/examples/sandboxes.yaml"), "\n---\n")
	applyManifests(e, documents[1], "  name: sandboxes\n", "  name: sandboxes\n  namespace: "+e.Namespace+"\n")
	e.CreatePool("sandboxes", 2, h.On(m), h.Pod(drainable(e)), listing(atoll.Dependency{Kind: atoll.KindPodDisruptionBudget, Name: "sandboxes"}))
	e.WaitPoolReady("sandboxes")
	claim := holdOn(e, m, "sandboxes", 1)
	_, held := e.PodOf(claim.Status.Replicas[0])

	err := drainNode(e, m, held.Spec.NodeName, "--delete-emptydir-data", "--timeout=10s")
	e.Must(mentionsAll(fmt.Sprint(err), held.Name, "disruption budget"))
	e.Must(errors.Join(h.Equal(len(e.ReadyPods(m, "sandboxes")), 1), h.Equal(e.ReadyPods(m, "sandboxes")[0].UID, held.UID)))
}
