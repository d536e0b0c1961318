package claims

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// firstWindow is how many idle replicas a plan is first offered, so that a bind does not read all of a large share.
const firstWindow = 32

// allocate binds the replicas of a share. It seldom makes any call but the Ledger's write, so nothing else delays a bind.
func (s *Server) allocate(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	old := s.account(share)
	cur := account{orderTerm: old.orderTerm}
	book, err := store.Open(ctx)
	if err == nil {
		share, err = s.confirmOrder(ctx, share, store, book, &cur)
	}
	claims := s.dir.claims(share)
	if err == nil && share.Spec.Restores != "" {
		err = store.Commit(ctx, book.Term, inherit(replica.NewNamer(share), book, claims))
		book = store.Book()
	}
	var p plan
	var confirmErr error
	switch refusal := s.member.NotAdmitted(share.Namespace); {
	case err != nil:
	case refusal != nil:
		p.verdicts = turnAway(claims, why(atoll.ReasonNoEligibleMember, "%s", refusal.Message))
	default:
		if old.Generation == share.Generation {
			cur.keptSince = old.keptSince
		}
		confirmErr = control.Confirm(ctx, s.member.Env, slices.Concat(s.member.Feeds, s.hub.Feeds), func(confirmed control.Facts) []control.Fact {
			if confirmed != nil && share.Spec.Restores == "" {
				claims = s.dir.claims(share)
			}
			p = s.plan(share, snapshot{book: book, claims: claims, keptSince: cur.keptSince, confirmed: confirmed})
			return p.doubts
		})
		err = store.Commit(ctx, book.Term, p.changes, p.premises...)
		s.member.Warn(share, "BindFailed", err)
	}

	epoch := old.Line.Epoch
	switch {
	case err == nil:
		epoch, cur.keptSince = epochOf(share), p.keptSince
	case control.Behind(err):
		p.verdicts = old.verdicts // The retry comes at once.
	default:
		p.verdicts = turnAway(claims, why(atoll.ReasonStarting, "binds wait until the Ledger is usable: %v", err))
	}
	committed := store.Book()
	var records iter.Seq[*work.Replica]
	if committed == nil {
		records = shownRecords(claims)
	} else {
		records = committed.All()
	}
	w, line := s.member.World(share), p.line
	if line == nil || committed != book {
		line = lineUp(w, records, claims)
	}
	cur.Counts, cur.verdicts = count(w, records, line, epoch), p.verdicts
	s.publish(share, claims, old, &cur)
	return p.wakeAt, errors.Join(err, confirmErr)
}

func epochOf(share *work.Share) int64 { return ptr.Deref(share.Spec.Allowance, work.Allowance{}).Epoch }

// confirmOrder returns the Share to bind under. An acknowledged allowance must hold against a former leader, whose cache
// may have an older one. So whoever opens the Ledger reads the Share before it binds, and whoever is about to acknowledge
// a new epoch first makes sure that nobody else has the Ledger open.
func (s *Server) confirmOrder(ctx context.Context, share *work.Share, store *ledger.Store, book *ledger.Book, cur *account) (*work.Share, error) {
	if book.Term != cur.orderTerm {
		key := control.KeyOf(share)
		err := control.Confirm(ctx, s.member.Env, s.member.Feeds, func(control.Facts) []control.Fact {
			return []control.Fact{control.FactOf[*work.Share](key, "")}
		})
		live := s.member.Share(key)
		if err != nil || live == nil || live.UID != share.UID {
			return share, cmp.Or(err, errShareGone)
		}
		share, cur.orderTerm = live, book.Term
	}
	if epochOf(share) != s.account(share).Line.Epoch {
		return share, store.Verify(ctx, book)
	}
	return share, nil
}

var errShareGone error = apierrors.NewNotFound(work.GroupVersion.WithResource("shares").GroupResource(), "")

// plan completes a snapshot, and offers a plan ever more idle replicas until it wants no more or has had them all.
func (s *Server) plan(share *work.Share, in snapshot) plan {
	in.obstacle = s.shares.Summary(share).Status.Obstacle
	in.hubReachable, in.routesKnown = s.contact.Reachable() && !s.hub.Orphan(share), s.hub.Routes.Synced()
	for window := firstWindow; ; window *= 8 {
		in.candidates = candidates(share, in.book, window)
		in.world = s.member.World(share, in.candidates...)
		if p := allocate(in); !p.wantsMore || len(in.candidates) < window {
			return p
		}
	}
}

func turnAway(claims []claim, why claimstatus.Why) map[types.UID]verdict {
	verdicts := make(map[types.UID]verdict, len(claims))
	for i := range claims {
		if c := &claims[i]; !c.Ended && len(c.Shown)+len(c.Completed) < c.Replicas {
			verdicts[c.UID] = verdict{Why: why, Generation: c.Generation, unplanned: true}
		}
	}
	return verdicts
}

// publish stores the account of a pass, and wakes those to whom it is news.
func (s *Server) publish(share *work.Share, claims []claim, old, cur *account) {
	s.accounts.Of(share).Store(cur)
	for i := range claims {
		if v, ok := cur.verdicts[claims[i].UID]; ok && v != old.verdicts[claims[i].UID] {
			s.wakeHolder(share, claims[i].Holder(time.Time{}))
		}
	}
	if !reflect.DeepEqual(cur.Counts, old.Counts) {
		s.shares.ClaimsWait(share, cur.Waiting > 0)
		for _, handler := range s.handlers {
			handler(share)
		}
	}
}
