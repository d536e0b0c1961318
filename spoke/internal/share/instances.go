package share

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// resizable returns the serials of the groups that differ from the order only in their instances. A Claim's groups do not
// grow past what its status can show, and none loses a pod that is busy.
func (s *snapshot) resizable() sets.Set[int64] {
	current := s.world.Current()
	if current == nil || !s.book.Open || len(s.world.Share.Spec.Previous) == 0 {
		return nil
	}
	held := map[types.UID]int{}
	for r := range s.book.All() {
		if replica.Kept(r) && r.Holder != nil {
			held[r.Holder.UID]++
		}
	}
	serials := sets.New[int64]()
	for r := range s.book.All() {
		fits := r.Holder == nil || held[r.Holder.UID]*len(current.Places) <= atoll.MaxClaimPods
		interrupted := func(pod *corev1.Pod) bool {
			_, stays := s.world.Namer.PlaceOf(current, r, pod)
			return !stays && replica.Busy(pod)
		}
		if replica.Kept(r) && fits && current.Resizes(s.world.LayoutOf(r)) && !slices.ContainsFunc(s.world.Pods[r.Serial], interrupted) {
			serials.Insert(r.Serial)
		}
	}
	return serials
}

// resizeGroup adds and removes instances. The added pods wait for the Ledger, which alone could have them removed again.
func (p *plan) resizeGroup(e *entry) {
	e.View, e.tentative = p.world.View(p.world.Resize(&e.View, p.world.Current())), true
	e.why = ledger.Why{Action: ledger.Resized, Cause: "the Pool's instances have changed"}
}
