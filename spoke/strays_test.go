package spoke

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loop(agent *Agent, name string) *control.Loop {
	return agent.All[slices.IndexFunc(agent.All, func(l *control.Loop) bool { return l.Name == name })]
}

// agentWithShare returns an agent whose caches hear only of its own writes, its member, and a Share of one role.
func agentWithShare(t *testing.T, workers int32) (*Agent, *apiserver.Server, *work.Share, *revision.Layout) {
	layout, err := revision.Decode(work.Revision{Hash: "h", Grouped: workers > 0, Roles: []atoll.Role{{
		Name: atoll.DefaultRole, Workers: workers, Template: runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"c","image":"i"}]}}`)},
	}}})
	must(t, err)
	var mu sync.Mutex
	server := apiserver.New(time.Now, uuid.NewUUID)
	env := control.RealEnv(nil)
	env.Event = func(client.Object, string, string, string) {}
	agent := New(cluster.Config{}, env, apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
		mu.Lock()
		defer mu.Unlock()
		return r.Serve(server)
	}))
	must(t, agent.member.Namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
	share := &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "share"}}
	share.Spec.Revision = layout.Revision
	must(t, agent.member.Shares.Create(t.Context(), share))
	return agent, server, share, layout
}

func createHeldPod(t *testing.T, agent *Agent, share *work.Share, layout *revision.Layout, place int) *corev1.Pod {
	pod := replica.BuildPod(share, layout, replica.Ref{Place: place})
	pod.Annotations[work.AnnotationHolder] = replica.HolderMark(&work.Holder{Name: "claim", UID: "uid"})
	must(t, agent.member.Pods.Create(t.Context(), pod))
	return pod
}

func TestMissingPageIsRebuiltOnlyFromPodsThatStillExist(t *testing.T) {
	for _, exists := range []bool{true, false} {
		agent, server, share, layout := agentWithShare(t, 0)
		pod := createHeldPod(t, agent, share, layout, 0)
		if !exists {
			must(t, server.Delete(pod)) // The agent's cache does not hear of it.
		}

		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))
		if pages := apiserver.List[*work.Ledger](server); (len(pages) == 1) != exists {
			t.Errorf("the pod exists: %t; the Ledger has %d pages", exists, len(pages))
		}
	}
}

func TestAPodOfAnUnstoredRevisionIsLostOnlyIfTheServerLacksIt(t *testing.T) {
	for exists, want := range map[bool]work.ReplicaState{true: work.Held, false: work.Lost} {
		agent, server, share, layout := agentWithShare(t, 1)
		createHeldPod(t, agent, share, layout, 0)
		worker := createHeldPod(t, agent, share, layout, 1)
		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))

		share = share.DeepCopy()
		share.Spec.Revision.Hash = "next"
		must(t, agent.member.Shares.Save(t.Context(), share))
		must(t, agent.member.Pods.Delete(worker.DeepCopy())) // The cache lacks it, as one that is behind does.
		if !exists {
			must(t, server.Delete(worker))
		}
		must(t, loop(agent, "keeper").Run(t.Context(), control.KeyOf(share)))
		if got := apiserver.List[*work.Ledger](server)[0].Spec.Replicas[0].State; got != want {
			t.Errorf("the pod exists: %t; its replica is %s, want %s", exists, got, want)
		}
	}
}
