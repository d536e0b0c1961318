package claims

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

// firstWindow is how many idle replicas a plan is first offered, so that a bind does not read all of a large share.
const firstWindow = 32

// allocate binds the replicas of a share. It makes no call but the Ledger's write, so nothing else delays a bind.
func (s *Server) allocate(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	book, err := store.Open(ctx)
	claims := s.dir.claims(share)
	var p plan
	switch refusal := s.member.NotAdmitted(share.Namespace); {
	case err != nil:
	case refusal != nil:
		p.verdicts = turnAway(claims, why(atoll.ReasonNoEligibleMember, "%s", refusal.Message))
	default:
		p = s.plan(share, book, claims)
		err = store.Commit(ctx, p.changes)
		s.member.Warn(share, "BindFailed", err)
	}
	if control.Behind(err) {
		p.verdicts = s.account(share).verdicts // The retry comes at once.
	} else if err != nil {
		p.verdicts = turnAway(claims, why(atoll.ReasonStarting, "binds wait until the Ledger is usable: %v", err))
	}
	return control.Earliest(p.wakeAt, s.publish(share, store.Book(), claims, p.verdicts)), err
}

// plan offers a plan ever more idle replicas, until it wants no more or has had them all.
func (s *Server) plan(share *work.Share, book *ledger.Book, claims []claim) plan {
	for window := firstWindow; ; window *= 8 {
		idle := candidates(share, book, window)
		p := allocate(snapshot{
			world: s.member.World(share, idle...), book: book, claims: claims, candidates: idle,
			obstacle: s.shares.Summary(share).Status.Obstacle, hubReachable: s.contact.Reachable(), routesKnown: s.hub.Routes.Synced(),
		})
		if !p.wantsMore || len(idle) < window {
			return p
		}
	}
}

func turnAway(claims []claim, why claimstatus.Why) map[types.UID]verdict {
	verdicts := make(map[types.UID]verdict, len(claims))
	for i := range claims {
		if c := &claims[i]; !c.Ended && len(c.Shown)+len(c.Completed) < c.Replicas {
			verdicts[c.UID] = verdict{why, c.Generation}
		}
	}
	return verdicts
}

// publish stores the account of a pass, given the Book after its commit, and wakes those to whom it is news. It returns
// when the account will change by itself.
func (s *Server) publish(share *work.Share, book *ledger.Book, claims []claim, verdicts map[types.UID]verdict) time.Time {
	records, old := book.All(), s.account(share)
	if book == nil {
		records = shownRecords(claims)
	}
	cur, wakeAt := count(s.member.World(share), records, claims, old.waitingSince)
	cur.verdicts = verdicts
	s.accounts.Of(share).Store(&cur)

	for i := range claims {
		if v, ok := verdicts[claims[i].UID]; ok && v != old.verdicts[claims[i].UID] {
			s.wakeHolder(share, claims[i].Holder(time.Time{}))
		}
	}
	if cur.Counts != old.Counts {
		s.shares.ClaimsWait(share, cur.Waiting > 0)
		for _, handler := range s.handlers {
			handler(share)
		}
	}
	return wakeAt
}
