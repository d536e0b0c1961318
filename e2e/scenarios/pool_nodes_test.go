package scenarios

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestShareMovesWhenAllNodesFailAndReturnsWithThem(t *testing.T) {
	e := h.Exclusive(t)
	e.Need(h.NodesDown)
	first, failing := e.Members[0], e.Members[1]
	even := evenSpread(e, 12)
	e.CreatePool("web", 12, quickOnNodes, failbackAfter(time.Second))
	e.CreatePool("resized", 6, quickOnNodes, failbackAfter(time.Second))
	e.CreatePool("one-way", 6, quickOnNodes, failbackAfter(0), func(s *atoll.PoolSpec) { s.Failover.Failback = new(false) })
	e.CreatePool("alone", 2, quickOnNodes, h.On(failing))
	e.CreatePool("pinned", 6, quickOnNodes, func(s *atoll.PoolSpec) { s.Failover.Disabled = true })
	for _, pool := range []string{"resized", "one-way", "alone", "pinned"} {
		e.WaitPoolReady(pool)
	}
	e.WaitSpread("web", even...)
	web, alone, pinned := recordPool(e, "web"), recordPool(e, "alone"), recordPool(e, "pinned")

	restore := e.Break(h.NodesDown, failing)
	step(e, "the whole share moves, and nothing else", func(e *h.Env) {
		e.WaitSpread("web", evenSpread(e, 12, failing)...)
		waitShareReason(e, "web", failing, atoll.ReasonNodesNotReady)
		pool := e.WaitPoolReady("web")
		expectTurnover(e, web, even[1], even[1])
		moved := 0
		for _, move := range pool.Status.Moves {
			e.Must(h.Equal([]string{move.From, move.Reason}, []string{failing.Name, atoll.ReasonNodesNotReady}))
			moved += int(move.Replicas)
		}
		e.Must(h.Equal(moved, even[1]))
		e.Eventually("the Member to show its nodes", func() error {
			member := e.GetMember(failing).Status
			return errors.Join(h.Equal(member.ReadyNodes, 0),
				h.HasCondition(member.Conditions, atoll.ConditionNodesReady, metav1.ConditionFalse, atoll.ReasonNodesNotReady))
		})
	})
	step(e, "with nowhere to go nothing is removed", func(e *h.Env) {
		e.Must(mentionsAll(e.WaitPoolCondition("alone", atoll.ConditionPlaced, metav1.ConditionFalse, atoll.ReasonNoEligibleMember), "nowhere to go"))
		e.Must(h.Equal(e.GetPool("alone").Status.ReadyReplicas, 0))
		expectTurnover(e, alone, 0, 0)
	})
	step(e, "with failover disabled nothing moves", func(e *h.Env) {
		waitShareReason(e, "pinned", failing, atoll.ReasonNodesNotReady)
		e.Must(h.Equal(int(shareOn(e.GetPool("pinned"), failing).Desired), even[1]/2))
		expectTurnover(e, pinned, 0, 0)
	})
	e.EditPool("resized", sized(12))
	e.WaitSpread("resized", evenSpread(e, 12, failing)...)
	e.WaitSpread("one-way", evenSpread(e, 6, failing)...)
	claim := holdOn(e, first, "resized", int32(even[0]))
	web, resized := recordPool(e, "web"), recordPool(e, "resized")

	restore()
	step(e, "failback makes before it breaks, one at a time", func(e *h.Env) {
		e.WaitSpread("web", even...)
		expectBounds(e, web, 12, 13)
	})
	step(e, "only idle replicas of a resized Pool move back", func(e *h.Env) {
		e.WaitSpread("resized", even...)
		expectBounds(e, resized, 12, 13)
		expectUntouched(e, resized, claim)
	})
	step(e, "without failback the member takes only new replicas", func(e *h.Env) {
		e.Must(e.Spread("one-way", evenSpread(e, 6, failing)...))
		e.EditPool("one-way", sized(8))
		want := evenSpread(e, 6, failing)
		want[1] = 2
		e.WaitSpread("one-way", want...)
	})
	step(e, "the Pools that stayed are Ready again", func(e *h.Env) {
		e.WaitPoolReady("alone")
		e.WaitPoolReady("pinned")
	})
}

