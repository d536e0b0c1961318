// Package share keeps each share at its size and in repair.
//
// The keeper's pass looks at every replica, records in the Ledger what has changed and what must, and counts the result.
// It leaves the calls on pods to the builder, the publisher and the reaper, so that one that is slow or refused delays nothing else.
//
// Refills do not depend on the Ledger: pods carry their place in it, so replicas that could not be recorded are
// counted from their pods, and recorded later. Removals always wait for it.
package share

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

// Holders finds who holds the replicas whose page of the Ledger was lost. It returns the holders that a share serves, by
// their replica.HolderMark and by each replica that they show.
type Holders func(share *work.Share) map[string]*work.Holder

// Awaited says which dependency the pods of a share's current revision must wait for, and why. It returns "" if none.
type Awaited func(share *work.Share, layout *revision.Layout) string

// Keeper keeps the shares of a member.
type Keeper struct {
	// Awaited may be replaced before the loops run. Whoever does so must Wake a share for which the answer changes.
	Awaited Awaited
	// Built may be replaced likewise. It is called when a share ceases to be Building.
	Built func(*work.Share)

	member  *cluster.Member
	ledgers *ledger.Ledgers
	holders Holders
	metrics *metrics.Agent

	keeper, recorder, builder, publisher, reaper, prober *control.Loop
	states                                               *cluster.PerShare[state]
	handlers                                             []func(share *work.Share, old, cur *Summary)
}

// state is what the loops know of one Share. Each value has one writer, who replaces it whole.
type state struct {
	// outcome is the keeper's, hindrances the builder's, and probing the prober's.
	outcome              atomic.Pointer[outcome]
	hindrances           atomic.Pointer[hindrances]
	probing              atomic.Pointer[probing]
	claimsWait, building atomic.Bool
}

// outcome is what a pass of the keeper leaves behind.
type outcome struct {
	summary Summary
	chores  chores
	memory  memory
}

// New returns a member's Keeper. The function that it gives to onContact must be called when an outage begins or ends.
func New(loops *control.Loops, m *cluster.Member, ledgers *ledger.Ledgers, holders Holders, counters *metrics.Agent, onContact func(func())) *Keeper {
	k := &Keeper{member: m, ledgers: ledgers, holders: holders, metrics: counters, Awaited: withoutDelivery, Built: func(*work.Share) {}}
	k.states = cluster.NewPerShare(m, func(*work.Share) *state {
		s := &state{}
		s.outcome.Store(&outcome{})
		s.hindrances.Store(&hindrances{})
		s.probing.Store(&probing{})
		return s
	})
	k.keeper = loops.Add("keeper", cluster.Workers, ledgers.Pass(k.keep))
	k.recorder = loops.Add("recorder", cluster.Workers, ledgers.Pass(k.record))
	k.builder = loops.Add("builder", cluster.Workers, ledgers.Pass(k.build))
	k.publisher = loops.Add("publisher", cluster.Workers, ledgers.Pass(k.label))
	k.reaper = loops.Add("reaper", cluster.Workers, ledgers.Pass(k.reap))
	k.prober = loops.Add("prober", cluster.Workers, ledgers.Pass(k.probe))
	k.watch()
	onContact(func() { m.EachShare(k.Wake) })
	return k
}

// withoutDelivery is the Awaited of an agent that has delivery off.
func withoutDelivery(share *work.Share, layout *revision.Layout) string {
	if len(share.Spec.Deliver) > 0 || layout.Revision.HasVolumes() || layout.Revision.Gang.GetScheduler() == atoll.GangVolcano {
		return "the Pool has deliver, volumeClaimTemplates or a gang for Volcano, and the agent has delivery off: start it with --delivery"
	}
	return ""
}

// Summary returns the keeper's last account of a share, which must not be changed.
func (k *Keeper) Summary(share *work.Share) *Summary {
	return &k.states.Of(share).outcome.Load().summary
}

// OnSummary registers a handler to call after each pass of the keeper, whether or not the Summary has changed.
func (k *Keeper) OnSummary(handler func(share *work.Share, old, cur *Summary)) {
	k.handlers = append(k.handlers, handler)
}

