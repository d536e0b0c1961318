package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// These scenarios assert the order of events, and log the times. Each fault comes just after a heartbeat, which is the worst case.

func TestKubeletsDeadWorkerIsLeftBeforeItIsNotReady(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	e.Need(h.NodesKilled)
	m, spare := e.Members[1], e.Members[0]
	worker := soleWorker(e, m)
	placeLeader(e, m, func(node string) bool { return node != worker })
	e.CreatePool("claimed", 8, h.On(m, spare))
	d := prepareDeath(e, m, spare, worker)
	e.WaitPoolReady("claimed")
	before := holdOn(e, m, "claimed", 1)
	claims := h.Record[*atoll.Claim](e, &atoll.ClaimList{}, e.Hub)

	d.kill(e)
	var after *atoll.Claim
	for i := 0; after == nil || after.Status.Replicas[0].Member != m.Name; i++ {
		after = e.Bind(e.Hub, fmt.Sprint("after-", i), "claimed", 1)
	}
	notReady := d.follow(e)

	rebound := e.WaitStanding(e.Hub, after.Name, h.Whole(1, 1)).Status.Replicas[0]
	e.Must(h.Equal(e.GetClaim(e.Hub, before.Name).Status.LostReplicas, 0))
	e.Must(h.Equal(rebound.Member, spare.Name))
	expectAnswer(e, spare, rebound.Pods[0].Name, "echo works", "works")
	whole := firstSeen(e, claims, func(c *atoll.Claim) bool { return c.Name == after.Name && h.StandingOf(c) == h.Whole(1, 1) })
	t.Logf("a Claim that was bound there after the death had a working pod %s after NotReady", whole.Sub(notReady).Round(time.Millisecond))
}

func TestKubeletsDeadWorkerIsLeftEarlyThoughItRanTheLeadingAgent(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	e.Need(h.NodesKilled)
	m := e.Members[1]
	worker := soleWorker(e, m)
	placeLeader(e, m, func(node string) bool { return node == worker })
	d := prepareDeath(e, m, e.Members[0], worker)
	d.kill(e)
	d.follow(e)
}

func TestKubeletsPausedKubeletCostsNoClaimAnything(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	e.Need(h.NodesSilent)
	const pause = 40 * time.Second
	m, spare := e.Members[1], e.Members[0]
	worker := soleWorker(e, m)
	e.CreatePool("web", 8, h.On(m, spare), failbackAfter(time.Second), h.Pod(runningScript("exec sleep 1d")))
	e.WaitSpread("web", 4, 4)
	e.WaitPoolReady("web")
	before := holdOn(e, m, "web", 1)
	held := before.Status.Replicas[0].Pods[0].Name
	expectAnswer(e, m, held, "echo work >/tmp/kept", "")
	pods := recordPool(e, "web")

	awaitHeartbeat(e, m, worker)
	paused := time.Now()
	resume := e.Break(h.NodesSilent, m, worker)
	during := e.Bind(e.Hub, "during", "web", 1, h.From(m))
	whole := func() error {
		return errors.Join(e.Stands(e.Hub, before.Name, h.Whole(1, 0))(), e.Stands(e.Hub, during.Name, h.Whole(1, 0))())
	}
	waitSuspected(e, m, 1)
	e.WaitSpread("web", 6, 2)
	e.Consistently("the Claims to stay whole", time.Until(paused.Add(pause)), whole)
	resume()
	resumed := time.Now()

	waitSuspected(e, m, 0)
	e.WaitSpread("web", 4, 4)
	e.WaitPoolReady("web")
	e.Eventually("the surplus to go", func() error { return h.Equal(len(e.Pods(m, "web"))+len(e.Pods(spare, "web")), 8) })
	t.Logf("after a pause of %s, the Pool was as before %s later", resumed.Sub(paused).Round(time.Second), time.Since(resumed).Round(100*time.Millisecond))
	e.Must(whole())
	expectUntouched(e, pods, before)
	expectAnswer(e, m, held, "cat /tmp/kept", "work")
	expectAnswer(e, m, during.Status.Replicas[0].Pods[0].Name, "echo works", "works")
}

// death is the death of a member's only worker, under a Pool with the default period and one with 0s.
type death struct {
	m, spare *h.Cluster
	worker   string
	at       time.Time
	pods     podHistory
	nodes    *h.History[*corev1.Node]
}

func prepareDeath(e *h.Env, m, spare *h.Cluster, worker string) *death {
	e.T.Helper()
	e.CreatePool("early", 4, h.On(m, spare))
	e.CreatePool("late", 4, h.On(m, spare), suspectingAfter(0))
	e.CreatePool("probed", 2, h.On(m), func(s *atoll.PoolSpec) { s.Recycle = atoll.RecycleReuse })
	e.WaitSpread("early", 2, 2)
	e.WaitSpread("late", 2, 2)
	for _, pool := range []string{"early", "late", "probed"} {
		e.WaitPoolReady(pool)
	}
	return &death{m: m, spare: spare, worker: worker, pods: e.RecordPods(nil), nodes: h.RecordIn[*corev1.Node](e, "", &corev1.NodeList{}, m)}
}

func (d *death) kill(e *h.Env) {
	e.T.Helper()
	awaitHeartbeat(e, d.m, d.worker)
	d.at = time.Now()
	e.Break(h.NodesKilled, d.m, d.worker)
}

