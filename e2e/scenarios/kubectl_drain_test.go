package scenarios

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// labelScenario tells a scenario's pods from those of the others, since `kubectl drain` selects in every namespace.
const labelScenario = "scenario"

// drainable lets drainNode evict a Pool's pods.
func drainable(e *h.Env) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) { metav1.SetMetaDataLabel(&t.ObjectMeta, labelScenario, e.Namespace) }
}

// drainNode runs `kubectl drain` for the scenario's drainable pods. The node stays cordoned until the scenario ends.
func drainNode(e *h.Env, m *h.Cluster, node string, flags ...string) error {
	e.T.Cleanup(func() {
		_, err := e.Kubectl(m, "", "uncordon", node)
		e.Must(err)
	})
	_, err := e.Kubectl(m, "", append([]string{"drain", node, "--pod-selector", labelScenario + "=" + e.Namespace}, flags...)...)
	return err
}
