//go:build chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

// quietPool has two replicas on the first member, and is used only in the calm.
const quietPool = "quiet"

// linePool has a replica on each member, and is used only in the calm.
const (
	linePool = "line"
	lineSize = 3
)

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

// serveLine fills a Pool, queues Claims of different priorities on the hub and on every member, and releases one replica
// at a time. Each must go to the first in line.
func (r *run) serveLine(random *rand.Rand) {
	var holders, waiting []harness.ClaimAt
	for i := range lineSize {
		at := pick(random, r.Clusters())
		holders = append(holders, harness.ClaimAt{Claim: r.Bind(at, fmt.Sprint("holder-", i), linePool, 1), At: at})
	}
	places := append(r.Clusters(), r.Hub)
	// There are more Claims than priorities, so that age and UID decide too.
	for i, n := range random.Perm(len(places)) {
		at := places[i]
		claim := r.CreateClaim(at, fmt.Sprint("waiter-", i), linePool, 1, func(s *atoll.ClaimSpec) { s.Priority = int32(n % 3) })
		waiting = append(waiting, harness.ClaimAt{Claim: claim, At: at})
	}
	for _, left := range r.ExpectServedInOrder(holders, waiting) {
		r.Release(left.At, left.Name)
	}
	r.did("serve a line in order")
}
