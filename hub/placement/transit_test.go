package placement

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestACutoffStaysUntilTheMemberThatAClaimMovedToHasListedIt(t *testing.T) {
	moved, local := work.Position{Priority: 2, UID: "moved"}, work.Position{Priority: 1, UID: "local"}
	for name, c := range map[string]struct {
		seen     string
		replicas int32
		listed   []work.Waiter
		stays    bool
	}{
		"no answer":                   {replicas: 1, stays: true},
		"an answer ahead of a list":   {seen: "7", replicas: 1, stays: true},
		"a list of a smaller route":   {seen: "7", replicas: 2, listed: []work.Waiter{{Position: moved, Need: 1, Routed: true}}, stays: true},
		"listed":                      {seen: "7", replicas: 1, listed: []work.Waiter{{Position: moved, Need: 1, Routed: true}}},
		"too large ever to be listed": {seen: "7", replicas: 7},
	} {
		f := newFleet(6, 9, 9)
		f.settleLine()
		claim := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{UID: moved.UID}, Spec: atoll.ClaimSpec{Priority: moved.Priority, Replicas: &c.replicas}}
		claim.Status.Source = atoll.ClaimSource{UID: f.Pool.UID, Routes: []atoll.Route{
			{Member: f.Members[1].Name, Since: 2, Epoch: 2, Replicas: c.replicas, Seen: c.seen},
		}}
		f.Waiting = []*atoll.Claim{claim}
		f.Members[0].Shard.Spec.Allowance.Cutoff = &work.Position{Priority: 3}
		f.acknowledge(1, append(c.listed, work.Waiter{Position: local, Need: 1})...)
		f.settle()
		if cutoff := f.Members[0].Shard.Spec.Allowance.Cutoff; (cutoff != nil && cutoff.UID == moved.UID) != c.stays {
			t.Errorf("%s: the cutoff is %+v", name, cutoff)
		}
	}
}