func TestOnlyTheShortfallMovesWhenSomeNodesFail(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	failing := e.Members[1]
	// One replica fills a node. "cpu" leaves four nodes free on other members, and "memory" one.
	e.CreatePool("cpu", 8, quickOnNodes, weighted(e, 1, 2, 1), h.Pod(requesting(corev1.ResourceCPU, "7")))
	e.CreatePool("memory", 11, quickOnNodes, weighted(e, 3, 4, 4), h.Pod(requesting(corev1.ResourceMemory, "30Gi")))
	e.WaitSpread("cpu", 2, 4, 2)
	e.WaitSpread("memory", 3, 4, 4)
	e.CreatePool("roomy", 12, quickOnNodes)
	e.CreatePool("patient", 1, h.On(failing), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = h.Duration(time.Hour) })
	e.WaitSpread("roomy", 4, 4, 4)
	e.WaitPoolReady("patient")
	stranded := e.Pods(failing, "patient")[0]
	cpu, roomy := recordPool(e, "cpu"), recordPool(e, "roomy")

	nodes := []string{stranded.Spec.NodeName}
	if node := e.Pods(failing, "roomy")[0].Spec.NodeName; node != nodes[0] {
		nodes = append(nodes, node)
	} else {
		nodes = append(nodes, slices.DeleteFunc(e.Nodes(failing), func(n string) bool { return n == node })[0])
	}
	e.Break(h.NodesDown, failing, nodes[1])
	step(e, "with room left nothing leaves the member", func(e *h.Env) {
		e.WaitSpread("roomy", 4, 4, 4)
		expectTurnover(e, roomy, 0, 0, e.Members[0], e.Members[2])
		e.Must(h.Equal(e.WaitPoolReady("roomy").Status.Moves, nil))
	})
	step(e, "with no room left the shortfall moves", func(e *h.Env) {
		e.WaitSpread("cpu", h.Any, 3, h.Any)
		expectTurnover(e, cpu, 1, 0, e.Members[0], e.Members[2])
		e.WaitSpread("memory", 4, 3, 4)
	})

	e.Break(h.NodesDown, failing, nodes[0])
	step(e, "what fits nowhere is unplaced", func(e *h.Env) {
		e.WaitSpread("cpu", 3, 2, 3)
		waitUnplaced(e, "memory", 1)
		e.WaitSpread("memory", 4, h.Any, 4)
		e.Must(h.Equal(len(e.ReadyPods(failing, "memory")), 2))
	})
	step(e, "a pod that stays Terminating is replaced at once", func(e *h.Env) {
		e.WaitPool("patient", "to stop counting its pod", func(p *atoll.Pool) error { return h.Equal(p.Status.ReadyReplicas, 0) })
		e.Must(h.Equal(len(e.Pods(failing, "patient")), 1))
		e.Must(failing.Delete(e.Ctx, &stranded))
		e.WaitSpread("patient", 0, 1, 0)
		e.Must(failing.Get(e.Ctx, e.Key(stranded.Name), &stranded))
	})
}

func TestFlappingMemberIsNotRefilled(t *testing.T) {
	e := h.Exclusive(t)
	e.Local()
	const patience = 4 * time.Second
	flapping := e.Members[1]
	e.CreatePool("web", 6, failbackAfter(patience), func(s *atoll.PoolSpec) { s.Failover.NodeGracePeriod = h.Duration(0) })
	e.WaitSpread("web", 2, 2, 2)
	restore := e.Break(h.NodesDown, flapping)
	e.WaitSpread("web", 3, 0, 3)
	history := recordPool(e, "web")

	// The spells of health add up to more than failbackAfter. Unless the machine is slow, only the last lasts that long.
	var returns []time.Time
	for range 4 {
		returns = append(returns, time.Now())
		restore()
		waitShareReason(e, "web", flapping, atoll.ReasonAwaitingFailback)
		time.Sleep(patience / 4)
		restore = e.Break(h.NodesDown, flapping)
		waitShareReason(e, "web", flapping, atoll.ReasonNodesNotReady)
	}
	returns = append(returns, time.Now())
	restore()
	e.WaitSpread("web", 2, 2, 2)
	for _, c := range history.Since() {
		if c.Type != watch.Added || c.Cluster != flapping.Name {
			continue
		}
		spell, _ := slices.BinarySearchFunc(returns, c.Seen, time.Time.Compare)
		if after := c.Seen.Sub(returns[spell-1]); after < patience {
			e.Fatalf("the member was refilled %s after it returned, before failbackAfter", after)
		}
	}
}
