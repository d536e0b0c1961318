package hub

import (
	"context"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestNoShareEndsForADeletedMemberThatOnlyTheCacheStillHas(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, loop := range []string{"placement", "tombstones"} {
		var mu sync.Mutex
		server, env := apiserver.New(time.Now, uuid.NewUUID), control.RealEnv(nil)
		env.Event = func(client.Object, string, string, string) {}
		h := New(env, apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
			mu.Lock()
			defer mu.Unlock()
			return r.Serve(server)
		}), nil)
		for _, name := range []string{"team", "east"} {
			must(h.Namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
		}
		pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "pool"}}
		must(h.Pools.Create(t.Context(), pool))
		shard := &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: "pool"}}
		shard.Spec.Pool = work.PoolRef{Namespace: "team", Name: "pool", UID: pool.UID}
		must(h.Shards.Create(t.Context(), shard))
		_, err := server.Create(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east"}})
		must(err)
		must(h.Members.Add(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", UID: "former", ResourceVersion: "1", DeletionTimestamp: new(metav1.Now())}}))

		if loop == "placement" {
			must(h.Loops.Placement.Run(t.Context(), control.KeyOf(pool)))
		} else {
			must(h.Loops.Tombstones.Run(t.Context(), control.KeyOf(shard)))
		}
		if len(apiserver.List[*work.PoolShard](server)) != 1 {
			t.Errorf("%s ended the share", loop)
		}
	}
}
