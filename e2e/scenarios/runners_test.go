package scenarios

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// markBusy labels a pod as the guide's runner does. After an error it must take no job.
func markBusy(e *h.Env, m *h.Cluster, pod string) error {
	return m.Patch(e.Ctx, &corev1.Pod{ObjectMeta: e.Meta(pod)}, client.RawPatch(types.JSONPatchType, []byte(`[
		{"op": "test", "path": "/metadata/deletionTimestamp", "value": null},
		{"op": "test", "path": "/metadata/labels/atoll.dev~1claim-uid", "value": null},
		{"op": "add", "path": "/metadata/labels/atoll.dev~1busy", "value": "true"}]`)))
}

func waitBusy(e *h.Env, pool string, busy int32) {
	e.T.Helper()
	e.WaitPool(pool, fmt.Sprint("to have ", busy, " busy"), func(p *atoll.Pool) error { return h.Equal(p.Status.BusyReplicas, busy) })
}

func TestABusyReplicaCountsAsClaimedUntilItExitsOrSaysSo(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	e.CreatePool("ci", 4, h.On(m), h.Pod(runningOnce), func(s *atoll.PoolSpec) { s.KeepFinished, s.Access = h.Duration(time.Hour), &atoll.Access{Logs: true} })
	e.WaitPoolReady("ci")
	pods := e.ReadyPods(m, "ci")
	dear, quitter, failing := &pods[1], &pods[2], &pods[3] // Otherwise the newest would go.
	h.Edit(e, m, dear, func(p *corev1.Pod) { p.Annotations[corev1.PodDeletionCost] = "5" })
	e.Must(errors.Join(markBusy(e, m, quitter.Name), markBusy(e, m, failing.Name)))
	waitBusy(e, "ci", 2)
	e.EditPool("ci", sized(3))
	e.Must(h.Equal(uidsOf(e.WaitLivePods(m, "ci", 3)), uidsOf(pods[1:])))

	e.EditPool("ci", sized(2), h.Pod(runningOnce, atVersion("2")))
	e.Must(h.Equal(uidsOf(e.WaitLivePods(m, "ci", 2)), uidsOf(pods[2:])))
	e.CreateClaim(e.Hub, "job", "ci", 1, ofPriority(100), func(s *atoll.ClaimSpec) { s.PreemptionPolicy = atoll.PreemptLowerPriority })
	e.WaitStanding(e.Hub, "job", h.Waiting(atoll.ReasonPoolExhausted))
	runCommand(e, e.Hub, "atoll explain pool ci -n $NS", 0, "2 claimed", "Busy")
	e.Must(h.Equal(e.GetPod(m, failing.Name).Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], "false"))

	e.SetPodStatus(m, failing.Name, h.Exited(1, "Error"))
	e.WaitStanding(e.Hub, "job", h.Whole(1, 0))
	h.Edit(e, m, quitter, func(p *corev1.Pod) { delete(p.Labels, atoll.LabelBusy) })
	e.WaitGone(m, quitter)
	waitVersions(e, "ci", map[string]int{"2": 2})
	waitSettled(e, "ci")

	log := filepath.Join(e.Local().Dir(), "pods", m.Name, e.Namespace, failing.Name, "main.log")
	e.Must(errors.Join(os.MkdirAll(filepath.Dir(log), 0o700), os.WriteFile(log, []byte("the tests failed\n"), 0o600)))
	runCommand(e, e.Hub, "atoll logs pool/ci -n $NS", 0, "the tests failed")
	e.EditPool("ci", func(s *atoll.PoolSpec) { s.KeepFinished = h.Duration(time.Second) })
	e.WaitGone(m, failing)
}

