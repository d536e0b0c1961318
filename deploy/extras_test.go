package deploy_test

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
)

func TestChartGivesNoRightForTheGatewayUntilItIsOn(t *testing.T) {
	rendered := string(must(helm(t, "template", "./chart", "--set=ocm.enabled=true,hosted.enabled=true")))
	for _, word := range []string{"atoll-gateway", "agent-gateway", "--gateway", "/exec", "/proxy", "/portforward", "pods/log", "claims/log", "system:authenticated"} {
		if strings.Contains(rendered, word) {
			t.Errorf("the chart has %q", word)
		}
	}
}

func TestChartHoldsTheGatewayThatTheProgramInstalls(t *testing.T) {
	s := deploytest.Scheme()
	objects := must(deploy.Decode(s, must(helm(t, "template", "./chart", "--namespace=atoll-system",
		"--set=ocm.enabled=true,hosted.enabled=true,gateway.enabled=true,agent.gateway=true,hosted.gateway=true,gateway.address=https://atoll.test"))))
	sameAs(t, append(deploy.Gateway.Widen(deploy.Hub())[1:], deploy.Gateway.Hub()...), objects)

	addOn := ofAddOn(objects)
	sameAs(t, append(deploy.Member(), deploy.Gateway.Member()...), addOn)

	want := map[string]string{"atoll-gateway": "--address=https://atoll.test", "atoll-agent": "--gateway", "atoll-hosted": "--gateway"}
	for _, object := range slices.Concat(objects, addOn) {
		switch o := object.(type) {
		case *appsv1.Deployment:
			if slices.Contains(o.Spec.Template.Spec.Containers[0].Args, want[o.Name]) && *o.Spec.Replicas == 2 {
				delete(want, o.Name)
			}
		case *corev1.Service:
			if o.Name == "atoll-gateway" && (len(o.Spec.Ports) != 1 || o.Spec.Ports[0].Name != "http") {
				t.Errorf("the Service that may be exposed has the ports %v", o.Spec.Ports)
			}
		}
	}
	if len(want) > 0 {
		t.Errorf("these lack two replicas with their flag: %v", want)
	}
}

// ofAddOn returns what the add-on among a chart's objects installs on a member.
func ofAddOn(objects []client.Object) (addOn []client.Object) {
	for _, object := range objects {
		if template, ok := object.(*addonv1alpha1.AddOnTemplate); ok {
			for _, manifest := range template.Spec.AgentSpec.Workload.Manifests {
				addOn = append(addOn, must(deploy.Decode(deploytest.Scheme(), manifest.Raw))...)
			}
		}
	}
	return addOn
}

func TestChartGivesNoRightForDeliveryUntilItIsOn(t *testing.T) {
	rendered := must(helm(t, "template", "./chart", "--set=ocm.enabled=true"))
	objects := must(deploy.Decode(deploytest.Scheme(), rendered))
	for _, object := range slices.Concat(objects, ofAddOn(objects)) {
		role, _ := object.(*rbacv1.ClusterRole)
		for _, rule := range cmp.Or(role, &rbacv1.ClusterRole{}).Rules {
			if sets.New(rule.Resources...).HasAny("secrets", "configmaps", "serviceaccounts", "persistentvolumeclaims") {
				t.Errorf("%s has a right to %v", role.Name, rule.Resources)
			}
		}
	}
	if bytes.Contains(rendered, []byte("--delivery")) {
		t.Error("a process has --delivery")
	}
}

func TestChartHoldsTheDeliveryThatTheProgramInstalls(t *testing.T) {
	objects := must(deploy.Decode(deploytest.Scheme(), must(helm(t, "template", "./chart", "--namespace=atoll-system",
		"--set=ocm.enabled=true,hosted.enabled=true,delivery.enabled=true"))))
	sameAs(t, append(deploy.Delivery.Widen(deploy.Hub())[1:], deploy.Delivery.Hub()...), objects)
	sameAs(t, append(deploy.Member(), deploy.Delivery.Member()...), ofAddOn(objects))

	var delivering []string
	for _, object := range slices.Concat(objects, ofAddOn(objects)) {
		if d, ok := object.(*appsv1.Deployment); ok && slices.Contains(d.Spec.Template.Spec.Containers[0].Args, "--delivery") {
			delivering = append(delivering, d.Name)
		}
	}
	if slices.Sort(delivering); !slices.Equal(delivering, []string{"atoll-agent", "atoll-hosted", "atoll-hub"}) {
		t.Errorf("%v have --delivery", delivering)
	}
}

func TestChartGivesAgentsNodeLeasesOnlyWhenItIsTold(t *testing.T) {
	if rendered := must(helm(t, "template", "./chart", "--set=ocm.enabled=true,hosted.enabled=true")); bytes.Contains(rendered, []byte(corev1.NamespaceNodeLease)) {
		t.Errorf("the chart has a right in %s", corev1.NamespaceNodeLease)
	}
	objects := must(deploy.Decode(deploytest.Scheme(), must(helm(t, "template", "./chart", "--namespace=atoll-system", "--set=ocm.enabled=true,agent.nodeLeases=true"))))
	sameAs(t, append(deploy.Member(), deploy.NodeLeases.Member()...), ofAddOn(objects))
}
