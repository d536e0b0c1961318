package routing

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
)

// crowd is a long line at a Pool that is all held. Like a table, it replaces an object and never changes one.
type crowd struct {
	*rand.Rand
	snapshot
	serial int
}

func newCrowd(seed uint64) *crowd {
	c := &crowd{Rand: rand.New(rand.NewPCG(seed, 0))}
	s := newScene(1, 0, 0, 0)
	c.now, c.pool = s.now, &atoll.Pool{ObjectMeta: metav1.ObjectMeta{UID: s.pool}, Spec: atoll.PoolSpec{Replicas: new(int32(12))}}
	for _, name := range members {
		s.shards[name].Status.Held = []work.PriorityCount{{Priority: -5, Replicas: 4}}
		c.members = append(c.members, memberState{member: &atoll.Member{}, shard: s.shards[name], health: s.health[name]})
	}
	for range 3 * headOfLine {
		c.join(0)
	}
	return c
}

func (c *crowd) join(priority int32) *atoll.Claim {
	c.serial++
	name := fmt.Sprintf("claim-%04d", c.serial)
	claim := &atoll.Claim{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Generation: 1, CreationTimestamp: metav1.NewTime(c.now)},
		Spec:       atoll.ClaimSpec{Replicas: new(1 + c.Int32N(2)), Priority: priority, Together: c.IntN(8) == 0},
	}
	if c.IntN(30) == 0 {
		claim.Spec.BindTimeout = &metav1.Duration{Duration: time.Duration(c.IntN(30)) * time.Second}
	}
	c.claims = append(c.claims, claim)
	return claim
}

func (c *crowd) put(route *work.ClaimRoute, keep bool) {
	c.routes = slices.DeleteFunc(slices.Clone(c.routes), func(o *work.ClaimRoute) bool { return control.KeyOf(o) == control.KeyOf(route) })
	if c.serial++; keep {
		route.ResourceVersion, c.routes = fmt.Sprint(c.serial), append(c.routes, route)
	}
}

// apply makes a plan's writes, and has the members refuse every route that they are sent.
func (c *crowd) apply(p plan) {
	c.waits, c.claims = p.next, slices.Clone(c.claims)
	for _, a := range p.actions {
		if a.status != nil {
			c.claims[slices.Index(c.claims, a.claim)] = claimstatus.With(a.claim, a.status)
		}
		for _, route := range a.write {
			route.Generation++
			route.Status = work.ClaimRouteStatus{ObservedGeneration: route.Generation, Reason: atoll.ReasonPoolExhausted}
			c.put(route, true)
		}
		for _, route := range a.withdraw {
			c.put(route, false)
		}
	}
}

// disturb makes one change of those that a backlog must not hide.
func (c *crowd) disturb() {
	m, claim, route := &c.members[c.IntN(len(c.members))], c.IntN(len(c.claims)), c.routes[c.IntN(len(c.routes))].DeepCopy()
	m.shard = m.shard.DeepCopy()
	order, status, rarely := &m.shard.Spec, &m.shard.Status, c.IntN(4) == 0
	switch c.IntN(24) {
	case 0, 1:
		status.Claimed = work.Count(2 + c.IntN(3))
		status.Available = 4 - status.Claimed
	case 2:
		order.Placement.Target = 4 + 200*int32(control.OneIf(rarely))
	case 3:
		order.Exhausted = !rarely
	case 4:
		m.health = liveness.Health{Connected: !rarely, Silence: time.Duration(control.OneIf(rarely)*c.IntN(3)) * time.Minute}
	case 5:
		m.member = &atoll.Member{Spec: atoll.MemberSpec{Cordon: rarely}}
	case 6:
		if order.Allowance = (&work.Allowance{Replicas: 300}); !rarely {
			order.Allowance.Cutoff = new(claimstatus.Position(c.claims[claim]))
		}
	case 7:
		order.Limit = 12 - 11*int32(control.OneIf(rarely))
	case 8:
		c.claims = slices.Delete(c.claims, claim, claim+1)
	case 9:
		route.Status.Replicas = []atoll.BoundReplica{{Name: route.Name}}
		c.put(route, true)
	case 10:
		route.Name, route.Spec.Since = route.Name+"9", 9
		c.put(route, true)
	case 11:
		c.pool = c.pool.DeepCopy()
		c.pool.Generation, c.pool.Spec.Replicas = c.pool.Generation+1, new(12-11*int32(control.OneIf(rarely)))
	case 12, 13, 14:
		if joined := c.join(c.Int32N(3) - 1); rarely {
			joined.Spec.PreemptionPolicy = atoll.PreemptLowerPriority
		}
	}
}

func TestAPlanThatSkipsTheBacklogIsThePlanOfTheWholeLine(t *testing.T) {
	skipped := 0
	for seed := range uint64(20) {
		c := newCrowd(seed)
		for step := range 80 {
			whole := c.snapshot
			whole.waits.backlog = nil
			got, want := decide(c.snapshot), decide(whole)
			if !reflect.DeepEqual(want.actions, got.actions) || !got.wakeAt.Equal(want.wakeAt) {
				diff := cmp.Diff(want.actions, got.actions, cmp.AllowUnexported(action{}))
				t.Fatalf("seed %d, step %d: it wakes at %v, want %v; actions:\n%s", seed, step, got.wakeAt, want.wakeAt, diff)
			}
			skipped += control.OneIf(got.next.backlog != nil && got.next.backlog == c.waits.backlog)
			c.apply(got)
			if c.now = c.now.Add(rest); step > 3 && len(c.routes) > 0 {
				c.disturb()
			}
		}
	}
	if skipped < 200 {
		t.Errorf("only %d plans skipped a backlog", skipped)
	}
}