// A write of the agent's is held in admission, while the pod takes a job.
func TestAPodThatIsBusyFirstIsNeitherDeletedNorClaimed(t *testing.T) {
	t.Parallel()
	for operation, provoke := range map[registration.OperationType]func(*h.Env){
		registration.Delete: func(e *h.Env) { e.EditPool("ci", sized(0)) },
		registration.Update: func(e *h.Env) { e.CreateClaim(e.Hub, "job", "ci", 1) },
	} {
		t.Run(string(operation), func(t *testing.T) {
			e := h.Shared(t)
			m := e.Members[0]
			e.CreatePool("ci", 1, h.On(m))
			e.WaitPoolReady("ci")
			pod := e.ReadyPods(m, "ci")[0]
			mark := sync.OnceValue(func() error { return markBusy(e, m, pod.Name) })
			writes := h.Writes{Resources: []string{"pods"}, Operations: []registration.OperationType{operation}, If: `request.userInfo.username.contains("atoll-agent")`}
			stop := e.Intercept(m, writes, func(context.Context, *admissionv1.AdmissionRequest) error { return mark() })
			provoke(e)
			waitBusy(e, "ci", 1)
			stop()
			if operation == registration.Update {
				e.WaitClaim(e.Hub, "job", "to wait", func(c *atoll.Claim) error { return h.Equal(c.Status.BoundReplicas, 0) })
			}
			now := e.GetPod(m, pod.Name)
			e.Must(errors.Join(mark(), h.Equal(h.Ready(now), true), h.Equal(now.Labels[atoll.LabelClaimUID], "")))
			e.SetPodStatus(m, pod.Name, h.Exited(0, "Completed"))
			e.WaitGone(m, &pod)
		})
	}
}

func TestRealRunnersPassThroughAPoolThatIsScaledDownAndRolledOut(t *testing.T) {
	e := h.Shared(t)
	runner := func(version string) func(*atoll.PoolSpec) {
		return h.Pod(atVersion(version), runningOnce, runningScript("trap 'exit 1' TERM; until [ -e /state/job ]; do sleep 0.2; done; sleep 3"))
	}
	e.CreatePool("ci", 8, runner("1"))
	e.WaitPoolReady("ci")
	history, jobs := recordPool(e, "ci"), sets.New[types.UID]()
	changes := map[int]func(*atoll.PoolSpec){5: sized(5), 10: runner("2"), 17: sized(4), 22: runner("3")}
	var finishing sync.WaitGroup
	defer finishing.Wait()
	for jobs.Len() < 30 {
		e.Eventually("an idle runner", func() error {
			for _, m := range e.Members {
				// The newest are the first that Atoll would remove.
				for _, pod := range slices.Backward(e.ReadyPods(m, "ci")) {
					if jobs.Has(pod.UID) || markBusy(e, m, pod.Name) != nil {
						continue
					}
					if jobs.Insert(pod.UID); h.Simulated() {
						finishing.Go(func() { e.SetPodStatus(m, pod.Name, h.Exited(0, "Completed")) })
						return nil
					}
					_, err := e.Exec(m, pod.Name, ": >/state/job")
					e.Must(err)
					return nil
				}
			}
			return errors.New("all are busy or starting")
		})
		if change := changes[jobs.Len()]; change != nil {
			e.EditPool("ci", change)
		}
	}
	waitVersions(e, "ci", map[string]int{"3": 4})
	e.Eventually("every job to have succeeded before its pod was deleted", func() error {
		unfinished := jobs.Clone()
		for _, change := range history.Changes() {
			if change.Object.Status.Phase == corev1.PodSucceeded && change.Object.DeletionTimestamp == nil {
				unfinished.Delete(change.Object.UID)
			}
		}
		return h.Equal(sets.List(unfinished), nil)
	})
}

