package claims

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	rt "github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func ask(name string, replicas int, priority int32, options ...func(*claim)) claim {
	uid := types.UID(name)
	d := claim{UID: uid, Name: name, Generation: 1, Ref: work.ClaimRef{Name: name, UID: uid}, Replicas: replicas, Priority: priority}
	for _, option := range options {
		option(&d)
	}
	return d
}

func together(d *claim) { d.Together = true }
func preempts(d *claim) { d.Preempts = true }

func allow(a work.Allowance) func(*rt.Share) {
	return func(s *rt.Share) { s.Share.Spec.Allowance = &a }
}

// Each case starts from four idle replicas, 0 to 3, of a Pool that cannot grow.
func TestAllocate(t *testing.T) {
	allHeldLow := func(s *rt.Share) { rt.Hold("low", 1, s.Records...) }
	for name, tc := range map[string]struct {
		given   func(*rt.Share)
		claims  []claim
		changes []string
		reasons map[string]string
	}{
		"higher priority is served first": {
			claims:  []claim{ask("a", 3, 0), ask("b", 2, 1)},
			changes: []string{"0 Held b", "1 Held b", "2 Held a", "3 Held a"}, reasons: map[string]string{"a": atoll.ReasonPoolExhausted},
		},
		"the first in line reserves what is left": {
			given:   func(s *rt.Share) { rt.Hold("other", 9, s.Records[0]) },
			claims:  []claim{ask("a", 4, 1, together), ask("b", 1, 0)},
			reasons: map[string]string{"a": atoll.ReasonPoolExhausted, "b": atoll.ReasonPoolExhausted},
		},
		"no bind goes beyond the allowance": {
			given:   allow(work.Allowance{Replicas: 1}),
			claims:  []claim{ask("a", 2, 0)},
			changes: []string{"0 Held a"}, reasons: map[string]string{"a": atoll.ReasonStarting},
		},
		"a Claim behind the cutoff waits beside idle replicas": {
			given:   allow(work.Allowance{Replicas: 4, Cutoff: &work.Position{Priority: 1, UID: "b"}}),
			claims:  []claim{ask("a", 1, 0), ask("b", 1, 1)},
			changes: []string{"0 Held b"}, reasons: map[string]string{"a": atoll.ReasonPoolExhausted},
		},
		"nor does it preempt": {
			given: func(s *rt.Share) {
				allHeldLow(s)
				allow(work.Allowance{Replicas: 4, Cutoff: &work.Position{Priority: 9}})(s)
			},
			claims: []claim{ask("a", 1, 5, preempts)}, reasons: map[string]string{"a": atoll.ReasonPoolExhausted},
		},
		"a Claim yields only while it is short": {
			given: func(s *rt.Share) {
				rt.Hold("short", 0, s.Records[0])
				rt.Hold("whole", 0, s.Records[1])
				allow(work.Allowance{Replicas: 4, Yield: []types.UID{"short", "whole"}})(s)
			},
			claims:  []claim{ask("short", 2, 0), ask("whole", 1, 0)},
			changes: []string{"0 Evicting short"}, reasons: map[string]string{"short": atoll.ReasonPoolExhausted},
		},
		"what it yields makes no room in the allowance until that is committed": {
			given: func(s *rt.Share) {
				rt.Hold("short", 0, s.Records[0])
				allow(work.Allowance{Replicas: 1, Yield: []types.UID{"short"}})(s)
			},
			claims:  []claim{ask("first", 1, 1), ask("short", 2, 0)},
			changes: []string{"0 Evicting short"}, reasons: map[string]string{"first": atoll.ReasonStarting, "short": atoll.ReasonPoolExhausted},
		},
		"one that can never fit blocks nobody": {
			claims:  []claim{ask("a", 5, 1, together), ask("b", 1, 0)},
			changes: []string{"0 Held b"}, reasons: map[string]string{"a": atoll.ReasonUnsatisfiable},
		},
		"a bind that the status does not show yet is found": {
			given:  func(s *rt.Share) { rt.Hold("a", 0, s.Records[2]) },
			claims: []claim{ask("a", 1, 0)},
		},
		"one that grows again takes back what it still shows": {
			given: func(s *rt.Share) { rt.Hold("a", 0, s.Records[3]); s.Records[3].State = work.Released },
			claims: []claim{ask("a", 1, 0, func(d *claim) {
				d.Shown = []atoll.BoundReplica{{Name: rt.New(rt.Single(), 0).Namer.Replica(3)}}
			})},
			changes: []string{"3 Held a"},
		},
		"nothing unready, terminating, stranded or cordoned is bound": {
			given: func(s *rt.Share) {
				rt.Unready(s.Pods[0][0])
				rt.Terminate(s.Pods[1][0])
				s.Nodes[s.Pods[2][0].Spec.NodeName] = replica.Node{Seen: true, NotReadySince: rt.Now}
				s.Nodes[s.Pods[3][0].Spec.NodeName] = replica.Node{Seen: true, Ready: true, Cordoned: true}
			},
			claims: []claim{ask("a", 1, 0)}, reasons: map[string]string{"a": atoll.ReasonStarting},
		},
		"the current revision is preferred": {
			given:  func(s *rt.Share) { s.Records[0].Revision = "old" },
			claims: []claim{ask("a", 1, 0)}, changes: []string{"1 Held a"},
		},
		"a completed replica is not replaced": {
			given:  func(s *rt.Share) { rt.Hold("a", 0, s.Records[0]); s.Records[0].State = work.Completed },
			claims: []claim{ask("a", 2, 0)}, changes: []string{"1 Held a"},
		},
		"a Claim that fails on loss is not rebound": {
			given:   func(s *rt.Share) { rt.Hold("a", 0, s.Records[0]); s.Records[0].State = work.Lost },
			claims:  []claim{ask("a", 1, 0, func(d *claim) { d.FailsOnLoss = true })},
			reasons: map[string]string{"a": atoll.ReasonPoolExhausted},
		},
		"shrinking releases the newest": {
			given: allHeldLow, claims: []claim{ask("low", 3, 1)}, changes: []string{"3 Released low"},
		},
		"a completion that the hub has not heard of displaces nothing that a route keeps": {
			given:  func(s *rt.Share) { rt.Hold("a", 0, s.Records[:2]...); s.Records[1].State = work.Completed },
			claims: []claim{ask("a", 1, 0, func(c *claim) { c.Keep = []string{rt.New(rt.Single(), 0).Namer.Replica(0)} })},
		},
		"a route to an orphan is not served, and blocks nobody": {
			claims:  []claim{ask("a", 1, 1, func(c *claim) { c.Orphaned = true }), ask("b", 1, 0)},
			changes: []string{"0 Held b"}, reasons: map[string]string{"a": atoll.ReasonPoolNotFound},
		},
		"a Claim takes back what it still shows, though its share is closing": {
			given: func(s *rt.Share) {
				rt.Hold("a", 0, s.Records[0])
				s.Records[0].State, s.Share.Spec.Closing = work.Released, true
			},
			claims:  []claim{ask("a", 1, 0, func(c *claim) { c.Shown = []atoll.BoundReplica{{Name: rt.New(rt.Single(), 0).Namer.Replica(0)}} })},
			changes: []string{"0 Held a"}, reasons: map[string]string{"a": atoll.ReasonPoolNotFound},
		},
		"a spec older than the bind releases nothing": {
			given:  func(s *rt.Share) { allHeldLow(s); s.Records[3].Holder.Generation = 2 },
			claims: []claim{ask("low", 1, 1)},
		},
		"preemption takes no more than it needs": {
			given:   func(s *rt.Share) { rt.Hold("low", 1, s.Records[:3]...) },
			claims:  []claim{ask("low", 3, 1), ask("a", 2, 5, preempts)},
			changes: []string{"3 Held a", "2 Evicting low"}, reasons: map[string]string{"a": atoll.ReasonPreempting},
		},
		"and takes nothing while the Pool can grow": {
			given:  func(s *rt.Share) { allHeldLow(s); s.Share.Spec.Exhausted = false },
			claims: []claim{ask("low", 4, 1), ask("a", 1, 5, preempts)}, reasons: map[string]string{"a": atoll.ReasonStarting},
		},
		"nor if a Claim ahead of it would get the replicas": {
			given:   allHeldLow,
			claims:  []claim{ask("low", 4, 1), ask("a", 1, 5, preempts), ask("b", 1, 9)},
			reasons: map[string]string{"a": atoll.ReasonPoolExhausted, "b": atoll.ReasonPoolExhausted},
		},
		"a victim does not take back what is reserved for a route out of sight": {
			given: func(s *rt.Share) {
				rt.Hold("low", 1, s.Records[:3]...)
				s.Records[0].State = work.Lost
				s.Records[0].Reservation = &work.Reservation{For: "route", Priority: 5, Until: work.MillisOf(rt.Now.Add(time.Minute))}
			},
			claims: []claim{ask("low", 3, 1)}, reasons: map[string]string{"low": atoll.ReasonStarting},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := rt.New(rt.Single(), 4)
			s.Share.Spec.Exhausted = true
			s.Add(4)
			if tc.given != nil {
				tc.given(s)
			}
			book := s.Book()
			p := allocate(snapshot{world: s.World, book: book, candidates: candidates(s.Share, book, firstWindow), claims: tc.claims, hubReachable: true})

			var changes []string
			for _, c := range p.changes {
				changes = append(changes, fmt.Sprintf("%d %s %s", c.Serial, c.After.State, c.After.Holder.Name))
			}
			reasons := map[string]string{}
			for uid, verdict := range p.verdicts {
				reasons[string(uid)] = verdict.Reason
			}
			if diff := cmp.Diff(tc.changes, changes) + cmp.Diff(tc.reasons, reasons, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAShrinkRestsOnTheReplicasThatTheClaimKeeps(t *testing.T) {
	s := rt.New(rt.Single(), 3)
	s.Add(3)
	rt.Hold("a", 0, s.Records...)
	p := allocate(snapshot{world: s.World, book: s.Book(), claims: []claim{ask("a", 2, 0)}})
	if diff := cmp.Diff([]*work.Replica{s.Records[1], s.Records[0]}, p.premises); diff != "" || len(p.changes) != 1 {
		t.Errorf("%d changes, and the premises differ: %s", len(p.changes), diff)
	}
}

func TestAPartThatSeemsUnshownIsReleasedOnlyOnceTheClaimIsConfirmed(t *testing.T) {
	s, c := rt.New(rt.Single(), 2), ask("a", 2, 0, together)
	rt.Hold("a", 0, s.Add(1))
	s.Share.Spec.Closing = true
	in := snapshot{world: s.World, book: s.Book(), claims: []claim{c}}
	p := allocate(in)
	if len(p.changes) != 0 || len(p.doubts) != 1 {
		t.Fatalf("unconfirmed: %d changes and %d doubts, want 0 and 1", len(p.changes), len(p.doubts))
	}
	in.confirmed = sets.New(p.doubts...)
	if p = allocate(in); len(p.changes) != 1 || p.changes[0].After.State != work.Released {
		t.Errorf("confirmed: got %+v, want one release", p.changes)
	}
}

func TestAnUnshownPartGoesWhateverTheClaimNames(t *testing.T) {
	for name, names := range map[string]func(c *claim, shown, unshown string){
		"the shown replica to release first": func(c *claim, shown, _ string) { c.ReleaseFirst = []string{shown} },
		"the unshown replica to keep":        func(c *claim, _, unshown string) { c.Keep = []string{unshown} },
	} {
		s, c := rt.New(rt.Single(), 2), ask("a", 3, 0, together)
		rt.Hold("a", 0, s.Add(1), s.Add(1))
		c.Shown = []atoll.BoundReplica{{Name: s.Namer.Replica(0)}}
		names(&c, s.Namer.Replica(0), s.Namer.Replica(1))
		p := allocate(snapshot{world: s.World, book: s.Book(), claims: []claim{c}, confirmed: sets.New(c.fact())})
		if len(p.changes) != 1 || p.changes[0].Serial != 1 || p.changes[0].After.State != work.Released {
			t.Errorf("it names %s: got %+v, want the release of replica 1", name, p.changes)
		}
	}
}