// follow checks that binds stop and idle replicas move before the worker is NotReady, and returns when it was.
func (d *death) follow(e *h.Env) (notReady time.Time) {
	e.T.Helper()
	refused, probe := d.probe(e)
	e.WaitSpread("early", 4)
	e.WaitSpread("late", 4)
	e.Must(h.Equal(e.GetClaim(d.m, probe).Status.BoundReplicas, 0))
	notReady = firstSeen(e, d.nodes, func(n *corev1.Node) bool { return n.Name == d.worker && !fleet.NodeReady(*n) })
	early, late := d.movedAt(e, "early"), d.movedAt(e, "late")
	since := func(at time.Time) time.Duration { return at.Sub(d.at).Round(100 * time.Millisecond) }
	e.T.Logf("from the kill: Claims were refused after %s, and the node was NotReady after %s", since(refused), since(notReady))
	e.T.Logf("from the kill: idle replicas were Ready on another member after %s, and with the period at 0s after %s", since(early), since(late))
	if !refused.Before(notReady) || !early.Before(notReady) || late.Before(notReady) {
		e.Fatalf("only the Pools with a nodeSuspicionPeriod should have left the node before it was NotReady")
	}
	return notReady
}

// probe makes and releases one Claim after another on the member, until one is refused for the node's sake. It returns when
// that was, and the Claim.
func (d *death) probe(e *h.Env) (refused time.Time, name string) {
	e.T.Helper()
	for i := 0; ; i++ {
		name = fmt.Sprint("probe-", i)
		e.CreateClaim(d.m, name, "probed", 1)
		claim := e.WaitClaim(d.m, name, "to be bound or refused", func(c *atoll.Claim) error {
			return h.Equal(c.Status.Phase == atoll.ClaimBound || strings.Contains(fmt.Sprint(c.Status.Conditions), d.worker), true)
		})
		if claim.Status.Phase != atoll.ClaimBound {
			return time.Now(), name
		}
		e.Release(d.m, name)
	}
}

// movedAt returns when the last of a Pool's pods on the spare member became Ready.
func (d *death) movedAt(e *h.Env, pool string) (last time.Time) {
	e.T.Helper()
	for _, moved := range e.ReadyPods(d.spare, pool) {
		if at := firstSeen(e, d.pods, func(pod *corev1.Pod) bool { return pod.UID == moved.UID && h.Ready(pod) }); at.After(last) {
			last = at
		}
	}
	return last
}

// firstSeen returns when the first version of an object that passes a test arrived.
func firstSeen[P client.Object](e *h.Env, history *h.History[P], test func(P) bool) time.Time {
	e.T.Helper()
	changes := history.Changes()
	i := slices.IndexFunc(changes, func(c h.Change[P]) bool { return test(c.Object) })
	if i < 0 {
		e.Fatalf("none of %d recorded changes is the one expected", len(changes))
	}
	return changes[i].Seen
}

func soleWorker(e *h.Env, m *h.Cluster) string {
	e.T.Helper()
	workers := slices.DeleteFunc(e.Nodes(m), func(node string) bool { return strings.HasSuffix(node, "-control-plane") })
	if len(workers) != 1 {
		e.T.Skip("needs a member with one worker")
	}
	e.Eventually("the agent to read the nodes' Leases", func() error { return h.Equal(e.GetMember(m).Status.NodeLeases, true) })
	return workers[0]
}

// awaitHeartbeat returns as soon as a node has renewed its Lease.
func awaitHeartbeat(e *h.Env, m *h.Cluster, node string) {
	e.T.Helper()
	version := func() string {
		var lease coordinationv1.Lease
		e.Must(m.Get(e.Ctx, client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: node}, &lease))
		return lease.ResourceVersion
	}
	last := version()
	e.Eventually(node+" to renew its Lease", func() error { return h.Equal(version() != last, true) })
}

// placeLeader deletes a member's agents until the one that leads is on a wanted node, and the other on another.
func placeLeader(e *h.Env, m *h.Cluster, wanted func(node string) bool) {
	e.T.Helper()
	e.Eventually("the leading agent to be on the right node", func() error {
		var lease coordinationv1.Lease
		var pods corev1.PodList
		e.Must(m.Get(e.Ctx, client.ObjectKey{Namespace: h.SystemNamespace, Name: "atoll-agent-leader"}, &lease))
		e.Must(m.List(e.Ctx, &pods, client.InNamespace(h.SystemNamespace), client.MatchingLabels{"app.kubernetes.io/component": "agent"}))
		agents := pods.Items
		i := slices.IndexFunc(agents, func(pod corev1.Pod) bool {
			return lease.Spec.HolderIdentity != nil && pod.Name == *lease.Spec.HolderIdentity
		})
		switch {
		case len(agents) != 2 || i < 0 || slices.ContainsFunc(agents, func(pod corev1.Pod) bool { return !h.Ready(&pod) || pod.DeletionTimestamp != nil }):
			return errors.New("the agents have not settled")
		case agents[0].Spec.NodeName == agents[1].Spec.NodeName, !wanted(agents[i].Spec.NodeName):
			e.Must(m.Delete(e.Ctx, &agents[i]))
			return fmt.Errorf("it was on %s", agents[i].Spec.NodeName)
		default:
			return nil
		}
	})
}
