package harness

import (
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/history"
)

// Shards lists a Pool's PoolShards.
func (e *Env) Shards(pool string) []work.PoolShard {
	e.T.Helper()
	var shards work.PoolShardList
	e.Must(e.Hub.List(e.Ctx, &shards, client.MatchingLabels{atoll.LabelPool: pool}))
	return slices.DeleteFunc(shards.Items, func(s work.PoolShard) bool { return s.Spec.Pool.Namespace != e.Namespace })
}

// WaitKnownToWait waits until a Pool counts just so many claimed and waiting replicas, and every member has its latest
// order. From then on, what frees up must go to the first in line.
func (e *Env) WaitKnownToWait(pool string, claimed, waiting int32) {
	e.T.Helper()
	e.WaitPool(pool, "to know who waits", func(p *atoll.Pool) error {
		for _, shard := range e.Shards(pool) {
			if shard.Status.ObservedGeneration != shard.Generation {
				return fmt.Errorf("%s is at generation %d of %d", shard.Namespace, shard.Status.ObservedGeneration, shard.Generation)
			}
		}
		return Equal([]int32{p.Status.ClaimedReplicas, p.Status.WaitingReplicas}, []int32{claimed, waiting})
	})
}

// ClaimAt is a Claim, and the cluster where it was made.
type ClaimAt struct {
	*atoll.Claim
	At *Cluster
}

// Line sorts Claims into the order in which they are to be served.
func Line(claims ...ClaimAt) []ClaimAt {
	return slices.SortedFunc(slices.Values(claims), func(a, b ClaimAt) int { return history.InLine(a.Claim, b.Claim) })
}

// ExpectServedInOrder takes Claims of one replica each: those that hold all of a Pool, and those that wait for it. It
// releases one at a time, the holders first and in their order, and requires that each replica goes to the first in line.
// It returns the Claims that are left holding.
func (e *Env) ExpectServedInOrder(holders, waiting []ClaimAt) []ClaimAt {
	e.T.Helper()
	holders = slices.Clone(holders)
	for line := Line(waiting...); len(line) > 0; holders, line = append(holders[1:], line[0]), line[1:] {
		e.WaitKnownToWait(line[0].Spec.Pool, int32(len(holders)), int32(len(line)))
		e.Release(holders[0].At, holders[0].Name)
		e.Eventually("a waiting Claim to be served", func() error {
			for _, c := range line[1:] {
				if e.GetClaim(c.At, c.Name).Status.BoundReplicas > 0 {
					e.Fatalf("Claim %s on %s, of priority %d, was served before %s on %s, of priority %d",
						c.Name, c.At.Name, c.Spec.Priority, line[0].Name, line[0].At.Name, line[0].Spec.Priority)
				}
			}
			if e.GetClaim(line[0].At, line[0].Name).Status.Phase != atoll.ClaimBound {
				return errors.New(line[0].Name + " is first, and still waits")
			}
			return nil
		})
	}
	return holders
}
