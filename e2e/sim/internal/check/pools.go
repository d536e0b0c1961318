package check

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
)

// poolID is a Pool's name. In the simulation, Pools of one name have the same recycle policy and grace periods.
type poolID struct{ namespace, name string }

// pool is the history of the Pools of one name.
type pool struct {
	spec         atoll.PoolSpec
	everSelected map[string]bool
	// former holds the specs that it had before.
	former []formerSpec
	// homeless is while no member is open to it.
	homeless period
	// floor is set from when the fleet has converged until the Pool is deleted.
	floor *floor
}

type formerSpec struct {
	atoll.PoolSpec
	until time.Time
}

// limitOf returns the most replicas that a Pool may have.
func limitOf(spec *atoll.PoolSpec) int {
	if spec.Buffer != nil {
		return int(*spec.MaxReplicas)
	}
	return int(spec.GetReplicas())
}

func (c *Checker) onPool(obj *atoll.Pool, change apiserver.Change) {
	p := entry(c.pools, poolID{obj.Namespace, obj.Name})
	if p.everSelected == nil {
		p.everSelected = map[string]bool{}
	}
	if change.Removed || obj.DeletionTimestamp != nil {
		p.floor = nil
	}
	if change.Old == nil {
		c.takeTurns(poolID{obj.Namespace, obj.Name}, nil) // The front of an earlier Pool of this name went with it.
	}
	if change.Old == nil || change.Old.GetGeneration() != obj.Generation {
		c.onSpec(c.asScheduled(obj), change.Old == nil)
	}
}

func (c *Checker) onSpec(obj *atoll.Pool, first bool) {
	p := c.pools[poolID{obj.Namespace, obj.Name}]
	was, is := &p.spec, &obj.Spec
	if p.floor != nil && rollsOut(was, is) {
		p.floor.allowRollout(is)
	}
	if p.floor != nil && (is.GetReplicas() != was.GetReplicas() || limitOf(is) != limitOf(was) || !equality.Semantic.DeepEqual(is.Buffer, was.Buffer) || p.floor.rolling) {
		p.floor.resize(is)
	}
	if !first && limitOf(is) < limitOf(was) {
		c.formerLimits[obj.UID] = append(c.formerLimits[obj.UID], &formerLimit{limit: limitOf(was), generation: obj.Generation, lowered: c.now()})
	}
	if !first {
		p.former = append(p.former, formerSpec{p.spec, c.now()})
	}
	p.spec, c.rearranged = obj.Spec, c.now()
	c.survey()
}

// survey notes which members each Pool selects, and whether any is open to it.
func (c *Checker) survey() {
	for _, obj := range apiserver.List[*atoll.Pool](c.Hub) {
		p := c.pools[poolID{obj.Namespace, obj.Name}]
		p.homeless.set(!slices.ContainsFunc(c.openMembers(obj, ""), c.reporting), c.now())
	}
	for _, p := range c.pools {
		for name, m := range c.members {
			if c.believed(m.registered) && selects(p.spec.Placement.MemberSelector, m.labels) {
				p.everSelected[name] = true
			}
		}
	}
}

func rollsOut(was, is *atoll.PoolSpec) bool {
	return !equality.Semantic.DeepEqual(was.Template, is.Template) || !sameButInstances(was.Roles, is.Roles) ||
		!equality.Semantic.DeepEqual(was.Overrides, is.Overrides) || was.Rollout.Paused != is.Rollout.Paused
}
