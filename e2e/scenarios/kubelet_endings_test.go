package scenarios

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// untilTold runs until SIGTERM, on which it exits with 0, or until a file of the container's name holds its exit code.
const untilTold = `trap "exit 0" TERM; until [ -s /state/$0 ]; do sleep 0.2; done; exit $(cat /state/$0)`

// told gives a pod containers that run untilTold, and a limit on /state.
func told(policy corev1.RestartPolicy, names ...string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		runningScript(untilTold)(t)
		model := t.Spec.Containers[0]
		t.Spec.Containers, t.Spec.RestartPolicy, t.Spec.Volumes[0].EmptyDir.SizeLimit = nil, policy, new(resource.MustParse("1Mi"))
		for _, name := range names {
			model.Name, model.Command = name, []string{"sh", "-c", untilTold, name}
			t.Spec.Containers = append(t.Spec.Containers, model)
		}
	}
}

func TestKubeletsEndingsAreToldApart(t *testing.T) {
	h.NeedKubelets(t)
	t.Parallel()
	const overflow = "head -c 4000000 /dev/zero >/state/large"
	mainIsTheWork := func(t *corev1.PodTemplateSpec) {
		t.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": "main"}
	}
	for name, c := range map[string]struct {
		pod    func(*atoll.PoolSpec)
		script string
		// loss is what the Claim must say of its loss. Without one, it must complete.
		loss string
	}{
		"server evicted": {h.Pod(told(corev1.RestartPolicyAlways, "main")), overflow, "Evicted"},
		"job evicted":    {h.Pod(told(corev1.RestartPolicyNever, "main")), overflow, "Evicted"},
		"one fails":      {h.Pod(told(corev1.RestartPolicyNever, "main", "helper")), "echo 3 >/state/helper", "container helper exited with code 3"},
		"job succeeds":   {h.Pod(told(corev1.RestartPolicyNever, "main")), "echo 0 >/state/main", ""},
		"sidecar stays":  {h.Pod(told(corev1.RestartPolicyNever, "main", "helper"), mainIsTheWork), "echo 0 >/state/main", ""},
	} {
		t.Run(name, func(t *testing.T) {
			e := h.Shared(t)
			e.CreatePool("work", 1, c.pod)
			member, pod := e.PodOf(e.Bind(e.Hub, "work", "work", 1).Status.Replicas[0])
			// The container may end before the exec does, so the Claim is the judge of whether the script ran.
			if _, err := e.Exec(member, pod.Name, c.script); err != nil {
				t.Log(err)
			}
			if c.loss == "" {
				e.WaitStanding(e.Hub, "work", h.Standing{Phase: atoll.ClaimCompleted, Reason: atoll.ReasonCompleted})
			} else if loss := e.WaitStanding(e.Hub, "work", h.Whole(1, 1)).Status.LastLoss; !strings.Contains(loss.Message, c.loss) {
				t.Errorf("the loss is %+v, want %q", loss, c.loss)
			}
		})
	}
}
