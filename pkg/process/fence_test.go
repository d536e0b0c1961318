package process

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	clocks "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/control"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// connect returns a Manager that is not started, and a Connection, of an API server that the handler plays.
func connect(t *testing.T, handler http.HandlerFunc) (Manager, *Connection) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	cfg := &rest.Config{Host: server.URL}
	options := Options{Namespace: "atoll-system", LeaderElect: true, MetricsAddress: "0", HealthAddress: "0"}
	mgr := must(options.newManager(cfg, "leader", "me"))
	return mgr, must(mgr.Connect(t.Context(), cfg))
}

func TestALeaderWritesOnlyWhileNoOtherCanHaveItsLease(t *testing.T) {
	mgr, conn := connect(t, http.NotFound)
	now := clocks.NewFakeClock(time.Unix(1e9, 0))
	mgr.fence.clock = now
	ctx, pod := t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "pod"}}
	// The manager makes its client and its Event recorder in this way, as the OCM adapter makes its client.
	managers := must(kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()))
	expect := func(when string, writes bool) {
		t.Helper()
		_, eventErr := managers.EventsV1().Events("team").Create(ctx, &eventsv1.Event{}, metav1.CreateOptions{})
		for by, err := range map[string]error{
			"a Connection":                 conn.Delete(ctx, pod),
			"a Connection's configuration": must(kubernetes.NewForConfig(conn.Config)).CoreV1().Pods("team").Delete(ctx, "pod", metav1.DeleteOptions{}),
			"the manager's configuration":  must(kubernetes.NewForConfig(mgr.GetConfig())).CoreV1().Pods("team").Delete(ctx, "pod", metav1.DeleteOptions{}),
			"the manager's HTTP client":    eventErr,
		} {
			if apierrors.IsNotFound(err) != writes || errors.Is(err, errNotLeading) == writes {
				t.Errorf("%s, a write through %s gives %v", when, by, err)
			}
		}
		if err := conn.Get(ctx, client.ObjectKeyFromObject(pod), pod); !apierrors.IsNotFound(err) {
			t.Errorf("%s, a read gives %v", when, err)
		}
	}
	held := resourcelock.LeaderElectionRecord{HolderIdentity: "me"}

	expect("before it is elected", false)
	_ = mgr.fence.renew(held, func() error { return nil })
	now.Step(leaseDuration - 1)
	expect("within its Lease", true)
	_ = mgr.fence.renew(held, func() error { return errors.New("a conflict") })
	now.Step(1)
	expect("after its Lease", false)
	_ = mgr.fence.renew(held, func() error { now.Step(leaseDuration); return nil })
	expect("after a pause in the middle of a renewal", false)
	_ = mgr.fence.renew(held, func() error { return nil })
	expect("after a renewal in time", true)
	_ = mgr.fence.renew(resourcelock.LeaderElectionRecord{}, func() error { expect("while it gives its Lease up", false); return nil })
	expect("after it gave its Lease up", false)
}

// laggingServer plays a Kubernetes 1.30 that streams no lists, and whose watch cache has yet to see the one pod.
func laggingServer(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case !strings.HasSuffix(r.URL.Path, "/pods"):
		http.NotFound(w, r)
	case query.Has("sendInitialEvents"):
		w.WriteHeader(http.StatusUnprocessableEntity)
	case query.Has("watch"):
		<-r.Context().Done()
	case query.Get("resourceVersion") != "":
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "1"}}`)
	default:
		_, _ = io.WriteString(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"resourceVersion": "2"},
			"items": [{"metadata": {"namespace": "team", "name": "last-write", "resourceVersion": "2"}}]}`)
	}
}

func TestANewLeaderSeesTheLastWriteThoughTheServersCacheLags(t *testing.T) {
	mgr, conn := connect(t, laggingServer)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	key := control.Key{Namespace: "team", Name: "last-write"}

	pods := control.TableOf[corev1.Pod, corev1.PodList](nil)
	go conn.Feed(ctx, []control.Feed{pods})
	if err := WaitForSync(ctx, []control.Feed{pods}); err != nil || pods.Get(key) == nil {
		t.Errorf("a table lacks the pod: %v", err)
	}

	informers := must(cache.New(mgr.GetConfig(), cache.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: conn.RESTMapper()}))
	go func() { _ = informers.Start(ctx) }()
	informers.WaitForCacheSync(ctx)
	if err := informers.Get(ctx, key, &corev1.Pod{}); err != nil {
		t.Errorf("an informer lacks the pod: %v", err)
	}
}
