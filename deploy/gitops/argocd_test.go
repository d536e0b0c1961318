// Package gitops tests the health checks for Argo CD. The scenarios test the component for Kustomize.
package gitops

import (
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestHealthChecks(t *testing.T) {
	var config corev1.ConfigMap
	text, err := os.ReadFile("argocd-cm.yaml")
	if err != nil || yaml.UnmarshalStrict(text, &config) != nil {
		t.Fatal("argocd-cm.yaml is no patch of a ConfigMap: ", err)
	}
	// status makes one from conditions, each as TYPE/STATUS/REASON.
	status := func(phase string, conditions ...string) string {
		for i, c := range conditions {
			parts := strings.Split(c, "/")
			conditions[i] = `{type="` + parts[0] + `",status="` + parts[1] + `",reason="` + parts[2] + `"}`
		}
		return `{observedGeneration=1,phase="` + phase + `",conditions={` + strings.Join(conditions, ",") + `}}`
	}
	const placed, settled = "Placed/True/AllPlaced", "Progressing/False/Settled"
	for _, tc := range []struct{ kind, status, want string }{
		{"Pool", "{observedGeneration=0}", "Progressing"},
		{"Pool", status("", placed, settled), "Healthy"},
		{"Pool", status("", placed, "Progressing/True/Scaling"), "Healthy"},
		{"Pool", status("", placed, "Progressing/True/RollingOut", "Reconciling/True/RollingOut"), "Progressing"},
		{"Pool", status("", placed, "Progressing/False/RolloutPaused"), "Suspended"},
		{"Pool", status("", placed, "Progressing/False/RolloutStalled", "Reconciling/True/RolloutStalled"), "Degraded"},
		{"Pool", status("", placed, settled, "Stalled/True/InvalidTemplate"), "Degraded"},
		{"Pool", status("", "Placed/False/NoRoom", settled), "Degraded"},
		{"Claim", "nil", "Progressing"},
		{"Claim", status("Pending", "Ready/False/Starting"), "Progressing"},
		{"Claim", status("Pending", "Ready/False/NotAllowed"), "Degraded"},
		{"Claim", status("Bound", "Disruption/True/NodeGoing", "Ready/True/Bound"), "Healthy"},
		{"Claim", status("Expired", "Ready/False/Expired"), "Degraded"},
		{"Member", status("", "Connected/False/NotReporting"), "Progressing"},
		{"Member", status("", "Connected/True/Reporting", "NodesReady/True/AllNodesReady"), "Healthy"},
		{"Member", status("", "Connected/True/Reporting", "NodesReady/False/NodesNotReady"), "Degraded"},
	} {
		// Argo CD runs the checks in this interpreter.
		state := lua.NewState()
		err := state.DoString("obj = {metadata={generation=1}, status=" + tc.status + "}\n" + config.Data["resource.customizations.health.atoll.dev_"+tc.kind])
		if err != nil {
			t.Errorf("%s with %s: %v", tc.kind, tc.status, err)
		} else if got := state.GetField(state.Get(-1), "status").String(); got != tc.want {
			t.Errorf("%s with %s is %s, want %s", tc.kind, tc.status, got, tc.want)
		}
		state.Close()
	}
}
