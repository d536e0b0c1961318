package claimstatus

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

var created = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// holds reads each name as a replica with one pod, whose address is the name's second character.
func holds(names ...string) Holding {
	h := Holding{Short: Why{Reason: atoll.ReasonPoolExhausted}}
	for _, name := range names {
		h.Replicas = append(h.Replicas, atoll.BoundReplica{Name: name[:1], Pods: []atoll.BoundPod{{Name: name[:1], IP: name[1:]}}})
	}
	return h
}

func with(h Holding, change func(*Holding)) Holding {
	change(&h)
	return h
}

type result struct {
	Phase                  atoll.ClaimPhase
	Reason                 string
	Bound, Lost, Completed int32
}

// Each case is a Claim for two that is told of one Holding a minute.
func TestNext(t *testing.T) {
	both := holds("a1", "b1")
	minutes := func(n float64) *metav1.Duration {
		return &metav1.Duration{Duration: time.Duration(n * float64(time.Minute))}
	}
	for name, tc := range map[string]struct {
		spec    atoll.ClaimSpec
		history []Holding
		want    result
	}{
		"partly bound":             {history: []Holding{holds("a1")}, want: result{atoll.ClaimPending, atoll.ReasonPoolExhausted, 1, 0, 0}},
		"bound":                    {history: []Holding{holds("a1"), both}, want: result{atoll.ClaimBound, atoll.ReasonBound, 2, 0, 0}},
		"a loss is counted once":   {history: []Holding{both, holds("a1"), holds("a1")}, want: result{atoll.ClaimDegraded, atoll.ReasonReplicaLost, 1, 1, 0}},
		"even if already replaced": {history: []Holding{both, holds("a1", "c1")}, want: result{atoll.ClaimBound, atoll.ReasonBound, 2, 1, 0}},
		"a new address is a loss":  {history: []Holding{both, holds("a1", "b2")}, want: result{atoll.ClaimBound, atoll.ReasonBound, 2, 1, 0}},
		"a release is none": {
			history: []Holding{both, with(holds("a1", "c1"), func(h *Holding) { h.Released = []string{"b"} })},
			want:    result{atoll.ClaimBound, atoll.ReasonBound, 2, 0, 0},
		},
		"a victim says that it was preempted": {
			history: []Holding{both, with(holds("a1"), func(h *Holding) { h.Loss = NewLoss(atoll.ReasonPreempted, "by x") }), holds("a1")},
			want:    result{atoll.ClaimDegraded, atoll.ReasonPreempted, 1, 1, 0},
		},
		"under repair": {
			history: []Holding{both, with(both, func(h *Holding) { h.Trouble = Unavailable("a", "") })},
			want:    result{atoll.ClaimDegraded, atoll.ReasonReplicaLost, 2, 0, 0},
		},
		"onLoss Fail ends it, holding nothing": {
			spec: atoll.ClaimSpec{OnLoss: atoll.OnLossFail}, history: []Holding{both, holds("a1")},
			want: result{atoll.ClaimFailed, atoll.ReasonReplicaLost, 0, 1, 0},
		},
		"completions add up": {
			history: []Holding{both, with(holds("b1"), func(h *Holding) { h.Completed = []string{"a"} }), {Completed: []string{"b"}}},
			want:    result{atoll.ClaimCompleted, atoll.ReasonCompleted, 0, 0, 2},
		},
		"ttl runs from the first bind": {
			spec: atoll.ClaimSpec{TTL: minutes(1.5)}, history: []Holding{holds(), both, both}, want: result{atoll.ClaimBound, atoll.ReasonBound, 2, 0, 0},
		},
		"and then expires it": {
			spec: atoll.ClaimSpec{TTL: minutes(1.5)}, history: []Holding{both, both, both}, want: result{atoll.ClaimExpired, atoll.ReasonExpired, 0, 0, 0},
		},
		"bindTimeout fails one that was never whole": {
			spec: atoll.ClaimSpec{BindTimeout: minutes(0.5)}, history: []Holding{holds("a1"), holds("a1")},
			want: result{atoll.ClaimFailed, atoll.ReasonBindTimeout, 0, 0, 0},
		},
		"and spares one that was": {
			spec: atoll.ClaimSpec{BindTimeout: minutes(0.5)}, history: []Holding{both, holds("a1")},
			want: result{atoll.ClaimDegraded, atoll.ReasonReplicaLost, 1, 1, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			claim := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(created)}, Spec: tc.spec}
			claim.Spec.Replicas = ptr.To[int32](2)
			for i, h := range tc.history {
				claim.Status = Next(claim, h, nil, created.Add(time.Duration(i)*time.Minute))
			}
			s := &claim.Status
			if diff := cmp.Diff(tc.want, result{s.Phase, s.Conditions[0].Reason, s.BoundReplicas, s.LostReplicas, s.CompletedReplicas}); diff != "" {
				t.Error(diff)
			}
			if s.Phase.Final() && !Deadline(claim, s, nil).Equal(s.FinishedAt.Add(time.Hour)) {
				t.Errorf("it is deleted at %s, not an hour after it ended", Deadline(claim, s, nil))
			}
		})
	}
}
