package routing

import (
	"errors"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

func TestNothingIsKeptOfAMemberThatHasLeft(t *testing.T) {
	r := New(state.New(control.RealEnv(nil)))
	member := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", ResourceVersion: "1"}}
	first := metav1.ObjectMeta{Namespace: "east", Name: "a", ResourceVersion: "1"}
	second := metav1.ObjectMeta{Namespace: "east", Name: "a", ResourceVersion: "2"}
	if err := errors.Join(r.Members.Add(member),
		r.Shards.Add(&work.PoolShard{ObjectMeta: first}), r.Shards.Update(&work.PoolShard{ObjectMeta: second, Status: work.PoolShardStatus{Ready: 1}}),
		r.Routes.Add(&work.ClaimRoute{ObjectMeta: first}), r.Routes.Update(&work.ClaimRoute{ObjectMeta: second, Status: work.ClaimRouteStatus{ObservedGeneration: 1}}),
	); err != nil || len(r.answeredAt) != 1 || len(r.reportedAt) != 1 {
		t.Fatalf("while it is there, the router has %v and %v: %v", r.answeredAt, r.reportedAt, err)
	}
	if err := r.Members.Delete(member); err != nil || len(r.answeredAt)+len(r.reportedAt) != 0 {
		t.Errorf("after it has left, the router has %v and %v: %v", r.answeredAt, r.reportedAt, err)
	}
}
