package deploy_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

func helm(t *testing.T, args ...string) ([]byte, error) {
	t.Helper()
	if _, err := exec.LookPath("helm"); err != nil {
		t.Fatal("helm is not on the PATH: run this through `make test`, which provides it")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "helm", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("helm %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

// sameAs checks that got has each of want, but for the annotations that Helm and OCM go by.
func sameAs(t *testing.T, want, got []client.Object) {
	t.Helper()
	for _, w := range want {
		i := slices.IndexFunc(got, func(g client.Object) bool {
			return g.GetName() == w.GetName() && g.GetObjectKind().GroupVersionKind() == w.GetObjectKind().GroupVersionKind()
		})
		if i < 0 {
			t.Errorf("the chart lacks the %T %s", w, w.GetName())
			continue
		}
		w.SetAnnotations(got[i].GetAnnotations())
		if diff := cmp.Diff(w, got[i]); diff != "" {
			t.Errorf("%T %s (-program +chart):\n%s", w, w.GetName(), diff)
		}
	}
}

func TestChartHoldsWhatTheProgramInstalls(t *testing.T) {
	rendered := must(helm(t, "template", "atoll", "./chart", "--namespace=atoll-system", "--set=hosted.enabled=true"))
	// Helm makes the namespace, which comes first.
	sameAs(t, deploy.Hub()[1:], must(deploy.Decode(deploy.Scheme(), rendered)))
}

func TestChartNamesBadValues(t *testing.T) {
	for value, want := range map[string]string{
		"hub.replica=3":               "replica",
		"hub.replicas=-1":             "replicas",
		"image.digest=abc":            "digest",
		"hub.affinity.node={}":        "node",
		"hosted.podAnnotations.a=1":   "podAnnotations",
		"ocm.gracePeriod=1d":          "gracePeriod",
		"agent.admitNamespaces={a b}": "admitNamespaces",
	} {
		if _, err := helm(t, "template", "./chart", "--set", value); err == nil || !strings.Contains(err.Error(), "/"+want) && !strings.Contains(err.Error(), "'"+want+"'") {
			t.Errorf("--set %s: got %v, want an error that names %s", value, err, want)
		}
	}
	_, err := helm(t, "template", "./chart", "--api-versions=work.atoll.dev/v1alpha1/Share")
	if err == nil || !strings.Contains(err.Error(), "cannot also be a hub") {
		t.Errorf("on a member: got %v, want a refusal", err)
	}
	_, err = helm(t, "template", "./chart", "--set=ocm.enabled=true", `--set-json=agent.podAnnotations={"a":"{{ .b }}"}`)
	if err == nil || !strings.Contains(err.Error(), "double braces in a") {
		t.Errorf("with an annotation that OCM would change: got %v, want a refusal", err)
	}
}

func TestChartGivesEachProcessItsAnnotationsAffinityAndDigest(t *testing.T) {
	digest := "sha256:" + strings.Repeat("ab", 32)
	args := []string{"template", "./chart", "--set=ocm.enabled=true,hosted.enabled=true,image.digest=" + digest}
	components := []string{"hub", "hosted", "agent"}
	for _, c := range components {
		args = append(args, fmt.Sprintf(`--set-json=%s.podAnnotations={"a.test/b":"%[1]s: \"1\"\n"}`, c), fmt.Sprintf(
			`--set-json=%s.affinity={"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":%[1]q}]}]}}}`, c))
	}
	s, pods := deploytest.Scheme(), map[string]corev1.PodTemplateSpec{}
	objects := must(deploy.Decode(s, must(helm(t, args...))))
	for i := 0; i < len(objects); i++ {
		switch o := objects[i].(type) {
		case *appsv1.Deployment:
			pods[o.Name] = o.Spec.Template
		case *addonv1alpha1.AddOnTemplate:
			for _, manifest := range o.Spec.AgentSpec.Workload.Manifests {
				objects = append(objects, must(deploy.Decode(s, manifest.Raw))...)
			}
		}
	}
	for _, c := range components {
		pod := pods["atoll-"+c]
		affinity := pod.Spec.Affinity
		got := []string{
			pod.Spec.Containers[0].Image, pod.Annotations["a.test/b"],
			affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Key,
		}
		if diff := cmp.Diff([]string{"localhost/atoll@" + digest, c + ": \"1\"\n", c}, got); diff != "" || affinity.PodAntiAffinity == nil {
			t.Errorf("%s, whose replicas keep apart by %v:\n%s", c, affinity.PodAntiAffinity, diff)
		}
	}
}

func TestChartScrapesOnRequest(t *testing.T) {
	for enabled, want := range map[string]bool{"true": true, "false": false} {
		rendered := must(helm(t, "template", "./chart", "--set=serviceMonitor.enabled="+enabled))
		if got := bytes.Contains(rendered, []byte("kind: ServiceMonitor")); got != want {
			t.Errorf("with serviceMonitor.enabled=%s, a ServiceMonitor is rendered: %t", enabled, got)
		}
	}
}

func TestChartInstallsUpgradesAndUninstalls(t *testing.T) {
	t.Parallel()
	f := fleettest.Up(t, fleet.Options{APIServerOnly: true})
	c, ctx := deploytest.Connect(t, fleettest.Config(t, f, fleet.Hub)), t.Context()
	release := func(args ...string) {
		t.Helper()
		if _, err := helm(t, append(args, "--namespace=fleet", "--kubeconfig="+f.Kubeconfig(fleet.Hub))...); err != nil {
			t.Fatal(err)
		}
	}
	restricted := deploy.Hub()[0]
	restricted.SetName("fleet")
	if err := c.Create(ctx, restricted); err != nil {
		t.Fatal(err)
	}
	release("install", "atoll", "./chart")
	deploytest.InstallOCM(t, fleettest.Config(t, f, fleet.Hub))
	release("upgrade", "atoll", "./chart", "--set=ocm.enabled=true,hosted.enabled=true,agent.admitNamespaces={team-*}")

	agent := checkAddOn(t, c)
	var deployments appsv1.DeploymentList
	if err := c.List(ctx, &deployments, client.InNamespace("fleet")); err != nil || len(deployments.Items) != 2 {
		t.Fatalf("got %d Deployments and %v, want the hub and the hosted agent", len(deployments.Items), err)
	}
	for _, d := range append(deployments.Items, *agent) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: d.Name}, Spec: d.Spec.Template.Spec}
		if err := c.Create(ctx, pod, client.DryRunAll); err != nil {
			t.Errorf("restricted Pod Security refuses %s: %v", d.Name, err)
		}
		if image := pod.Spec.Containers[0].Image; image != deploy.Image {
			t.Errorf("%s runs %s, and `atoll join` %s", d.Name, image, deploy.Image)
		}
	}

	release("uninstall", "atoll")
	var crd apiextensionsv1.CustomResourceDefinition
	if err := c.Get(ctx, client.ObjectKey{Name: "pools.atoll.dev"}, &crd); err != nil || crd.DeletionTimestamp != nil {
		t.Errorf("uninstalling deleted the Pools' CRD: %v", err)
	}
}

