// Package ledger keeps the one record of a share's replicas and their holders.
//
// A process opens a Ledger by raising the term on every page. That makes every write that an earlier process still
// has in flight fail, so from then on the pages in memory are the truth, and need no watch. After any failed write the
// outcome is unknown, and the Ledger is opened again before it is trusted.
package ledger

import (
	"cmp"
	"iter"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Book is a Ledger at one moment. It never changes.
type Book struct {
	// Pages are ordered by number.
	Pages []*work.Ledger
	// Next is above every serial ever recorded.
	Next int64
	// Term is the highest on any page.
	Term int64
	// Open is set while the Book is known to be current. One that is not open was true once, and is good for status and
	// refills but not for binds or removals.
	Open bool
}

// NewBook returns the Book of some pages.
func NewBook(pages []*work.Ledger, term int64, open bool) *Book {
	slices.SortFunc(pages, func(a, b *work.Ledger) int { return cmp.Compare(a.Spec.Page, b.Spec.Page) })
	b := &Book{Pages: pages, Term: term, Open: open}
	for _, page := range pages {
		b.Next, b.Term = max(b.Next, page.Spec.Next), max(b.Term, page.Spec.Term)
	}
	return b
}

// Succeeds reports whether the Book has all that was committed under a term. That takes a higher term, and a page that
// stores it: opening a Ledger with no page writes nothing, so another process may since have taken any term.
func (b *Book) Succeeds(term int64) bool { return b.Term > term && len(b.Pages) > 0 }

// PageOf returns the number of the page that owns a serial.
func PageOf(serial int64) int64 { return serial / work.PageSerials }

// Page returns a page by number, or nil.
func (b *Book) Page(number int64) *work.Ledger {
	if page := b.from(number); page != nil && page.Spec.Page == number {
		return page
	}
	return nil
}

// from returns the first page with at least this number, or nil.
func (b *Book) from(number int64) *work.Ledger {
	i, _ := slices.BinarySearchFunc(b.Pages, number, func(p *work.Ledger, n int64) int { return cmp.Compare(p.Spec.Page, n) })
	if i == len(b.Pages) {
		return nil
	}
	return b.Pages[i]
}

// Covers reports whether the page that owns a serial exists or was retired. Otherwise it may have been lost.
func (b *Book) Covers(serial int64) bool {
	page := b.from(PageOf(serial))
	return page != nil && page.Spec.Page-page.Spec.Retired <= PageOf(serial)
}

// All yields the replicas in the order of their serials.
func (b *Book) All() iter.Seq[*work.Replica] {
	return func(yield func(*work.Replica) bool) {
		for _, page := range b.Pages {
			for i := range page.Spec.Replicas {
				if !yield(&page.Spec.Replicas[i]) {
					return
				}
			}
		}
	}
}

// Where returns the records that pass a test, in the order of their serials.
func (b *Book) Where(test func(*work.Replica) bool) (records []*work.Replica) {
	for r := range b.All() {
		if test(r) {
			records = append(records, r)
		}
	}
	return records
}

// Find returns a replica's record, or nil.
func (b *Book) Find(serial int64) *work.Replica {
	page := b.Page(PageOf(serial))
	if page == nil {
		return nil
	}
	if i, ok := search(page.Spec.Replicas, serial); ok {
		return &page.Spec.Replicas[i]
	}
	return nil
}

// RecordOf returns the record of a pod's replica, or nil. The Book may be nil.
func (b *Book) RecordOf(pod *corev1.Pod) *work.Replica {
	if ref, ok := replica.RefOf(pod); ok && b != nil {
		return b.Find(ref.Serial)
	}
	return nil
}

// Removed reports whether a serial was recorded and its replica is no more. One that the Book does not cover is not.
func (b *Book) Removed(serial int64) bool {
	if r := b.Find(serial); r != nil {
		return r.State == work.Lost || r.State == work.Evicting
	}
	return serial < b.Next && b.Covers(serial)
}

// Unrecorded reports whether a serial has no record, though it was never removed.
func (b *Book) Unrecorded(serial int64) bool { return b.Find(serial) == nil && !b.Removed(serial) }

func search(replicas []work.Replica, serial int64) (int, bool) {
	return slices.BinarySearchFunc(replicas, serial, func(r work.Replica, s int64) int { return cmp.Compare(r.Serial, s) })
}

// Change replaces a replica's record, provided that it still is Before. Nil stands for no record.
type Change struct {
	Serial        int64
	Before, After *work.Replica
	Why
}

// Why says what a Change does to a replica and for what cause. It is logged once the Change is committed, if it is set.
type Why struct {
	Action        Action
	Cause, Detail string
}

// Action completes a sentence about a replica.
type Action string

// The actions.
const (
	Bound     Action = "is bound"
	Occupied  Action = "is busy"
	Resized   Action = "is resized"
	Released  Action = "is released"
	Preempted Action = "is preempted"
	Repaired  Action = "is being repaired"
	Lost      Action = "is lost"
	Removed   Action = "is removed"
)

// Because returns the Change with its Why.
func (c Change) Because(action Action, cause string) Change {
	c.Why = Why{Action: action, Cause: cause}
	return c
}

// Edit returns the Change that edit makes to a copy of a record.
func Edit(before *work.Replica, edit func(*work.Replica)) Change {
	after := before.DeepCopy()
	edit(after)
	return Change{Serial: before.Serial, Before: before, After: after}
}

// Drop returns the Change that removes a replica for good.
func Drop(before *work.Replica) Change { return Change{Serial: before.Serial, Before: before} }

func (c Change) appliesTo(b *Book) bool {
	if c.Before == nil && c.After != nil && b.Removed(c.Serial) && !c.After.Busy() {
		return false // The plan was made from an older Book, and the serial has been used since.
	}
	return b.has(c.Serial, c.Before)
}

// has reports whether a serial's record is the given one, which is nil for none.
func (b *Book) has(serial int64, r *work.Replica) bool {
	current := b.Find(serial)
	return current == r || reflect.DeepEqual(current, r)
}

// apply makes the change in a page whose list of replicas is its own.
func (c Change) apply(page *work.LedgerSpec) {
	i, found := search(page.Replicas, c.Serial)
	page.Next = max(page.Next, c.Serial+1)
	switch {
	case c.After == nil && found:
		page.Replicas = slices.Delete(page.Replicas, i, i+1)
	case c.After != nil && found:
		page.Replicas[i] = *c.After
	case c.After != nil:
		page.Replicas = slices.Insert(page.Replicas, i, *c.After)
		page.Next = max(page.Next, c.Serial+int64(len(c.After.Pods)))
	}
}
