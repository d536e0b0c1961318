package setup_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/cli"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
)

func testSettings(t *testing.T, hub, member cluster) {
	join := func(flags ...string) *corev1.PodSpec {
		t.Helper()
		objects, err := deploy.Decode(member.Scheme(), hub.atoll(t, append([]string{"join", "south"}, flags...)...))
		check(t, err)
		secret, _ := objects[len(objects)-2].(*corev1.Secret)
		if !strings.Contains(string(secret.Data["kubeconfig"]), "https://hub.test:6443") {
			t.Errorf("with %q the agent is given another address of the hub", flags)
		}
		agent, _ := objects[len(objects)-1].(*appsv1.Deployment)
		agent.Name = "south"
		check(t, member.Create(t.Context(), agent.DeepCopy(), client.DryRunAll))
		return &agent.Spec.Template.Spec
	}
	expect := func(want, got *corev1.PodSpec) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
	plain := join("--hub-server=https://hub.test:6443")
	want := plain.DeepCopy()
	container := &want.Containers[0]
	container.Image, container.Args = "registry.test/atoll:1", []string{"agent", "--admit-namespaces=a,b-*"}
	container.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("256Mi")},
		Limits:   corev1.ResourceList{"memory": resource.MustParse("1Gi")},
	}
	want.ImagePullSecrets, want.NodeSelector = []corev1.LocalObjectReference{{Name: "pull"}}, map[string]string{"pool": "system", "os": "linux"}
	want.Tolerations = append(want.Tolerations,
		corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpEqual, Value: "infra", Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: "example.com/spot", Operator: corev1.TolerationOpExists})
	expect(want, join("--image=registry.test/atoll:1", "--admit-namespaces=a, b-*", "--pull-secrets=pull", "--requests=memory=256Mi",
		"--limits=memory=1Gi", "--node-selector=pool=system,os=linux", "--tolerations=dedicated=infra:NoSchedule,example.com/spot"))

	hub.refuses(t, "below the request", "join", "south", "--requests=memory=2Gi")
	hub.atoll(t, "join", "south", "-o", "kubeconfig", "--hub-server=https://elsewhere.test")
	container.Image = "registry.test/atoll:2"
	expect(want, join("--image=registry.test/atoll:2"))
	expect(want, join())
	expect(plain, join("--image="+deploy.Image, "--admit-namespaces=", "--pull-secrets=", "--requests=memory=128Mi", "--limits=",
		"--node-selector=", "--tolerations="))

	deploytest.Patch(t, hub, &atoll.Member{ObjectMeta: deploytest.Named("", "south")}, `{"metadata": {"annotations": {"atoll.dev/join-settings": "{"}}}`)
	hub.refuses(t, "is damaged: remove it", "join", "south")
}

func testUnknownSettings(t *testing.T, hub cluster) {
	old := &atoll.Member{ObjectMeta: deploytest.Named("", "old")}
	check(t, hub.Create(t.Context(), old))
	old.Status.AgentVersion = "v1"
	check(t, hub.Status().Update(t.Context(), old))
	for _, step := range []struct {
		name  string
		warns bool
	}{{"new", false}, {"old", true}, {"old", false}} {
		var stderr strings.Builder
		root := cli.NewRoot()
		root.SetArgs([]string{"join", step.name, "--kubeconfig=" + hub.kubeconfig})
		root.SetOut(io.Discard)
		root.SetErr(&stderr)
		check(t, root.ExecuteContext(t.Context()))
		if got := strings.Contains(stderr.String(), "no record"); got != step.warns {
			t.Errorf("joining %s printed %q; want a warning: %t", step.name, &stderr, step.warns)
		}
	}
}
