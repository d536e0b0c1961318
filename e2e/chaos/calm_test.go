//go:build chaos

package chaos

import (
	"math/rand/v2"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// quietPool has two replicas on the first member, and is used only in the calm.
const quietPool = "quiet"

// quietAfter is longer than any wake-up that the agent has already asked for is put off.
const quietAfter = 1500 * time.Millisecond

// calm makes single changes that only one wake-up answers: a pod that gets a deletionTimestamp and never goes, and a
// preemption whose victims' pods never go either.
func (r *run) calm(random *rand.Rand) {
	member := r.Members[0]
	at := pick(random, []*harness.Cluster{r.Hub, member})
	settle := func() {
		r.WaitRest()
		time.Sleep(quietAfter)
	}
	_, pod := r.PodOf(r.Bind(at, "quiet", quietPool, 2).Status.Replicas[0])
	defer r.Linger(member, pod)()
	settle()
	r.DeletePod(member, pod)
	r.did("leave pod Terminating")

	for _, replica := range r.WaitStanding(at, "quiet", harness.Whole(2, 1)).Status.Replicas {
		defer r.Linger(r.PodOf(replica))() //nolint:gocritic // They linger until the calm ends.
	}
	settle()
	r.Bind(at, "urgent", quietPool, 2, func(s *atoll.ClaimSpec) { s.Priority, s.PreemptionPolicy = 1, atoll.PreemptLowerPriority })
	r.did("preempt lingering pods")
	r.WaitRest()
	r.Release(at, "quiet")
	r.Release(at, "urgent")
}
