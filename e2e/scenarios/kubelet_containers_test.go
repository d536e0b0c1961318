package scenarios

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// runningScript makes a pod run a shell script that knows the pod's name as $POD, with a /state that survives restarts.
func runningScript(script string) func(*corev1.PodTemplateSpec) {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.Volumes = []corev1.Volume{{Name: "state", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
		c := &t.Spec.Containers[0]
		c.Command = []string{"sh", "-c", script}
		c.VolumeMounts = []corev1.VolumeMount{{Name: "state", MountPath: "/state"}}
		c.Env = []corev1.EnvVar{{Name: "POD", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}}}
	}
}

// runningByPlace waits until a Pool of one replica runs that many pods, and returns their names by ROLE/INSTANCE/WORKER.
func runningByPlace(e *h.Env, m *h.Cluster, pool string, pods int) (names map[string]string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%d pods of %s to run", pods, pool), func() error {
		names = map[string]string{}
		for _, pod := range e.Pods(m, pool) {
			env := map[string]string{}
			for _, v := range pod.Spec.Containers[0].Env {
				env[v.Name] = v.Value
			}
			if pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning {
				names[env["ATOLL_ROLE"]+"/"+env["ATOLL_INSTANCE_INDEX"]+"/"+env["ATOLL_WORKER_INDEX"]] = pod.Name
			}
		}
		return h.Equal(len(names), pods)
	})
	return names
}

func expectAnswer(e *h.Env, m *h.Cluster, pod, script, want string) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%s to answer %q", pod, script), func() error {
		got, err := e.Exec(m, pod, script)
		return errors.Join(err, h.Equal(got, want))
	})
}

func TestKubeletsRunAPoolOnEveryMemberAndAClaimedPodAnswersExec(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Shared(t)
	replicas := 2 * len(e.Members)
	e.CreatePool("sandboxes", int32(replicas), h.Pod(runningScript("exec sleep 1d")))
	e.WaitSpread("sandboxes", evenSpread(e, replicas)...)
	e.WaitPoolReady("sandboxes")

	e.CreateClaim(e.Hub, "episode", "sandboxes", 1)
	claim := e.WaitPhase(e.Hub, "episode", atoll.ClaimBound)
	member, pod := e.Member(claim.Status.Replicas[0].Member), claim.Status.Replicas[0].Pods[0]
	expectAnswer(e, member, pod.Name, `echo "$POD $(hostname -i)"`, pod.Name+" "+pod.IP)

	e.Must(e.Hub.Delete(e.Ctx, claim))
	e.WaitGone(member, &corev1.Pod{ObjectMeta: e.Meta(pod.Name)})
	e.WaitPoolReady("sandboxes")
}

func TestKubeletsCrashLoopIsHandledByEachRecoveryPolicy(t *testing.T) {
	h.NeedKubelets(t)
	t.Parallel()
	const crashing = "decode/0/1"
	for policy, replaced := range map[atoll.RecoveryPolicy][]string{
		atoll.RecoveryNone:          nil,
		atoll.RecoveryRoleRecreate:  {"decode/0/0", crashing},
		atoll.RecoveryGroupRecreate: {"decode/0/0", crashing, "decode/1/0", "decode/1/1"},
	} {
		t.Run(string(policy), func(t *testing.T) {
			e := h.Shared(t)
			m := e.Members[0]
			e.CreatePool("llm", 1, h.On(m), func(s *atoll.PoolSpec) {
				s.Recovery.Policy = policy
				s.Roles = []atoll.Role{{
					Name: "decode", Instances: new(int32(2)), Workers: 1,
					Template: *h.Template(runningScript("until [ -f /state/crash ]; do sleep 1; done; exit 1")),
				}}
			})
			e.WaitPoolReady("llm")
			before := runningByPlace(e, m, "llm", 4)
			history := recordPool(e, "llm")
			// The container may exit before exec has returned.
			_, _ = e.Exec(m, before[crashing], "touch /state/crash")

			if policy == atoll.RecoveryNone {
				e.Eventually("the kubelet to back off, and the replica not to count as Ready", func() error {
					var pod corev1.Pod
					e.Must(m.Get(e.Ctx, e.Key(before[crashing]), &pod))
					if c := pod.Status.ContainerStatuses[0]; c.RestartCount < 2 || c.Ready {
						return fmt.Errorf("it has restarted %d times and is %v", c.RestartCount, c.State)
					}
					return h.Equal(e.GetPool("llm").Status.ReadyReplicas, 0)
				})
			} else {
				for _, place := range replaced {
					e.WaitGone(m, &corev1.Pod{ObjectMeta: e.Meta(before[place])})
				}
				e.WaitPoolReady("llm")
			}
			after := runningByPlace(e, m, "llm", 4)
			changed := slices.DeleteFunc(slices.Collect(maps.Keys(before)), func(place string) bool { return after[place] == before[place] })
			e.Must(h.Equal(sets.New(changed...), sets.New(replaced...)))
			expectTurnover(e, history, len(replaced), len(replaced))
		})
	}
}

func TestKubeletsWorkerFindsItsEntryByNameBeforeItIsReadyAndAfterItIsReplaced(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Shared(t)
	m := e.Members[len(e.Members)-1]
	neverReady := func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}}}
	}
	e.CreatePool("llm", 1, h.On(m), func(s *atoll.PoolSpec) {
		s.Roles = []atoll.Role{{
			Name: "decode", Workers: 1, WorkerTemplate: h.Template(),
			Template: *h.Template(neverReady, runningScript(`echo "$POD" >/state/name; exec httpd -f -p 8080 -h /state`)),
		}}
	})
	const askEntry = `timeout 5 wget -qO- "http://$ATOLL_ENTRY_ADDRESS:8080/name"`
	pods := runningByPlace(e, m, "llm", 2)
	worker := pods["decode/0/1"]
	expectAnswer(e, m, worker, askEntry, pods["decode/0/0"])

	e.Must(m.Delete(e.Ctx, &corev1.Pod{ObjectMeta: e.Meta(pods["decode/0/0"])}))
	expectAnswer(e, m, worker, askEntry, runningByPlace(e, m, "llm", 2)["decode/0/0"])
}
