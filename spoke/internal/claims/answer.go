package claims

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// answer is what to tell a Demand.
type answer struct {
	holding
	term int64
	// premature is set while the allocator has yet to act on the Demand. It wakes the Demand when it has, and waiting
	// for that saves a write.
	premature bool
}

// answerFrom reads a Demand's answer from a share. term is the one that its status was last written under.
// With an error the answer is still the best that is known.
func answerFrom(ctx context.Context, m *cluster.Member, share *work.Share, space *cluster.Workspace, d *demand.Demand, term int64) (answer, error) {
	book, err := space.Ledger.Open(ctx)
	w := m.World(share, space)
	var a answer
	if book != nil {
		a.holding = read(w, book, d, m.Name)
	}
	// A Book of a later term than the status has all that its writer had committed.
	if err == nil && (a.unexplained && term == book.Term || term > book.Term) {
		space.Ledger.Doubt(term)
		if book, err = space.Ledger.Open(ctx); err == nil {
			a.holding = read(w, book, d, m.Name)
		}
	}
	if book == nil || err != nil && (a.unexplained || term > book.Term) {
		a.holding, a.term = asShown(m, share.Namespace, d), term
	} else {
		a.term = book.Term
	}
	// A replica whose page was lost is about to be recorded again.
	for _, r := range d.Shown {
		if serial, ok := space.Namer.Serial(r.Name); ok && a.unexplained && !book.Removed(serial) && book.Find(serial) == nil && hasLivePod(w.Pods(serial)) {
			m.Loops.Keeper.Wake(space.Key)
			a.holding = asShown(m, share.Namespace, d)
		}
	}

	verdict, judged := space.Verdicts.Get()[d.UID]
	if judged = judged && verdict.Generation == d.Generation; judged && a.balance < 0 {
		a.Short = verdict.Why
	}
	a.premature = a.balance > 0 || a.balance < 0 && !judged
	return a, err
}

// asShown leaves a Demand with what its status shows, for when the Ledger cannot say. Only readiness is brought up to date.
func asShown(m *cluster.Member, namespace string, d *demand.Demand) holding {
	h := holding{balance: min(0, len(d.Shown)+len(d.Completed)-d.Replicas)}
	h.Replicas = d.Shown
	for _, r := range d.Shown {
		for _, shown := range r.Pods {
			pod := m.Pods.Get(control.Key{Namespace: namespace, Name: shown.Name})
			if pod == nil || !hasLivePod([]*corev1.Pod{pod}) || !replica.IsReady(pod) || !m.NodeHealth.Node(pod.Spec.NodeName).Ready {
				h.trouble(r.Name)
				break
			}
		}
	}
	return h
}

func hasLivePod(pods []*corev1.Pod) bool {
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil })
}

// noShare is the answer where no share serves a Demand.
func noShare(m *cluster.Member, namespace, reason, message string) answer {
	var a answer
	a.Short = claimstatus.Why{Reason: reason, Message: message}
	if refusal := m.Admission(namespace).Obstacle(0); refusal != nil {
		a.Short = claimstatus.Why{Reason: atoll.ReasonNoEligibleMember, Message: refusal.Message}
	}
	return a
}
