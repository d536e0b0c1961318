package members

import (
	"testing"

	"k8s.io/client-go/util/workqueue"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
)

func TestAMemberTakesOnlyItsOwnWorkersAndLosesNoRequest(t *testing.T) {
	options := (&Manager{}).ControllerOptions(mccontroller.Options{MaxConcurrentReconciles: 2})
	q := options.NewQueue("", workqueue.DefaultTypedControllerRateLimiter[request]()).(*fairQueue)
	defer q.ShutDown()
	add := func(member multicluster.ClusterName, name string) (req request) {
		req.ClusterName, req.Name = member, name
		q.Add(req)
		return req
	}
	expect := func(want request) {
		t.Helper()
		if got, _, _ := q.GetWithPriority(); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}

	a, b, c, d := add("hung", "a"), add("hung", "b"), add("hung", "c"), add("hung", "d")
	expect(a)
	expect(b)
	expect(add("well", "a"))
	add("hung", "c")
	q.Done(b)
	expect(c)
	q.Done(c)
	expect(d)
	q.Done(a)
	q.Done(d)
	expect(add("well", "b"))
}
