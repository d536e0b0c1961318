package delivery

import (
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func TestAShareThatIsEmptiedKeepsItsCopiesWhileAPodIsBeingCreated(t *testing.T) {
	s := rt.New(rt.Group(), 0)
	s.Share.Spec.Deliver = []atoll.Dependency{{Kind: atoll.KindNetworkPolicy, Name: "isolate"}}
	for building, want := range map[bool]int{false: 0, true: 1} {
		if got := needOf(s.World, building, nil).listed; len(got) != want {
			t.Errorf("with a create under way: %t, it needs %v", building, got)
		}
	}
}
