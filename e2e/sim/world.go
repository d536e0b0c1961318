// Package sim runs the real hub and agents against in-memory clusters, under faults drawn from a seed, and holds them
// to Atoll's promises after every write. A seed always gives the same run.
//
// It is not part of Atoll's Go API.
package sim

import (
	"context"
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"slices"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/check"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
	"github.com/atoll-dev/atoll/e2e/sim/internal/dice"
	"github.com/atoll-dev/atoll/e2e/sim/internal/runner"
	"github.com/atoll-dev/atoll/e2e/sim/internal/sched"
	"github.com/atoll-dev/atoll/pkg/control"
)

// namespace is where the Pools and Claims are.
const namespace = "team"

// world is one run.
type world struct {
	runner.World
	checker       *check.Checker
	trace         io.Writer
	digest        hash.Hash64
	result        Result
	serial, steps int
	// audits is set if lost wake-ups are looked for. Looking makes up for them, so some runs do not.
	audits bool
	// delivery is set if the hub and the agents have it on.
	delivery bool

	hubServer *apiserver.Server
	hubLink   *runner.Link
	hub       *deployment
	members   []*member
	// hubsAtWork are the hub processes that have made a pass.
	hubsAtWork []*runner.Process
	// kinds has the settings that Pools of each name keep.
	kinds []poolKind
	// lastWrite is when anything but a Lease last changed, and lastChange what that was.
	lastWrite  time.Duration
	lastChange string
	// scheduledUntil is when the last of the Pools' schedules ends.
	scheduledUntil time.Duration
	// cures end the faults that are in force.
	cures []*func()
}

// member is a member cluster and its agent.
type member struct {
	*cluster.Cluster
	region        string
	local, uplink *runner.Link
	agent         *deployment
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{trace: trace, digest: fnv.New64a(), result: Result{Seen: map[string]int{}}}
	w.World = runner.World{
		Clock: sched.New(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), Dice: dice.New(seed), Weather: runner.Fair,
		Context: logr.NewContext(context.Background(), logr.Discard()),
		Served:  w.served, Passed: w.passed, Overslept: w.overslept,
	}
	w.checker = check.New(w.Clock.Now)
	w.checker.Reached = func(what string) { w.result.Seen[what]++ }
	w.delivery = w.Dice.Chance(0.4)
	w.checker.Delivery = w.delivery
	w.newHub()
	w.hubLink = runner.NewLink(w.hubServer)
	for i := range dice.Pick(w.Dice, 1, 2, 2, 2, 3, 3, 3, 4) {
		w.addMember(fmt.Sprint("member-", i+1), []string{"eu", "us"}[i%2])
	}
	w.hub = w.deploy("hub", w.startHub)
	return w
}

func (w *world) newServer() *apiserver.Server {
	s := apiserver.New(w.Clock.Now, func() types.UID {
		w.serial++
		return types.UID(fmt.Sprintf("%04x%04d", w.Dice.Uint32()>>16, w.serial))
	})
	return s
}

// writer returns who is making the present write.
func (w *world) writer() check.Writer {
	switch {
	case w.Actor == nil:
		return check.Outsider
	case w.Actor.Deposed:
		return check.FormerLeader
	default:
		return check.Leader
	}
}

