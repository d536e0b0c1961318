package scenarios

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// The remedies go by the words of a real scheduler and API server.
func TestEachObstacleHasARemedyThatFitsItsCause(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	node := e.Nodes(m)[0]
	cases := map[string]struct {
		change func(*corev1.PodSpec)
		want   string
	}{
		"volume": {func(s *corev1.PodSpec) {
			s.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
		}, "create that PersistentVolumeClaim"},
		"port": {func(s *corev1.PodSpec) {
			s.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{
					{Key: "metadata.name", Operator: corev1.NodeSelectorOpIn, Values: []string{node}},
				}}},
			}}}
			s.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 28080}}
		}, "take the hostPort out"},
		"runtime":  {func(s *corev1.PodSpec) { s.RuntimeClassName = new("absent") }, "install that runtime"},
		"priority": {func(s *corev1.PodSpec) { s.PriorityClassName = "absent" }, "create that PriorityClass"},
	}
	for name, c := range cases {
		e.CreatePool(name, 2, h.On(m), h.Pod(func(t *corev1.PodTemplateSpec) { c.change(&t.Spec) }))
	}
	for name, c := range cases {
		e.WaitPool(name, "to say: "+c.want, func(pool *atoll.Pool) error {
			if share := shareOn(pool, m); !strings.Contains(share.Message, c.want) {
				return fmt.Errorf("it says %s: %s", share.Reason, share.Message)
			}
			return nil
		})
	}
}
