package scenarios

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestKubectlScalesWaitsForAndExplainsPools(t *testing.T) {
	e := harness.Shared(t)
	e.CreatePool("warm", 1)
	runCommand(e, e.Hub, "kubectl wait pool warm -n $NS --for condition=Ready --timeout 90s", 0)
	runCommand(e, e.Hub, "kubectl scale pool warm -n $NS --replicas 4", 0)
	runCommand(e, e.Hub, "kubectl wait pool warm -n $NS --for condition=Ready --timeout 90s", 0)
	e.Must(harness.Equal(e.GetPool("warm").Status.ReadyReplicas, 4))
	runCommand(e, e.Hub, "kubectl explain pool.spec.failover", 0, "nodeGracePeriod", "how long a node may be NotReady")
	runCommand(e, e.Hub, "kubectl atoll status warm -n $NS", 0, "4 of 4 ready")
	runCommand(e, e.Hub, "kubectl atoll status cold -n $NS", 3)
	runCommand(e, e.Hub, "kubectl __complete atoll status -n $NS w", 0, "warm\n")
}

func TestAPoolsConditionsFollowKstatus(t *testing.T) {
	e := harness.Shared(t)
	e.Local()
	m := e.Members[0]
	is := func(pool *atoll.Pool, want kstatus.Status) error {
		object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pool)
		e.Must(err)
		result, err := kstatus.Compute(&unstructured.Unstructured{Object: object})
		e.Must(err)
		return harness.Equal(result.Status, want)
	}
	becomes := func(want kstatus.Status) {
		t.Helper()
		e.WaitPool("warm", "to be "+string(want), func(p *atoll.Pool) error { return is(p, want) })
	}

	pool := e.CreatePool("warm", 1, harness.On(m), harness.Pod(harness.StartedByHand))
	// A dry run shows a Pool that the hub has yet to see. A typed one would drop the status that it is given.
	fresh := &unstructured.Unstructured{}
	startCommand(e, e.Hub, "kubectl create -f - -n $NS --dry-run=server -o json", plannedPool).exits(0).decode(fresh)
	result, err := kstatus.Compute(fresh)
	e.Must(err)
	e.Must(harness.Equal(result.Status, kstatus.InProgressStatus))
	becomes(kstatus.InProgressStatus)
	e.StartPods(m, e.WaitLivePods(m, "warm", 1)...)
	becomes(kstatus.CurrentStatus)

	// During this rollout the old replica keeps the Pool Ready.
	harness.Edit(e, e.Hub, pool, func(p *atoll.Pool) {
		p.Spec.Template = harness.Template(harness.StartedByHand, func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].WorkingDir = "/" })
	})
	e.Must(is(pool, kstatus.InProgressStatus))
	pods := e.WaitLivePods(m, "warm", 2)
	becomes(kstatus.InProgressStatus)
	e.StartPods(m, pods...)
	becomes(kstatus.CurrentStatus)

	e.EditPool("warm", harness.Pod(func(t *corev1.PodTemplateSpec) { t.Spec.Containers = nil }))
	becomes(kstatus.FailedStatus)
}

const externalMetrics = "external.metrics.k8s.io/v1beta1"

// serveQueueLength registers an external metrics API on loopback, whose one metric has the value of length.
func serveQueueLength(e *harness.Env, length *atomic.Int32) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/apis/"+externalMetrics:
			fmt.Fprintf(w, `{"kind":"APIResourceList","apiVersion":"v1","groupVersion":%q,"resources":[`+
				`{"name":"queue_length","namespaced":true,"kind":"ExternalMetricValueList","verbs":["get"]}]}`, externalMetrics)
		case strings.HasSuffix(r.URL.Path, "/queue_length"):
			fmt.Fprintf(w, `{"kind":"ExternalMetricValueList","apiVersion":%q,"items":[`+
				`{"metricName":"queue_length","timestamp":"2030-01-01T00:00:00Z","value":"%d"}]}`, externalMetrics, length.Load())
		default:
			http.NotFound(w, r)
		}
	}))
	e.T.Cleanup(server.Close)
	host, port, err := net.SplitHostPort(server.Listener.Addr().String())
	e.Must(err)
	e.Must(e.Hub.Create(e.Ctx, &corev1.Service{ObjectMeta: e.Meta("metrics"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host}}))
	api := &unstructured.Unstructured{}
	e.Must(api.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":"apiregistration.k8s.io/v1","kind":"APIService",
		"metadata":{"name":"v1beta1.external.metrics.k8s.io"},
		"spec":{"group":"external.metrics.k8s.io","version":"v1beta1","groupPriorityMinimum":100,"versionPriority":100,
			"insecureSkipTLSVerify":true,"service":{"namespace":%q,"name":"metrics","port":%s}}}`, e.Namespace, port)))
	e.Must(e.Hub.Create(e.Ctx, api))
	e.T.Cleanup(func() { e.Must(e.Hub.Delete(e.Ctx, api)) })
}

func TestAHorizontalPodAutoscalerScalesAPool(t *testing.T) {
	e := harness.Exclusive(t)
	e.Local()
	var length atomic.Int32
	serveQueueLength(e, &length)
	e.CreatePool("warm", 2)
	e.Must(e.Hub.Create(e.Ctx, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: e.Meta("warm"), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: atoll.GroupVersion.String(), Kind: "Pool", Name: "warm"},
		MaxReplicas:    20,
		Behavior:       &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(0))}},
		Metrics: []autoscalingv2.MetricSpec{{Type: autoscalingv2.ExternalMetricSourceType, External: &autoscalingv2.ExternalMetricSource{
			Metric: autoscalingv2.MetricIdentifier{Name: "queue_length"},
			Target: autoscalingv2.MetricTarget{Type: autoscalingv2.AverageValueMetricType, AverageValue: new(resource.MustParse("5"))},
		}}},
	}}))
	for _, replicas := range []int32{5, 3} {
		length.Store(5 * replicas)
		e.WaitPool("warm", "to follow the queue", func(p *atoll.Pool) error {
			return harness.Equal([]int32{*p.Spec.Replicas, p.Status.Replicas, p.Status.ReadyReplicas}, []int32{replicas, replicas, replicas})
		})
	}
}