func (w *world) newHub() {
	s := w.newServer()
	w.hubServer = s
	w.checker.ReplaceHub(s)
	s.Observe(func(c apiserver.Change) {
		if s == w.hubServer {
			w.record("hub", c)
			w.fail(w.checker.OnHub(c, w.writer()))
		}
	})
	for _, name := range append([]string{namespace}, guests...) {
		create(s, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for _, name := range sourceNames {
		w.setDependency(name)
	}
}

func (w *world) addMember(name, region string) {
	m := &member{Cluster: cluster.New(name, w.newServer(), w.Clock, w.Dice), region: region}
	w.members, w.checker.Members = append(w.members, m), append(w.checker.Members, m.Cluster)
	m.Sandboxed, m.LocalVolumes, m.NodeLeases = w.Dice.Chance(0.25), w.Dice.Chance(0.4), w.Dice.Chance(0.6)
	aged := w.Dice.Chance(0.5)
	m.Server.Observe(func(c apiserver.Change) {
		w.record(name, c)
		w.fail(w.checker.OnMember(m.Cluster, c, w.writer()))
		if share, ok := c.New.(*work.Share); ok && c.Old == nil && aged {
			w.Clock.After(0, func() { w.age(m, share) })
		}
	})
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	if len(w.members) < 3 || w.Dice.Chance(0.85) {
		ns.Labels = map[string]string{atoll.LabelAdmit: "true"}
	}
	create(m.Server, ns)
	for _, name := range []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease} {
		create(m.Server, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	m.local, m.uplink = runner.NewLink(m.Server), runner.NewLink(w.hubServer)
	w.join(m)
	m.agent = w.deploy(name, func(p *runner.Process) { w.startAgent(m, p) })
}

// join registers a member with the hub.
func (w *world) join(m *member) {
	if apiserver.Get[*corev1.Namespace](w.hubServer, "", m.Name) == nil {
		create(w.hubServer, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.Name}})
	}
	if apiserver.Get[*atoll.Member](w.hubServer, "", m.Name) == nil {
		create(w.hubServer, &atoll.Member{ObjectMeta: metav1.ObjectMeta{
			Name: m.Name, Labels: map[string]string{atoll.LabelMember: m.Name, "region": m.region},
		}})
	}
}

// age gives a new Share the Ledger of one that has been through many replicas, so that a few more span two pages.
func (w *world) age(m *member, share *work.Share) {
	create(m.Server, &work.Ledger{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: share.Namespace, Name: fmt.Sprintf("%s-%.8s-0", share.Name, share.UID),
			Labels:          map[string]string{work.LabelShare: string(share.UID)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(share, work.GroupVersion.WithKind("Share"))},
		},
		Spec: work.LedgerSpec{Term: 1, Next: work.PageSerials - int64(w.Dice.Between(1, 8))},
	})
}

func (w *world) served(p *runner.Process, s *apiserver.Server, r apiserver.Request, err error) {
	w.result.Calls++
	if p.Member != "" && s == w.hubServer {
		w.fail(check.AgentCall(p.Member, r))
	}
	if err != nil && w.trace != nil {
		w.logf("%s: %s %s %s: %v", p.Name, r.Verb, apiserver.KindOf(r.Object), r.Object.GetName(), err)
	}
}

func (w *world) passed(p *runner.Process, loop string, key control.Key, err error) {
	w.result.Passes++
	if p.Member == "" && !slices.Contains(w.hubsAtWork, p) {
		w.hubsAtWork = append(w.hubsAtWork, p)
		w.checker.HubStarted()
	}
	if err == nil {
		return
	}
	w.logf("%s: pass of %s for %s: %v", p.Name, loop, key, err)
	if p.Connected() {
		w.lastWrite, w.lastChange = w.Clock.Elapsed(), p.Name+": "+loop+" failed: "+err.Error()
	}
}

func (w *world) overslept(p *runner.Process, loop string, key control.Key, r apiserver.Request) {
	w.fail(check.Violated(check.NoLostWakeUp, "nothing woke the loop %s of %s for %s, yet it had to %s %s %s",
		loop, p.Name, key, r.Verb, apiserver.KindOf(r.Object), r.Object.GetName()))
}

func (w *world) record(place string, c apiserver.Change) {
	fmt.Fprint(w.digest, w.Clock.Elapsed().Nanoseconds(), c.New.GetUID())
	if _, heartbeat := c.New.(*coordinationv1.Lease); !heartbeat {
		w.lastWrite, w.lastChange = w.Clock.Elapsed(), place+": "+apiserver.KindOf(c.New)+" "+c.New.GetName()+" changed"
		w.notice(c)
	}
	if w.trace != nil {
		w.logChange(place, c)
	}
}

// fail records the first violation.
func (w *world) fail(err error) {
	if err != nil && w.result.Err == nil {
		w.result.Err = fmt.Errorf("at %v: %w", w.Clock.Elapsed().Round(time.Millisecond), err)
		w.logf("BROKEN: %v", err)
		w.trace = nil
	}
}

// create, edit and remove are writes by users, which nothing can get in the way of.
func create(s *apiserver.Server, obj client.Object) {
	if _, err := s.Create(obj); err != nil {
		panic(err)
	}
}

func edit[T client.Object](s *apiserver.Server, obj T, change func(T)) {
	obj = apiserver.Copy(obj)
	change(obj)
	if _, err := s.Update(obj); err != nil {
		panic(err)
	}
}

func remove(s *apiserver.Server, obj client.Object) {
	if err := s.Delete(obj); err != nil {
		panic(err)
	}
}
