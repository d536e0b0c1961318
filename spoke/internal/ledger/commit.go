package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// errOvertaken is a conflict within the process: another loop changed a record after the plan was made.
var errOvertaken = apierrors.NewConflict(work.GroupVersion.WithResource("ledgers").GroupResource(), "",
	errors.New("a replica's record changed while the plan was made"))

// errSucceeded is a conflict with another process.
var errSucceeded = apierrors.NewConflict(work.GroupVersion.WithResource("ledgers").GroupResource(), "",
	errors.New("another agent has opened the Ledger"))

// Commit writes changes, one conditional write per page, unless one of them no longer applies or the Ledger has been
// opened again since the term that they were planned under. The premises are other records that must not have changed.
func (s *Store) Commit(ctx context.Context, term int64, changes []Change, premises ...*work.Replica) error {
	return s.commit(ctx, changes, premises, term)
}

// CommitEach is Commit for changes that stand alone, under any term: it writes those that still apply.
func (s *Store) CommitEach(ctx context.Context, changes []Change) error {
	return s.commit(ctx, changes, nil, anyTerm)
}

const anyTerm = 0

// pageWrite is the changes to one page, and the result of writing them.
type pageWrite struct {
	number  int64
	changes []Change
	stored  *work.Ledger
}

func (s *Store) commit(ctx context.Context, changes []Change, premises []*work.Replica, term int64) error {
	if len(changes) == 0 {
		return nil
	}
	defer s.lock(func(stripe int) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return PageOf(c.Serial)%stripes == int64(stripe) }) ||
			slices.ContainsFunc(premises, func(r *work.Replica) bool { return PageOf(r.Serial)%stripes == int64(stripe) })
	})()
	book := s.Book()
	if book == nil || !book.Open || term != anyTerm && term != book.Term ||
		slices.ContainsFunc(premises, func(r *work.Replica) bool { return !book.has(r.Serial, r) }) {
		return errOvertaken
	}

	var overtaken error
	writes := map[int64]*pageWrite{}
	for _, c := range changes {
		if !c.appliesTo(book) {
			overtaken = errOvertaken
			continue
		}
		number := PageOf(c.Serial)
		if writes[number] == nil {
			writes[number] = &pageWrite{number: number}
		}
		writes[number].changes = append(writes[number].changes, c)
	}
	if overtaken != nil && term != anyTerm {
		return overtaken
	}

	ordered := slices.SortedFunc(maps.Values(writes), func(a, b *pageWrite) int { return cmp.Compare(a.number, b.number) })
	err := control.Each(s.env, stripes, chains(ordered), func(chain []*pageWrite) (err error) {
		for _, w := range chain {
			if w.stored, err = s.writeChanges(ctx, book, w); err != nil {
				return err
			}
		}
		return nil
	})
	s.publish(ctx, ordered, err)
	return cmp.Or(err, overtaken)
}

// chains groups writes into sequences that may run side by side. Pages that gain replicas are written in order, and
// not past a failure: Next must never pass a replica that was left unrecorded, or it would count as removed.
func chains(writes []*pageWrite) [][]*pageWrite {
	var all [][]*pageWrite
	var growing []*pageWrite
	for _, w := range writes {
		if slices.ContainsFunc(w.changes, func(c Change) bool { return c.Before == nil }) {
			growing = append(growing, w)
		} else {
			all = append(all, []*pageWrite{w})
		}
	}
	if len(growing) > 0 {
		all = append(all, growing)
	}
	return all
}

func (s *Store) writeChanges(ctx context.Context, book *Book, w *pageWrite) (*work.Ledger, error) {
	old := book.Page(w.number)
	spec := work.LedgerSpec{Page: w.number, Term: book.Term}
	if last := len(book.Pages) - 1; last < 0 || w.number > book.Pages[last].Spec.Page {
		var err error
		if old, err = s.addPage(ctx, book, spec); err != nil {
			return nil, err
		}
	}
	if old != nil {
		spec.Next, spec.Retired, spec.Replicas = old.Spec.Next, old.Spec.Retired, slices.Clone(old.Spec.Replicas)
	}
	for _, c := range w.changes {
		c.apply(&spec)
	}
	return s.write(ctx, old, spec)
}

// addPage creates a page above those of a Book. No term fences a create, and the page may be one that a successor has
// filled, emptied and deleted meanwhile. So it is created empty, and used only if nobody has opened the Ledger since.
func (s *Store) addPage(ctx context.Context, book *Book, empty work.LedgerSpec) (*work.Ledger, error) {
	page, err := s.write(ctx, nil, empty)
	if err != nil {
		return nil, err
	}
	witnesses := &Book{Pages: make([]*work.Ledger, 1)}
	if len(book.Pages) == 0 {
		witnesses, err = s.Read(ctx)
	} else {
		witnesses.Pages[0], err = s.lastPage(ctx, book)
	}
	if err != nil {
		return nil, fmt.Errorf("add page %d to the Ledger: %w", empty.Page, err)
	}
	if slices.ContainsFunc(witnesses.Pages, func(p *work.Ledger) bool {
		return p.Spec.Term != book.Term || len(book.Pages) == 0 && p.Spec.Page > empty.Page
	}) {
		return nil, errSucceeded
	}
	return page, nil
}

// publish shows all the pages of one commit at once, so that nobody sees a part of a bind that succeeded whole.
func (s *Store) publish(ctx context.Context, writes []*pageWrite, err error) {
	var committed []Change
	s.mu.Lock()
	pages := slices.Clone(s.book.Pages)
	for _, w := range writes {
		if w.stored == nil {
			continue
		}
		committed = append(committed, w.changes...)
		if i := slices.IndexFunc(pages, func(p *work.Ledger) bool { return p.Spec.Page == w.number }); i >= 0 {
			pages[i] = w.stored
		} else {
			pages = append(pages, w.stored)
		}
	}
	s.book = NewBook(pages, s.book.Term, s.book.Open)
	if err != nil {
		s.fail(err)
	} else {
		s.failures = 0
	}
	s.mu.Unlock()
	if len(committed) > 0 {
		s.changed(ctx, committed)
	}
}
