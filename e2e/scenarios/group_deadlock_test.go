package scenarios

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestTwoGroupsDoNotDeadlockOverTheSameNodes(t *testing.T) {
	e := harness.Check(harness.Shared(t))
	e.Local()
	member := e.Members[1]
	half := len(e.Nodes(member)) / 2
	first, second := plainRole("first", int32(half-1), aloneOnItsNode, harness.StartedByHand), plainRole("second", int32(half-1), aloneOnItsNode)
	second.StartsAfter = []atoll.RoleName{"first"}
	pools := []string{"left", "right"}
	for _, name := range pools {
		e.CreatePool(name, 1, harness.On(member), groupOf(atoll.RecoveryNone, first, second))
	}
	scheduled := func(pool string) []corev1.Pod {
		return slices.DeleteFunc(e.LivePods(member, pool), func(p corev1.Pod) bool { return p.Spec.NodeName == "" })
	}
	e.Eventually("each group to hold half the nodes", func() error {
		return harness.Equal([]int{len(scheduled("left")), len(scheduled("right"))}, []int{half, half})
	})
	for range 2 {
		e.Eventually("one group to be whole", func() error {
			for i, name := range pools {
				e.StartPods(member, slices.DeleteFunc(scheduled(name), func(p corev1.Pod) bool { return p.Labels[atoll.LabelRole] != "first" })...)
				if len(e.ReadyPods(member, name)) == 2*half {
					e.Must(e.Hub.Delete(e.Ctx, e.GetPool(name)))
					pools = slices.Delete(pools, i, i+1)
					return nil
				}
			}
			return fmt.Errorf("none of %v is", pools)
		})
	}
}
