package scenarios

import (
	"errors"
	"slices"
	"testing"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

// onHubAndTwoMembers runs a scenario for a Pool on two members twice: with two Claims made at the hub, and one at each member.
func onHubAndTwoMembers(t *testing.T, scenario func(e *h.Checked, a, b *h.Cluster)) {
	t.Helper()
	t.Parallel()
	t.Run("hub", func(t *testing.T) {
		e := h.Check(h.Shared(t))
		scenario(e, e.Hub, e.Hub)
	})
	t.Run("members", func(t *testing.T) {
		e := h.Check(h.Shared(t))
		scenario(e, e.Members[0], e.Members[1])
	})
}

func queue(e *h.Checked, at *h.Cluster, name string, replicas int32, changes ...func(*atoll.ClaimSpec)) h.ClaimAt {
	e.T.Helper()
	return h.ClaimAt{Claim: e.CreateClaim(at, name, "pool", replicas, changes...), At: at}
}

func TestReplicaThatMovesIsClaimedOnce(t *testing.T) {
	t.Parallel()
	for name, moved := range map[string]func(e *h.Checked, to *h.Cluster) int{
		"starting": func(e *h.Checked, to *h.Cluster) int { return len(e.Pods(to, "pool")) },
		"ready":    func(e *h.Checked, to *h.Cluster) int { return len(e.ReadyPods(to, "pool")) },
	} {
		t.Run(name, func(t *testing.T) {
			e := h.Check(h.Shared(t))
			from, to := e.Members[0], e.Members[1]
			e.CreatePool("pool", 4, h.On(from, to), weighted(e.Env, 1, 0), h.Pod(startingIn(time.Second)))
			e.WaitSpread("pool", 4, 0)
			e.WaitPoolReady("pool")

			claims := []h.ClaimAt{queue(e, to, "pulls", 4)}
			e.Eventually("a replica to move", func() error { return h.Equal(moved(e, to) > 0, true) })
			claims = append(claims, queue(e, from, "stays", 4))
			var held []int32
			e.Eventually("one Claim to be Bound, and the other to hold all or nothing", func() error {
				held = []int32{e.GetClaim(to, "pulls").Status.BoundReplicas, e.GetClaim(from, "stays").Status.BoundReplicas}
				return h.Equal(slices.Max(held) == 4 && slices.Min(held)%4 == 0, true)
			})
			e.Must(h.Equal(held[0]+held[1], 4))
			e.WaitRest()
			e.WaitKnownToWait("pool", 4, 4)

			served := slices.Index(held, 4)
			e.Release(claims[served].At, claims[served].Name)
			e.WaitPhase(claims[1-served].At, claims[1-served].Name, atoll.ClaimBound)
		})
	}
}

func TestTwoWaitingClaimsDoNotSplitAPool(t *testing.T) {
	onHubAndTwoMembers(t, func(e *h.Checked, a, b *h.Cluster) {
		e.CreatePool("pool", 4, h.On(e.Members[:2]...))
		e.WaitPoolReady("pool")
		e.Bind(e.Hub, "holder", "pool", 4)
		line := h.Line(queue(e, a, "a", 3), queue(e, b, "b", 3))
		e.WaitKnownToWait("pool", 4, 6)

		e.Release(e.Hub, "holder")
		e.WaitStanding(line[0].At, line[0].Name, h.Whole(3, 0))
		e.Release(line[0].At, line[0].Name)
		e.WaitStanding(line[1].At, line[1].Name, h.Whole(3, 0))
	})
}

func TestLaterOfTwoClaimsThatBlockEachOtherGivesWay(t *testing.T) {
	onHubAndTwoMembers(t, func(e *h.Checked, a, b *h.Cluster) {
		e.CreatePool("pool", 4, h.On(e.Members[:2]...))
		e.WaitPoolReady("pool")
		e.Bind(e.Hub, "holder", "pool", 2, h.From(e.Members[0]))
		queue(e, b, "later", 3)
		e.WaitStanding(b, "later", h.Standing{Phase: atoll.ClaimPending, Reason: atoll.ReasonPoolExhausted, Bound: 2})
		queue(e, a, "first", 3, ofPriority(1))
		e.WaitKnownToWait("pool", 4, 4)

		e.Release(e.Hub, "holder")
		e.WaitStanding(a, "first", h.Whole(3, 0))
		e.WaitClaim(b, "later", "to count what it gave up", func(c *atoll.Claim) error {
			return errors.Join(h.Equal(c.Status.LostReplicas > 0, true), h.Equal(history.GaveWay(c.Status.LastLoss), true))
		})
		e.Release(a, "first")
		e.WaitPhase(b, "later", atoll.ClaimBound)
	})
}

func TestHighestPriorityIsServedWhereverAReplicaFreesUp(t *testing.T) {
	onHubAndTwoMembers(t, func(e *h.Checked, a, b *h.Cluster) {
		e.CreatePool("pool", 2, h.On(e.Members[:2]...))
		e.WaitPoolReady("pool")
		var holders []h.ClaimAt
		for _, m := range e.Members[:2] {
			holders = append(holders, h.ClaimAt{Claim: e.Bind(m, "holder", "pool", 1), At: m})
		}
		waiting := []h.ClaimAt{queue(e, a, "low-1", 1), queue(e, b, "low-2", 1)}
		e.WaitKnownToWait("pool", 2, 2)
		waiting = append(waiting, queue(e, b, "high", 1, ofPriority(100)))
		e.WaitKnownToWait("pool", 2, 3)

		// The first replica frees up on the member where the Claim of high priority is not waiting.
		if slices.ContainsFunc(e.GetClaim(b, "high").Status.Source.Routes, func(r atoll.Route) bool { return r.Member == holders[0].At.Name }) {
			slices.Reverse(holders)
		}
		e.ExpectServedInOrder(holders, waiting)
	})
}
