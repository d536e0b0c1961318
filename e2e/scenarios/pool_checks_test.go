package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

type podHistory = *h.History[*corev1.Pod]

// step runs one part of a scenario that shares its fault with others.
func step(e *h.Env, name string, run func(e *h.Env)) {
	e.T.Run(name, func(t *testing.T) { run(e.In(t)) })
}

// evenSpread divides replicas over the members but one, if that is given, which is left unread.
func evenSpread(e *h.Env, replicas int, but ...*h.Cluster) []int {
	spread := make([]int, len(e.Members))
	for i, m := range e.Members {
		if spread[i] = replicas / (len(e.Members) - len(but)); slices.Contains(but, m) {
			spread[i] = h.Any
		}
	}
	return spread
}

func recordPool(e *h.Env, pool string) podHistory {
	e.T.Helper()
	return e.RecordPods(map[string]string{atoll.LabelPool: pool})
}

// podTurnover counts the pods that were created and those that were deleted during a recording, on some members or all.
func podTurnover(history podHistory, on ...*h.Cluster) (created, deleted int) {
	gone := sets.New[string]()
	for _, c := range history.Since() {
		switch {
		case len(on) > 0 && !slices.ContainsFunc(on, func(m *h.Cluster) bool { return m.Name == c.Cluster }):
		case c.Type == watch.Added:
			created++
		case c.Type == watch.Deleted || c.Object.DeletionTimestamp != nil:
			gone.Insert(string(c.Object.UID))
		}
	}
	return created, gone.Len()
}

func expectTurnover(e *h.Env, history podHistory, created, deleted int, on ...*h.Cluster) {
	e.T.Helper()
	var c, d int
	e.Eventually("pods to be created and deleted", func() error {
		c, d = podTurnover(history, on...)
		return h.Equal([]int{min(c, created), min(d, deleted)}, []int{created, deleted})
	})
	if c != created || d != deleted {
		e.Fatalf("%d pods were created and %d deleted, want %d and %d", c, d, created, deleted)
	}
}

// expectBounds requires that the fleet never had fewer Ready pods, nor more pods that are not Terminating.
func expectBounds(e *h.Env, history podHistory, leastReady, most int) {
	e.T.Helper()
	history.Replay(func(pods []h.Change[*corev1.Pod]) {
		e.T.Helper()
		ready, live := 0, 0
		for _, pod := range pods {
			if h.Ready(pod.Object) {
				ready++
			}
			if pod.Object.DeletionTimestamp == nil {
				live++
			}
		}
		if ready < leastReady || live > most {
			e.Fatalf("there were %d pods and %d Ready, want at most %d and at least %d Ready, in\n%s", live, ready, most, leastReady, describeHistory(history))
		}
	})
}

func describeHistory(history podHistory) string {
	var out strings.Builder
	for _, c := range history.Since() {
		fmt.Fprintf(&out, "%s %s %s %s ready=%t terminating=%t %s\n", c.Seen.Format("04:05.000"), c.Cluster, c.Type, c.Object.Name,
			h.Ready(c.Object), c.Object.DeletionTimestamp != nil, c.Object.Labels["version"])
	}
	return out.String()
}

// holdOn binds a hub Claim to a member's replicas, and returns once their pods are labelled and the Pool counts them.
func holdOn(e *h.Env, m *h.Cluster, pool string, replicas int32) *atoll.Claim {
	e.T.Helper()
	name := pool + "-" + m.Name
	e.CreateClaim(e.Hub, name, pool, replicas, h.From(m))
	claim := e.WaitPhase(e.Hub, name, atoll.ClaimBound)
	waitLabelled(e, m, claim)
	e.Eventually("the Pool to count the Claim", func() error {
		counted := func(s atoll.PoolMember) bool { return s.Name == m.Name && s.Claimed >= replicas }
		return h.Equal(slices.ContainsFunc(e.GetPool(pool).Status.Members, counted), true)
	})
	return claim
}

func waitLabelled(e *h.Env, m *h.Cluster, claim *atoll.Claim) {
	e.T.Helper()
	e.Eventually("the claimed pods to be labelled", func() error {
		labelled := sets.New[string]()
		for _, pod := range e.Pods(m, claim.Spec.Pool) {
			if pod.Labels[atoll.LabelClaim] == claim.Name {
				labelled.Insert(pod.Name)
			}
		}
		return h.Equal(labelled, heldPodNames(claim))
	})
}