// checkAddOn returns the agent that OCM would install.
func checkAddOn(t *testing.T, c client.Client) *appsv1.Deployment {
	var template addonv1alpha1.AddOnTemplate
	var install clusterv1beta1.Placement
	if err := c.Get(t.Context(), client.ObjectKey{Name: "atoll"}, &template); err != nil {
		t.Fatal(err)
	}
	if err := c.Get(t.Context(), client.ObjectKey{Namespace: "fleet", Name: "atoll"}, &install); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]clusterv1beta1.Toleration{{Operator: clusterv1beta1.TolerationOpExists}}, install.Spec.Tolerations); diff != "" {
		t.Errorf("an outage would uninstall the agent:\n%s", diff)
	}
	if diff := cmp.Diff([]addonv1alpha1.RegistrationSpec{{Type: addonv1alpha1.RegistrationTypeKubeClient}}, template.Spec.Registration); diff != "" {
		t.Errorf("OCM would grant rights on the hub:\n%s", diff)
	}
	var all []byte
	for _, manifest := range template.Spec.AgentSpec.Workload.Manifests {
		all = append(append(all, "\n---\n"...), manifest.Raw...)
	}
	if len(all) > 250<<10 || bytes.Contains(all, []byte("{{")) {
		t.Errorf("the add-on's %d bytes must be well within a ManifestWork, and hold no {{, which OCM would expand", len(all))
	}
	objects := must(deploy.Decode(c.Scheme(), all))
	sameAs(t, deploy.Member(), objects)
	for _, o := range objects {
		kind := o.GetObjectKind().GroupVersionKind().Kind
		_, kept := o.GetAnnotations()[addonv1alpha1.DeletionOrphanAnnotationKey]
		if kept != (kind == "Namespace" || kind == "CustomResourceDefinition") {
			t.Errorf("%s %s outlasts the add-on: %t", kind, o.GetName(), kept)
		}
	}
	agent, _ := objects[len(objects)-1].(*appsv1.Deployment)
	if args := agent.Spec.Template.Spec.Containers[0].Args; agent.Namespace != deploy.Namespace || !slices.Contains(args, "--admit-namespaces=team-*") {
		t.Errorf("the agent runs in %s with %q", agent.Namespace, args)
	}
	return agent
}