func (k *Keeper) keep(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	book, ledgerErr := store.Open(ctx)
	var s *snapshot
	confirmErr := control.Confirm(ctx, k.member.Env, k.member.Feeds, func(confirmed control.Facts) []control.Fact {
		if latest := k.member.Share(control.KeyOf(share)); !cluster.Replaced(share, latest) {
			s = k.read(latest, cmp.Or(book, &ledger.Book{}))
			return s.settle(confirmed)
		}
		s = nil
		return nil
	})
	if s == nil || s.unsettled {
		return time.Time{}, confirmErr
	}
	confirmErr = errors.Join(confirmErr, k.confirmUnnamed(ctx, s), s.readEvictions(ctx, k.member.Client))

	p := decide(s)
	if ledgerErr == nil {
		ledgerErr = store.CommitEach(ctx, p.changes())
	}
	k.publish(p, store.Book(), ledgerErr)
	k.member.Warn(share, "LedgerFailed", ledgerErr)
	return p.wakeAt, errors.Join(ledgerErr, confirmErr)
}

func (k *Keeper) read(share *work.Share, book *ledger.Book) *snapshot {
	m, state := k.member, k.states.Of(share)
	s := &snapshot{
		world: m.WholeWorld(share), book: book, services: m.ServicesOfShare.Get(string(share.UID)),
		notAdmitted: m.NotAdmitted(share.Namespace), admission: state.probing.Load().of(share.Spec.Revision.Hash),
		memory: state.outcome.Load().memory, hindrances: *state.hindrances.Load(),
		volumes: m.VolumesOfShare.Get(string(share.UID)), data: m.DataOfShare.Get(string(share.UID)),
	}
	if layout := s.world.Current(); layout != nil {
		s.awaited = k.Awaited(share, layout)
	}
	// An elastic member replaces the nodes that a Pool could use only if its pods wait for them.
	var layout *revision.Layout
	if !share.Spec.Elastic {
		layout = s.world.Current().As(s.admission.admitted)
	}
	s.nodes = m.NodeHealth.For(layout, s.world.Suspects)
	s.nodes.LastGain = control.Latest(s.nodes.LastGain, m.Silences().Of(share).ClearedAt)
	if s.unrecorded = unrecorded(s.world, book); len(s.unrecorded) > 0 {
		s.holders = k.holders(share)
	}
	s.memory.status = cmp.Or(s.memory.status, &share.Status)
	if book.Term > 0 {
		s.memory.blindSerial = 0
	} else if s.memory.blindSerial == 0 {
		s.memory.blindSerial = blindSerial(share, s.world.Now)
	}
	return s
}

// publish stores the outcome of a pass, and wakes the loops that it gives work to.
func (k *Keeper) publish(p *plan, committed *ledger.Book, ledgerErr error) {
	share, cur := p.world.Share, &outcome{chores: p.chores(committed, ledgerErr == nil)}
	cur.summary, cur.memory = p.summarize(*k.Summary(share), ledgerErr)
	old, c := k.states.Of(share).outcome.Swap(cur), &cur.chores

	wake := func(loop *control.Loop, needed bool) {
		if needed {
			loop.Wake(control.KeyOf(share))
		}
	}
	wake(k.builder, len(c.build)+len(c.services)+len(p.hindrances.refused) > 0 || (c.suspect == nil) != (old.chores.suspect == nil))
	wake(k.publisher, len(c.relabel)+len(c.withdraw) > 0)
	wake(k.reaper, len(c.delete)+len(c.unpublish)+c.leftovers() > 0 || share.Spec.Closing || hasEmptyPage(committed))
	wake(k.recorder, !reflect.DeepEqual(*cur.memory.status, share.Status))
	for _, handler := range k.handlers {
		handler(share, &old.summary, &cur.summary)
	}
}

func hasEmptyPage(book *ledger.Book) bool {
	return book != nil && slices.ContainsFunc(book.Pages[:max(0, len(book.Pages)-1)], func(p *work.Ledger) bool { return len(p.Spec.Replicas) == 0 })
}

// record stores what the keeper must remember across a restart in the Share's status. It is a loop of its own, so that
// a failed write never delays a repair.
func (k *Keeper) record(ctx context.Context, share *work.Share, _ *ledger.Store) (time.Time, error) {
	status := k.states.Of(share).outcome.Load().memory.status
	if status == nil || reflect.DeepEqual(*status, share.Status) {
		return time.Time{}, nil
	}
	share = share.DeepCopy()
	status.DeepCopyInto(&share.Status)
	return time.Time{}, control.Wrap(k.member.Shares.SaveStatus(ctx, share), "write the status of Share %s", share.Name)
}
