package placement

import (
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestAMemberIsUsedOnlyOnceItHasTheFinalizer(t *testing.T) {
	for want, finalizers := range [][]string{nil, {atoll.Finalizer}} {
		f, r := newFleet(1, 1), New(state.New(control.RealEnv(nil)), nil)
		f.Members[0].Finalizers = finalizers
		if err := r.Members.Add(f.Members[0].Member); err != nil {
			t.Fatal(err)
		}
		if got := r.plan(Snapshot{Pool: f.Pool, Compiled: Compile(f.Pool)}).Status.Members; len(got) != want {
			t.Errorf("with the finalizers %v, the Pool may use %+v", finalizers, got)
		}
	}
}
