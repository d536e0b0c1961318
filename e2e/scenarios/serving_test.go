package scenarios

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func withInstances(role int, n int32) func(*atoll.PoolSpec) {
	return func(s *atoll.PoolSpec) { s.Roles[role].Instances = &n }
}

// waitServing waits until a Service of a Pool's available entry pods would choose just those with some hostnames.
func waitServing(e *h.Env, m *h.Cluster, pool string, want ...string) {
	e.T.Helper()
	e.Eventually(fmt.Sprint(want, " to serve"), func() error {
		var got []string
		for _, pod := range e.LivePods(m, pool) {
			if pod.Labels[atoll.LabelEntry] == "true" && pod.Labels[atoll.LabelAvailable] == "true" {
				got = append(got, pod.Spec.Hostname)
			}
		}
		return h.Equal(slices.Sorted(slices.Values(got)), want)
	})
}

func TestInstancesChangeInPlaceInAClaimedGroup(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"hub", "member"} {
		t.Run(where, func(t *testing.T) {
			e := h.Shared(t)
			e.Local()
			at, m := e.Hub, e.Members[0]
			if where == "member" {
				at = m
			}
			e.CreatePool("llm", 1, h.On(m), groupOf(atoll.RecoveryGroupRecreate, plainRole("decode", 1, h.StartedByHand), plainRole("prefill", 0)),
				func(s *atoll.PoolSpec) { s.Rollout.Paused = true })
			e.StartPods(m, e.WaitLivePods(m, "llm", 3)...)
			e.Bind(at, "job", "llm", 1, failOnLoss)
			waitServing(e, m, "llm", "decode-0-0", "prefill-0-0")
			history := recordPool(e, "llm")
			shows := func(pods int) {
				e.WaitClaim(at, "job", fmt.Sprint("to show ", pods, " pods"), func(c *atoll.Claim) error {
					return errors.Join(h.Equal(h.StandingOf(c), h.Whole(1, 0)), h.Equal(heldPodNames(c).Len(), pods))
				})
			}

			// The role that comes first grows, so every later pod's place in the group changes.
			e.EditPool("llm", withInstances(0, 2))
			grown := e.WaitLivePods(m, "llm", 5)
			e.WaitPoolCondition("llm", atoll.ConditionProgressing, metav1.ConditionTrue, atoll.ReasonScaling)
			e.Must(errors.Join(h.Equal(e.GetPool("llm").Status.ReadyReplicas, 1), e.Stands(at, "job", h.Whole(1, 0))()))
			e.StartPods(m, grown...)
			shows(5)
			waitServing(e, m, "llm", "decode-0-0", "decode-1-0", "prefill-0-0")

			e.EditPool("llm", withInstances(0, 1), withInstances(1, 2))
			shows(4)
			waitServing(e, m, "llm", "decode-0-0", "prefill-0-0", "prefill-1-0")
			waitSettled(e, "llm")
			expectTurnover(e, history, 3, 2)
			for _, change := range history.Changes() {
				if pod := change.Object; strings.Contains(pod.Spec.Hostname, "-0-") && pod.Labels[atoll.LabelAvailable] == "" {
					e.Fatalf("pod %s was taken out of service", pod.Name)
				}
			}
		})
	}
}

func TestTheGuideToModelServers(t *testing.T) {
	e := h.Shared(t)
	e.Local()
	m := e.Members[0]
	runCommand(e, e.Hub, "kubectl apply -n $NS -f ../../deploy/examples/serving.yaml", 0)
	// No member has Volcano, and the guide says to leave the gang out then.
	e.EditPool("model", h.On(m), sized(1), func(s *atoll.PoolSpec) { s.Gang = nil })
	e.WaitPoolReady("model")
	waitServing(e, m, "model", "decode-0-0", "decode-1-0")
	e.Must(hasCopies(e, m, "Service model"))

	pods := byHostname(e.LivePods(m, "model"))
	e.SetPodStatus(m, pods["decode-1-1"].Name, h.Readiness(false))
	waitServing(e, m, "model", "decode-0-0")
	e.SetPodStatus(m, pods["decode-1-1"].Name, h.Readiness(true))
	waitServing(e, m, "model", "decode-0-0", "decode-1-0")

	history := recordPool(e, "model")
	runCommand(e, e.Hub, `kubectl patch -n $NS pool model --type json -p [{"op":"replace","path":"/spec/roles/0/instances","value":1}]`, 0)
	e.Must(h.Equal(slices.Sorted(maps.Keys(byHostname(e.WaitLivePods(m, "model", 2)))), []string{"decode-0-0", "decode-0-1"}))
	for _, change := range history.Changes() {
		if pod := change.Object; pod.DeletionTimestamp != nil && pod.Labels[atoll.LabelAvailable] != "" {
			e.Fatalf("pod %s was deleted while it was labelled as available", pod.Name)
		}
	}

	for _, block := range yamlBlock.FindAllStringSubmatch(readManual(e, "docs/serving.md"), -1) {
		applyManifests(e, block[1], "\nmetadata:\n", "\nmetadata:\n  namespace: "+e.Namespace+"\n", "example.com/rack", corev1.LabelHostname)
	}
	e.EditPool("racked", h.On(m))
	e.WaitPoolReady("racked")
	e.WaitLivePods(m, "racked", 6)
	racks := map[string]string{}
	for _, pod := range e.LivePods(m, "racked") {
		replica := pod.Labels[atoll.LabelReplica]
		racks[replica] = cmp.Or(racks[replica], pod.Spec.NodeName)
		e.Must(h.Equal(pod.Spec.NodeName, racks[replica]))
	}
}

