package claims

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// answer is what to tell a Claim.
type answer struct {
	holding
	term int64
	// premature is set while the allocator has yet to act on the Claim. It wakes the Claim when it has, and waiting
	// for that saves a write.
	premature bool
}

// answerFrom reads a Claim's answer from a share. With an error the answer is still the best that is known.
//
// term is the Ledger's term that the Claim's status was last written under. A process that finds a higher one than its
// own opens the Ledger again before it answers, so a former leader never shows what its successor has taken back.
func (s *Server) answerFrom(ctx context.Context, share *work.Share, c *claim, term int64) (answer, error) {
	store := s.ledgers.Of(share)
	readFrom := func(book *ledger.Book) answer {
		if book == nil {
			return answer{}
		}
		own := book.Where(func(r *work.Replica) bool { return r.Holder != nil && r.Holder.UID == c.UID })
		return answer{holding: read(s.member.World(share, own...), own, c, s.member.Name), term: book.Term}
	}
	book, err := store.Open(ctx)
	a := readFrom(book)
	// A Book of a later term than the status has all that the status's writer had committed.
	if err == nil && (a.unexplained && term == book.Term || term > book.Term) {
		store.Doubt(term)
		book, err = store.Open(ctx)
		a = readFrom(book)
	}
	switch {
	case book == nil, err != nil && (a.unexplained || term > book.Term):
		a.holding, a.term = asShown(s.shownWorld(share, c), c), term
	case a.unexplained:
		if w := s.shownWorld(share, c); onLostPage(w, book) {
			s.shares.Wake(share)
			a.holding = asShown(w, c)
		}
	}

	verdict, judged := s.account(share).verdicts[c.UID]
	if judged = judged && verdict.Generation == c.Generation; judged && a.balance < 0 {
		a.Short = verdict.Why
	}
	a.premature = a.balance > 0 || a.balance < 0 && !judged
	return a, err
}

// shownWorld returns a World with the pods of the replicas that a Claim's status shows.
func (s *Server) shownWorld(share *work.Share, c *claim) *replica.World {
	var shown []*work.Replica
	for _, r := range c.Shown {
		if serial, ok := replica.NewNamer(share).Serial(r.Name); ok {
			shown = append(shown, &work.Replica{Serial: serial})
		}
	}
	return s.member.World(share, shown...)
}

// onLostPage reports whether any replica in a World is about to be recorded again, since its page was lost.
func onLostPage(w *replica.World, book *ledger.Book) bool {
	for serial, pods := range w.Pods {
		if book.Unrecorded(serial) && slices.ContainsFunc(pods, replica.Live) {
			return true
		}
	}
	return false
}

// asShown leaves a Claim with what its status shows, for when the Ledger cannot say. Only readiness is brought up to date.
func asShown(w *replica.World, c *claim) holding {
	h := holding{balance: min(0, len(c.Shown)+len(c.Completed)-c.Replicas)}
	h.Replicas = c.Shown
	for _, r := range c.Shown {
		serial, _ := w.Namer.Serial(r.Name)
		if slices.ContainsFunc(r.Pods, func(shown atoll.BoundPod) bool {
			return !slices.ContainsFunc(w.Pods[serial], func(pod *corev1.Pod) bool {
				return pod.Name == shown.Name && replica.Live(pod) && replica.IsReady(pod) && w.Nodes[pod.Spec.NodeName].Ready
			})
		}) {
			h.trouble(r.Name)
		}
	}
	return h
}

// noShare is the answer where no share serves a Claim.
func (s *Server) noShare(namespace string, short claimstatus.Why) (a answer) {
	a.Short = short
	if refusal := s.member.NotAdmitted(namespace); refusal != nil {
		a.Short = why(atoll.ReasonNoEligibleMember, "%s", refusal.Message)
	}
	return a
}
