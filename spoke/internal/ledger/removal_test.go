package ledger_test

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

func TestRemovedReplicaNeverComesBack(t *testing.T) {
	const page = work.PageSerials
	for name, tc := range map[string]struct {
		// The successor records used, and then later. It removes used, and deletes the pages that are left empty.
		earlier, used, later int64
		reopen               bool
	}{
		"by a plan older than the Book":         {earlier: 0, used: 1, later: 2, reopen: true},
		"on a page that has been deleted":       {earlier: 0, used: page, later: 2 * page},
		"by a pod that outlives its page":       {earlier: 0, used: page, later: 3 * page, reopen: true},
		"by a leader that has seen no page yet": {earlier: -1, used: 0, later: page},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(_ any, err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			server := apiserver.New(time.Now, uuid.NewUUID)
			must(server.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team"}}))
			c := apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) { return r.Serve(server) })
			env := control.RealEnv(nil)
			env.Parallel = func(n, _ int, do func(int)) {
				for i := range n {
					do(i)
				}
			}
			open := func() *ledger.Store {
				s := ledger.NewStore(env, c, &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "s", UID: "u"}}, func(context.Context, []ledger.Change) {})
				must(s.Open(t.Context()))
				return s
			}
			add := func(s *ledger.Store, serial int64) error {
				return s.CommitEach(t.Context(), []ledger.Change{{Serial: serial, After: &work.Replica{Serial: serial, Pods: make([]work.Pod, 1)}}})
			}

			former := open()
			if tc.earlier >= 0 {
				must(nil, add(former, tc.earlier))
			}
			successor := open()
			must(nil, add(successor, tc.used))
			must(nil, add(successor, tc.later))
			must(nil, successor.CommitEach(t.Context(), []ledger.Change{ledger.Drop(successor.Book().Find(tc.used))}))
			must(nil, successor.DeletePages(t.Context(), func(_, _ int64) bool { return false }))

			if tc.reopen {
				former.Doubt(0)
				must(former.Open(t.Context()))
			}
			if err := add(former, tc.used); !control.Behind(err) {
				t.Errorf("got %v, want a conflict", err)
			}
			if r := open().Book().Find(tc.used); r != nil {
				t.Errorf("the Ledger has %+v again", r)
			}
		})
	}
}