func TestATemplatesWordToAutoscalersStandsAndASinglePodIsLabelledOnlyForAService(t *testing.T) {
	e := h.Shared(t)
	m := e.Members[0]
	const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	e.CreatePool("web", 1, h.On(m), h.Pod(func(t *corev1.PodTemplateSpec) { t.Annotations = map[string]string{safeToEvict: "true"} }))
	_, pod := e.PodOf(holdOn(e, m, "web", 1).Status.Replicas[0])
	e.Must(errors.Join(h.Equal(pod.Annotations[safeToEvict], "true"), h.Equal(pod.Annotations["karpenter.sh/do-not-disrupt"], "true"),
		h.Equal(pod.Labels[atoll.LabelEntry], "true"), h.Equal(pod.Labels[atoll.LabelAvailable], "")))
	e.EditPool("web", servedBy(e, "web"))
	waitServing(e, m, "web", "")
}

// servedBy creates a Service of a Pool's available entry pods, for that Pool to deliver.
func servedBy(e *h.Env, pool string) func(*atoll.PoolSpec) {
	e.T.Helper()
	createAll(e, e.Hub, &corev1.Service{ObjectMeta: source(e, pool), Spec: corev1.ServiceSpec{
		Selector: map[string]string{atoll.LabelPool: pool, atoll.LabelEntry: "true", atoll.LabelAvailable: "true"}, Ports: []corev1.ServicePort{{Port: 8080}},
	}})
	return listing(atoll.Dependency{Kind: atoll.KindService, Name: pool})
}

func TestKubeletsServiceFailsNoRequestInARolloutAndSoonLeavesABrokenInstance(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t) // It has a deadline.
	m := e.Members[0]
	// A server stops the moment that it is told to, and a worker that is told to die stays dead.
	serving := func(version string) func(*atoll.PoolSpec) {
		role := plainRole("decode", 1, atVersion(version),
			runningScript(`trap exit TERM; [ -e /state/dead ] && exit 1; echo "$POD" >/state/name; httpd -f -p 8080 -h /state & wait`),
			func(t *corev1.PodTemplateSpec) {
				t.Spec.Containers[0].ReadinessProbe = &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(8080)}}}
			})
		return groupOf(atoll.RecoveryNone, role)
	}
	e.CreatePool("model", 2, h.On(m), serving("1"), paced(0, 1), servedBy(e, "model"))
	// The client notes when each answer last came, in the time of a file.
	e.CreatePool("client", 1, h.On(m), h.Pod(runningScript(`until [ -s /state/url ]; do sleep 0.2; done; cd /state
		while true; do a=$(timeout 5 wget -qO- "$(cat url)") || a=failed; echo >>"$a"; echo >>requests; usleep 20000; done`)))
	e.WaitPoolReady("client")
	waitServing(e, m, "model", "decode-0-0", "decode-0-0")
	var service corev1.Service
	e.Must(m.Get(e.Ctx, e.Key("model"), &service))
	asker, url := e.ReadyPods(m, "client")[0].Name, "http://"+service.Spec.ClusterIP+":8080/name"
	expectAnswer(e, m, asker, "timeout 5 wget -qO/dev/null "+url+" && echo "+url+" >/state/url", "")

	e.EditPool("model", serving("2"))
	waitVersions(e, "model", map[string]int{"2": 4})
	e.Eventually("the old pods to be gone", func() error { return h.Equal(len(e.Pods(m, "model")), 4) })
	pods := e.ReadyPods(m, "model")
	entry, worker, sound := pods[0].Name, pods[1].Name, pods[2].Name
	lastAnswer := func(pod string) time.Time {
		written, err := e.Exec(m, asker, "stat -c %y /state/"+pod)
		e.Must(err)
		at, err := time.Parse("2006-01-02 15:04:05.999999999 -0700", written)
		e.Must(err)
		return at
	}
	expectAnswer(e, m, asker, "cd /state; ls "+entry+" "+sound+" | wc -l", "2")

	history := recordPool(e, "model")
	_, _ = e.Exec(m, worker, ": >/state/dead; kill 1") // The command may end with its container.
	var reported time.Time
	e.Eventually("the worker's death to be reported", func() error {
		for _, change := range slices.Backward(history.Changes()) {
			if change.Object.Name == worker && !h.Ready(change.Object) {
				reported = change.Seen
			}
		}
		return h.Equal(reported.IsZero(), false)
	})
	e.Eventually("the client to go on for a while", func() error { return h.Equal(lastAnswer(sound).Sub(reported) > 5*time.Second, true) })
	late := lastAnswer(entry).Sub(reported)
	requests, err := e.Exec(m, asker, "wc -l </state/requests")
	t.Logf("of %s requests, the last reached the broken instance %s after its worker's death was reported", requests, late)
	e.Must(errors.Join(err, h.Equal(late < 2*time.Second, true)))
	expectAnswer(e, m, asker, "cat /state/failed 2>/dev/null | wc -l", "0")
}
