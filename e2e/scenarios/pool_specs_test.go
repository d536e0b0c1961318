package scenarios

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// shortSilence is the least memberGracePeriod that a loaded machine's heartbeats fit in.
const shortSilence = 4 * time.Second

func sized(replicas int32) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Replicas = &replicas }
}

func quickOnNodes(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = h.Duration(time.Second) }

func quickOnSilence(s *atoll.PoolSpec) { s.Failover.MemberGracePeriod = h.Duration(shortSilence) }

func failbackAfter(d time.Duration) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Failover.FailbackAfter = h.Duration(d) }
}

// preferring gives each member in turn a preference.
func preferring(e *h.Env, preferences ...atoll.Preference) func(*atoll.PoolSpec) {
	for i := range preferences {
		preferences[i].Selector = h.Select(e.Members[i])
	}
	return func(s *atoll.PoolSpec) { s.Placement.Preferences = preferences }
}

// weighted gives each member in turn a weight.
func weighted(e *h.Env, weights ...int32) func(*atoll.PoolSpec) {
	preferences := make([]atoll.Preference, len(weights))
	for i := range weights {
		preferences[i].Weight = &weights[i]
	}
	return preferring(e, preferences...)
}

func patchOn(m *h.Cluster, patch string) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) {
		s.Overrides = []atoll.Override{{Selector: h.Select(m), Patch: runtime.RawExtension{Raw: []byte(patch)}}}
	}
}

func paced(unavailable, surge int32) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) {
		s.Rollout.MaxUnavailable, s.Rollout.MaxSurge = new(intstr.FromInt32(unavailable)), new(intstr.FromInt32(surge))
	}
}

func requesting(name corev1.ResourceName, quantity string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		resources := &t.Spec.Containers[0].Resources
		resources.Requests[name] = resource.MustParse(quantity)
		resources.Limits = corev1.ResourceList{name: resource.MustParse(quantity)}
	}
}

// atVersion marks a template with the label version, and changes its container.
func atVersion(version string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Labels = map[string]string{"version": version}
		t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "VERSION", Value: version}}
	}
}

func unpullable(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = "localhost/missing:1" }

func runningOnce(t *corev1.PodTemplateSpec) { t.Spec.RestartPolicy = corev1.RestartPolicyNever }

// startingIn delays a pod's start in the local fleet.
func startingIn(d time.Duration) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Annotations = map[string]string{fleet.StartDelayAnnotation: d.String()}
	}
}
