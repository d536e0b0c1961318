package hub

import (
	"context"
	"sync"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/pkg/control"
)

// unwatchedHub has a Pool with a share on east. No watch feeds it, so it sees only what it writes or reads.
type unwatchedHub struct {
	*Hub
	server *apiserver.Server
	pool   *atoll.Pool
	shard  *work.PoolShard
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newUnwatchedHub(t *testing.T) unwatchedHub {
	t.Helper()
	var mu sync.Mutex
	server, env := apiserver.New(time.Now, uuid.NewUUID), control.RealEnv(nil)
	env.Event = func(client.Object, string, string, string) {}
	h := New(env, apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
		mu.Lock()
		defer mu.Unlock()
		return r.Serve(server)
	}), nil)
	for _, name := range []string{"team", "east"} {
		must(t, h.Namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	}
	pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "pool"}}
	must(t, h.Pools.Create(t.Context(), pool))
	shard := &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: "pool"}}
	shard.Spec.Pool = work.PoolRef{Namespace: "team", Name: "pool", UID: pool.UID}
	must(t, h.Shards.Create(t.Context(), shard))
	return unwatchedHub{h, server, pool, shard}
}

func (h unwatchedHub) hasShare() bool { return len(apiserver.List[*work.PoolShard](h.server)) == 1 }

func TestNoShareEndsForADeletedMemberThatOnlyTheCacheStillHas(t *testing.T) {
	for _, loop := range []string{"placement", "tombstones"} {
		h := newUnwatchedHub(t)
		_, err := h.server.Create(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east"}})
		must(t, err)
		must(t, h.Members.Add(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", UID: "former", ResourceVersion: "1", DeletionTimestamp: new(metav1.Now())}}))

		if loop == "placement" {
			must(t, h.Loops.Placement.Run(t.Context(), control.KeyOf(h.pool)))
		} else {
			must(t, h.Loops.Tombstones.Run(t.Context(), control.KeyOf(h.shard)))
		}
		if !h.hasShare() {
			t.Errorf("%s ended the share", loop)
		}
	}
}

func TestDeletedMemberKeepsItsShareIfOnlyTheCacheHasNotHeardItsAgent(t *testing.T) {
	for _, renewed := range []bool{true, false} {
		h := newUnwatchedHub(t)
		member := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", Finalizers: []string{atoll.Finalizer}}}
		must(t, h.Members.Create(t.Context(), member))
		h.Liveness.Track(member, nil, liveness.DefaultThreshold, time.Now())
		must(t, h.Members.Remove(t.Context(), member))
		if renewed {
			_, err := h.server.Create(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: work.AgentObjectName}})
			must(t, err)
		}

		must(t, h.Loops.Tombstones.Run(t.Context(), control.KeyOf(h.shard)))
		if h.hasShare() != renewed {
			t.Errorf("with the Lease renewed: %t, the share stays: %t", renewed, h.hasShare())
		}
	}
}
