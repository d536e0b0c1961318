package members

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestADeletedMemberStaysForAShareThatTheCacheLacks(t *testing.T) {
	for _, shared := range []bool{true, false} {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		server := apiserver.New(time.Now, uuid.NewUUID)
		c := apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) { return r.Serve(server) })
		hub := state.New(control.RealEnv(nil))
		for _, table := range hub.Tables() {
			table.Connect(c)
		}
		pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Name: "pool"}}
		member := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", Finalizers: []string{atoll.Finalizer}}}
		must(c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "east"}}))
		must(hub.Pools.Create(t.Context(), pool))
		must(c.Create(t.Context(), member))
		must(c.Delete(t.Context(), member))
		if key := state.ShardKey(work.PoolRef{Name: pool.Name, UID: hub.Pools.List()[0].UID}, "east"); shared {
			must(c.Create(t.Context(), &work.PoolShard{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}))
		}

		must(New(hub).finish(t.Context(), apiserver.Get[*atoll.Member](server, "", "east"), nil))
		if stays := apiserver.Get[*atoll.Member](server, "", "east") != nil; stays != shared {
			t.Errorf("it has a share: %t; it stays: %t", shared, stays)
		}
	}
}
