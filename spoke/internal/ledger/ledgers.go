package ledger

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Ledgers holds the Store of each Share on a member.
type Ledgers struct {
	*cluster.PerShare[Store]
	member   *cluster.Member
	handlers []func(*work.Share, []Change)
}

// New returns a member's Ledgers. They are verified whenever the function that it gives to onRecheck is called.
func New(loops *control.Loops, m *cluster.Member, onRecheck func(func())) *Ledgers {
	l := &Ledgers{member: m}
	l.PerShare = cluster.NewPerShare(m, func(share *work.Share) *Store {
		key := control.KeyOf(share)
		return NewStore(m.Env, m.Client, share, func(ctx context.Context, changes []Change) { l.changed(ctx, key, changes) })
	})
	verifier := loops.Add("verifier", 1, l.Pass(func(ctx context.Context, _ *work.Share, s *Store) (time.Time, error) {
		if book := s.Book(); book != nil && book.Open {
			return time.Time{}, s.Verify(ctx, book)
		}
		return time.Time{}, nil
	}))
	onRecheck(func() { m.EachShare(func(share *work.Share) { verifier.Wake(control.KeyOf(share)) }) })
	return l
}

// Pass returns the pass of a loop that is keyed by a Share. It does nothing once the Share has gone.
func (l *Ledgers) Pass(do func(context.Context, *work.Share, *Store) (time.Time, error)) control.Pass {
	return func(ctx context.Context, key control.Key) (time.Time, error) {
		if share := l.member.Share(key); share != nil {
			return do(ctx, share, l.Of(share))
		}
		return time.Time{}, nil
	}
}

// OnChange registers a handler for each commit. It is given nil when the Book may have changed in any way. No API event
// announces either, so whatever depends on a Ledger must wake itself from here.
func (l *Ledgers) OnChange(handler func(*work.Share, []Change)) {
	l.handlers = append(l.handlers, handler)
}

func (l *Ledgers) changed(ctx context.Context, key control.Key, changes []Change) {
	share := l.member.Share(key)
	if share == nil {
		return
	}
	for _, handler := range l.handlers {
		handler(share, changes)
	}
	namer := replica.NewNamer(share)
	for _, c := range changes {
		if c.Action == "" {
			continue
		}
		logger := log.FromContext(ctx).WithValues("replica", namer.Replica(c.Serial), "cause", c.Cause)
		if holder := c.Holder(); holder != nil {
			logger = logger.WithValues("holder", replica.HolderMark(holder))
		}
		if c.Detail != "" {
			logger = logger.WithValues("detail", c.Detail)
		}
		logger.Info("A replica " + string(c.Action))
	}
}

// Holder returns who holds the replica after a Change, or else who held it before, or nil.
func (c Change) Holder() *work.Holder {
	for _, r := range []*work.Replica{c.After, c.Before} {
		if r != nil && r.Holder != nil {
			return r.Holder
		}
	}
	return nil
}