func heldPodNames(claim *atoll.Claim) sets.Set[string] {
	names := sets.New[string]()
	for _, replica := range claim.Status.Replicas {
		for _, pod := range replica.Pods {
			names.Insert(pod.Name)
		}
	}
	return names
}

// expectUntouched requires that nothing was written to a Claim's pods during a recording, and that it still holds them.
func expectUntouched(e *h.Env, history podHistory, claim *atoll.Claim) {
	e.T.Helper()
	held := heldPodNames(claim)
	for _, c := range history.Since() {
		if held.Has(c.Object.Name) {
			e.Fatalf("the claimed pod %s was %s", c.Object.Name, c.Type)
		}
	}
	now := e.GetClaim(e.Hub, claim.Name).Status
	e.Must(h.Equal(now.Replicas, claim.Status.Replicas))
	e.Must(h.Equal(now.LostReplicas, 0))
}

func shareOn(pool *atoll.Pool, m *h.Cluster) atoll.PoolMember {
	for _, share := range pool.Status.Members {
		if share.Name == m.Name {
			return share
		}
	}
	return atoll.PoolMember{}
}

// waitShareReason waits until a Pool gives a reason for a member, with the words in its message.
func waitShareReason(e *h.Env, pool string, m *h.Cluster, reason string, words ...string) {
	e.T.Helper()
	e.WaitPool(pool, "to say "+reason+" of "+m.Name, func(p *atoll.Pool) error {
		share := shareOn(p, m)
		if err := h.Equal(share.Reason, reason); err != nil {
			return err
		}
		return mentionsAll(share.Message, words...)
	})
}

func mentionsAll(text string, words ...string) error {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return fmt.Errorf("%q does not mention %q", text, word)
		}
	}
	return nil
}

func waitUnplaced(e *h.Env, pool string, replicas int32) {
	e.T.Helper()
	e.WaitPool(pool, "to have unplaced replicas", func(p *atoll.Pool) error { return h.Equal(p.Status.UnplacedReplicas, replicas) })
}

// waitVersions waits until the Ready pods of a Pool on some members, or all, have these versions.
func waitVersions(e *h.Env, pool string, want map[string]int, on ...*h.Cluster) {
	e.T.Helper()
	if len(on) == 0 {
		on = e.Members
	}
	e.Eventually("Pool "+pool+" to run its versions", func() error {
		got := map[string]int{}
		for _, m := range on {
			for _, pod := range e.ReadyPods(m, pool) {
				got[pod.Labels["version"]]++
			}
		}
		return h.Equal(got, want)
	})
}

// waitNothingLeft waits until no cluster has anything of a Pool.
func waitNothingLeft(e *h.Env, pool string) {
	e.T.Helper()
	e.WaitGone(e.Hub, &atoll.Pool{ObjectMeta: e.Meta(pool)})
	e.Eventually("the shares of "+pool+" to go", func() error {
		left := len(e.Shards(pool))
		for _, m := range e.Members {
			var shares work.ShareList
			e.Must(m.List(e.Ctx, &shares, client.InNamespace(e.Namespace)))
			left += len(e.Pods(m, pool)) + len(slices.DeleteFunc(shares.Items, func(s work.Share) bool { return s.Spec.Pool.Name != pool }))
		}
		return h.Equal(left, 0)
	})
}

func waitWarning(e *h.Env, c *h.Cluster, reason string, words ...string) {
	e.T.Helper()
	e.Eventually("an Event "+reason+" on "+c.Name, func() error {
		var events corev1.EventList
		e.Must(c.List(e.Ctx, &events, client.InNamespace(e.Namespace), client.MatchingFields{"reason": reason, "type": corev1.EventTypeWarning}))
		if !slices.ContainsFunc(events.Items, func(event corev1.Event) bool { return mentionsAll(event.Message, words...) == nil }) {
			return fmt.Errorf("none of %d mentions %q", len(events.Items), words)
		}
		return nil
	})
}