func TestTheGuideToCIRunners(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	runCommand(e, m, "kubectl apply -n $NS -f ../../deploy/examples/runner-rights.yaml", 0)
	defer runCommand(e, m, "kubectl delete -n $NS -f ../../deploy/examples/runner-rights.yaml", 0)
	runCommand(e, e.Hub, "kubectl apply -n $NS -f ../../deploy/examples/runners.yaml", 0)
	e.EditPool("ci", h.On(m))
	e.Eventually("two runners", func() error { return h.Equal(len(e.ReadyPods(m, "ci")) >= 2, true) })
	pods := e.ReadyPods(m, "ci")
	own, other := &pods[0], &pods[1]

	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{BoundObjectRef: &authenticationv1.BoundObjectReference{Kind: "Pod", Name: own.Name}}}
	e.Must(m.SubResource("token").Create(e.Ctx, &corev1.ServiceAccount{ObjectMeta: e.Meta("runner")}, token))
	config := rest.AnonymousClientConfig(m.Config)
	config.BearerToken = token.Status.Token
	runner, err := client.New(config, client.Options{Mapper: m.RESTMapper()})
	e.Must(err)
	for _, tc := range []struct{ pod, patch, want string }{
		{other.Name, `{"metadata":{"labels":{"atoll.dev/busy":"true"}}}`, "only its own pod"},
		{own.Name, `{"metadata":{"labels":{"atoll.dev/role":null}}}`, "only the label"},
		{own.Name, `{"metadata":{"annotations":{"a":"b"}}}`, "only the label"},
		{own.Name, `{"spec":{"activeDeadlineSeconds":1000}}`, "only the label"},
	} {
		e.Eventually("a runner to be refused "+tc.patch, func() error {
			err := runner.Patch(e.Ctx, &corev1.Pod{ObjectMeta: e.Meta(tc.pod)}, client.RawPatch(types.MergePatchType, []byte(tc.patch)), client.DryRunAll)
			return mentionsAll(fmt.Sprint(err), tc.want)
		})
	}

	// The pod's own script runs on this machine, with the pod's own token.
	var delivered corev1.ConfigMap
	account := t.TempDir()
	e.Must(m.Get(e.Ctx, e.Key("runner"), &delivered))
	for name, content := range map[string]string{"token": token.Status.Token, "ca.crt": string(m.Config.CAData), "namespace": e.Namespace} {
		e.Must(os.WriteFile(filepath.Join(account, name), []byte(content), 0o600))
	}
	script := strings.NewReplacer("/var/run/secrets/kubernetes.io/serviceaccount", account, "https://kubernetes.default.svc", m.Config.Host).Replace(delivered.Data["mark-busy"])
	run := func() error {
		out, err := exec.CommandContext(e.Ctx, "sh", "-c", "HOSTNAME="+own.Name+"\n"+script).CombinedOutput()
		return errors.Join(err, h.Equal(string(out), ""))
	}
	e.Must(run())
	waitBusy(e, "ci", 1)
	e.Linger(m, own)
	e.Must(m.Delete(e.Ctx, own))
	e.Must(mentionsAll(fmt.Sprint(run()), "422"))
}

func TestSchedulesChangeTheSizeByTheClock(t *testing.T) {
	e := h.Shared(t)
	e.CreatePool("ci", 1, func(s *atoll.PoolSpec) {
		s.Schedules = []atoll.Schedule{{Name: "always", Start: "* * * * *", Duration: *h.Duration(time.Hour), TimeZone: "Asia/Kolkata", Replicas: new(int32(3))}}
	})
	pool := e.WaitPoolReady("ci")
	e.Must(errors.Join(h.Equal(pool.Status.ReadyReplicas, 3), h.Equal(pool.Status.ActiveSchedule, "always")))
	e.Bind(e.Hub, "job", "ci", 2)
	e.Release(e.Hub, "job")
	runCommand(e, e.Hub, "atoll explain pool ci -n $NS", 0, "always is active", "fixed by its schedule at 3")
	plan := func(code int, words ...string) {
		file := writeYAML(e, &atoll.Pool{TypeMeta: metav1.TypeMeta{APIVersion: atoll.GroupVersion.String(), Kind: "Pool"}, ObjectMeta: e.Meta("ci"), Spec: e.GetPool("ci").Spec})
		runCommand(e, e.Hub, "atoll plan -f "+file, code, words...)
	}
	plan(0, "with 3 replicas", "its schedule always")

	e.EditPool("ci", func(s *atoll.PoolSpec) { s.Schedules[0].TimeZone = "Europe/Bonn" })
	e.Must(mentionsAll(e.WaitPoolCondition("ci", atoll.ConditionReady, metav1.ConditionFalse, atoll.ReasonInvalidSchedule), "spec.schedules[0].timeZone", "Europe/Bonn"))
	plan(2, "spec.schedules[0].timeZone")

	// This one ends in two seconds, with no change to anything.
	now := time.Now().UTC()
	start := now.Truncate(time.Minute)
	e.EditPool("ci", func(s *atoll.PoolSpec) {
		s.Schedules[0].TimeZone, s.Schedules[0].Start = "", fmt.Sprintf("%d %d * * *", start.Minute(), start.Hour())
		s.Schedules[0].Duration = *h.Duration(now.Sub(start).Round(time.Second) + 2*time.Second)
	})
	e.WaitPool("ci", "to be back at its own size", func(p *atoll.Pool) error {
		return errors.Join(h.Equal(p.Status.Replicas, 1), h.Equal(p.Status.ActiveSchedule, ""))
	})
}
