package claims

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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
	if err == nil && (a.unexplained && !book.Succeeds(term) || term > book.Term) {
		store.Doubt(term)
		book, err = store.Open(ctx)
		a = readFrom(book)
	}
	switch {
	case book == nil, err != nil && (a.unexplained || !book.Succeeds(term)):
		// A Book that could not be opened may be an earlier state of the very term that the status is of.
		a.holding, a.term = asShown(s.shownWorld(share, c), c), term
	case a.unexplained:
		if w := s.shownWorld(share, c); onLostPage(w, book) {
			s.shares.Wake(share)
			a.holding = asShown(w, c)
		}
	}

	a.judge(s.account(share).verdicts[c.UID], c)
	a.Undelivered = s.dataFaults(share)[c.UID]
	return a, err
}

// judge adds the allocator's verdict, if that is of this generation. A Claim that has grown again keeps showing the
// replicas that it had released, until the allocator has had its chance to take them back.
func (a *answer) judge(v verdict, c *claim) {
	judged := v.Reason != "" && v.Generation == c.Generation && (!v.unplanned || !slices.ContainsFunc(a.Released, c.Shows))
	if judged && a.balance < 0 {
		a.Short = v.Why
	}
	a.premature = a.balance > 0 || a.balance < 0 && !judged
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
	h.Replicas, h.Retired = c.Shown, c.Retired
	for _, r := range c.Shown {
		serial, _ := w.Namer.Serial(r.Name)
		if slices.ContainsFunc(r.Pods, func(shown atoll.BoundPod) bool {
			return !slices.ContainsFunc(w.Pods[serial], func(pod *corev1.Pod) bool {
				return pod.Name == shown.Name && replica.Live(pod) && replica.IsReady(pod) && w.Nodes[pod.Spec.NodeName].Ready
			})
		}) {
			h.trouble(r.Name, "")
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

// holding is what a Claim holds according to its records.
type holding struct {
	claimstatus.Holding
	// unavailable names the first shown replicas that are under repair.
	unavailable []string
	// cause is how a pod of the first of them has failed.
	cause string
	// balance is how many more replicas it holds than it asks for.
	balance int
	// unexplained is set if its status shows a replica of this share that the Book does not give it.
	unexplained bool
}

// read returns what a Claim holds, given its records. A replica is first shown when it is available, and a together Claim's only all at
// once. It then stays, with the addresses that it had, until the Ledger says otherwise.
func read(w *replica.World, records []*work.Replica, c *claim, member string) holding {
	position := make(map[string]int, len(c.Shown))
	for i, r := range c.Shown {
		position[r.Name] = i
	}
	var h holding
	var fresh []atoll.BoundReplica
	held, known := 0, sets.New[string]()
	for _, r := range records {
		name := w.Namer.Replica(r.Serial)
		known.Insert(name)
		i, shown := position[name]
		switch r.State {
		case work.Held:
			held++
			v := w.View(r)
			h.warn(w, &v, member)
			if h.Retired = append(h.Retired, r.Retired...); h.Refusal == "" {
				h.Refusal = refusal(&v)
			}
			if shown {
				h.keep(w, &v, c.Shown[i])
			} else if v.Available && !repairing(&v) {
				fresh = append(fresh, show(w, &v, atoll.BoundReplica{Name: name, Member: member}))
			}
		case work.Completed:
			h.Completed = append(h.Completed, name)
		case work.Released:
			h.Released = append(h.Released, name)
		case work.Evicting, work.Lost:
			if shown {
				h.Loss = lossOf(r, name, member)
			}
		case work.Idle, work.Cleaning:
		}
	}
	slices.SortFunc(h.Replicas, func(a, b atoll.BoundReplica) int { return position[a.Name] - position[b.Name] })

	wanted := c.wanted(sets.New(c.Completed...).Insert(h.Completed...).Len(), w.Namer, slices.Values(records))
	if !c.Together || len(h.Replicas)+len(fresh) >= wanted {
		h.Replicas = append(h.Replicas, fresh[:min(len(fresh), max(0, wanted-len(h.Replicas)))]...)
	}
	h.balance = held - wanted
	h.unexplained = slices.ContainsFunc(c.Shown, func(r atoll.BoundReplica) bool {
		_, ours := w.Namer.Serial(r.Name)
		return ours && !known.Has(r.Name)
	})
	return h
}

// keep adds a replica that is already shown.
func (h *holding) keep(w *replica.World, v *replica.View, before atoll.BoundReplica) {
	now := show(w, v, before)
	if v.Layout == nil && len(v.Pods) > 1 {
		now = before // The cache is behind on the Share, so the names of pods that it lacks too are unknown.
	}
	h.Replicas = append(h.Replicas, now)
	if h.Loss == nil && v.Record.Cause != "" && !sets.New(now.Pods...).HasAll(before.Pods...) {
		h.Loss = claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("replica %s on %s lost %s", now.Name, now.Member, v.Record.Cause))
	}
	if !v.Available || repairing(v) {
		h.trouble(now.Name, restartCause(w, v))
	}
}

// restartCause says how a container has failed that the kubelet is restarting, or returns "".
func restartCause(w *replica.World, v *replica.View) string {
	for _, pod := range v.Pods {
		if pod.State == replica.Restarted {
			return replica.Explain(replica.Describe(pod.Object.Name, pod.Object, string(pod.Cause), w.Now))
		}
	}
	return ""
}

func (h *holding) trouble(name, cause string) {
	if len(h.unavailable) == 0 {
		h.cause = cause
	}
	if len(h.unavailable) < work.MaxUnavailableNames {
		h.unavailable = append(h.unavailable, name)
	}
	h.Trouble = cmp.Or(h.Trouble, claimstatus.Unavailable(name, cause))
}

// repairing reports whether a pod has been lost since the bind and its replacement is not Ready yet.
func repairing(v *replica.View) bool {
	for i, pod := range v.Pods {
		working := pod.State == replica.Ready || pod.State == replica.Finished
		if !v.Record.Pods[i].Joining && (pod.State == replica.Lost || !working && v.Record.Cause != "" && v.Record.Pods[i].Attempt > 0) {
			return true
		}
	}
	return false
}

// show lists the pods of a replica that are Ready, or were shown before and have not been replaced.
func show(w *replica.World, v *replica.View, before atoll.BoundReplica) atoll.BoundReplica {
	shown := make(map[string]atoll.BoundPod, len(before.Pods))
	for _, pod := range before.Pods {
		shown[pod.Name] = pod
	}
	now := atoll.BoundReplica{Name: before.Name, Member: before.Member}
	for i, pod := range v.Pods {
		if pod.State == replica.Ready {
			now.Pods = append(now.Pods, atoll.BoundPod{Name: pod.Object.Name, Role: pod.Object.Labels[atoll.LabelRole], IP: pod.Object.Status.PodIP})
		} else if earlier, ok := shown[w.PodName(v, i)]; ok {
			now.Pods = append(now.Pods, earlier)
		}
	}
	return now
}

func lossOf(r *work.Replica, name, member string) *atoll.Loss {
	if r.Reservation != nil {
		return claimstatus.NewLoss(atoll.ReasonPreempted, fmt.Sprintf("replica %s on %s was %s", name, member, r.Cause))
	}
	return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("replica %s on %s was lost: %s", name, member, r.Cause))
}
