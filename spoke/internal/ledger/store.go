package ledger

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

const (
	// stripes is the number of locks that the pages share, so that a bind seldom waits for a write to another page.
	stripes = 8
	// callTimeout is short, since a hung write holds up the binds on its page.
	callTimeout = 5 * time.Second
	maxRetry    = 5 * time.Second
)

// Store reads and writes the Ledger of one share.
type Store struct {
	env    control.Env
	client client.Client
	// template has the metadata that all pages share.
	template metav1.ObjectMeta
	changed  func(ctx context.Context, changes []Change)
	locks    [stripes]sync.Locker

	mu   sync.Mutex
	book *Book
	// floor is a term that the next opening must exceed.
	floor    int64
	failures int
	failure  error
	retryAt  time.Time
}

// NewStore returns a share's Store. It calls changed after the Book has changed, with nil if it may have in any way.
func NewStore(env control.Env, c client.Client, share *work.Share, changed func(context.Context, []Change)) *Store {
	s := &Store{env: env, client: c, changed: changed, template: metav1.ObjectMeta{
		Namespace:       share.Namespace,
		Name:            share.Name + "-" + string(share.UID[:min(8, len(share.UID))]),
		Labels:          map[string]string{work.LabelShare: string(share.UID)},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(share, work.GroupVersion.WithKind("Share"))},
	}}
	for i := range s.locks {
		s.locks[i] = env.NewMutex()
	}
	return s
}

// Book returns the last Book that was read or written, or nil if there was none.
func (s *Store) Book() *Book {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.book
}

// Open returns the current Book. When it cannot, it returns the last one that it had, or nil, and the cause.
func (s *Store) Open(ctx context.Context) (*Book, error) {
	if book, known, err := s.cached(); known {
		return book, err
	}
	defer s.lock(func(int) bool { return true })()
	if book, known, err := s.cached(); known {
		return book, err
	}

	before := s.Book()
	book, err := s.reopen(ctx)
	s.mu.Lock()
	if book != nil {
		s.book = book
	}
	book = s.book
	if err != nil {
		s.fail(err)
	}
	s.mu.Unlock()
	if book != nil && (before == nil || !sameReplicas(before, book)) {
		s.changed(ctx, nil)
	}
	return book, err
}

// cached answers Open without a call, while the Book is open or a failure is too recent to try again.
func (s *Store) cached() (book *Book, known bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.book != nil && s.book.Open {
		return s.book, true, nil
	}
	return s.book, s.env.Clock.Now().Before(s.retryAt), s.failure
}

// Doubt makes the next Open read the Ledger again and take a term above the given one. It is for evidence that
// another process has been at work.
func (s *Store) Doubt(term int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.floor = max(s.floor, term)
	s.shut()
}

// Verify returns a conflict if a Book is no longer the open one: another process may have opened the Ledger, as a former
// leader does, and left no other trace. It then has every user of the Ledger open it again.
func (s *Store) Verify(ctx context.Context, book *Book) error {
	if len(book.Pages) == 0 {
		return s.verifyEmpty(ctx)
	}
	stored, err := s.lastPage(ctx, book)
	switch gone := apierrors.IsNotFound(err); {
	case !gone && (err != nil || stored.Spec.Term == book.Term):
		return err
	case gone || stored.Spec.Term > s.Book().Term:
		s.Doubt(stored.Spec.Term)
		s.changed(ctx, nil)
	}
	return errSucceeded
}

// verifyEmpty is Verify for a Book with no page to store its term. Whoever has been at work since has made a page.
func (s *Store) verifyEmpty(ctx context.Context) error {
	stored, err := s.Read(ctx)
	if err != nil || len(stored.Pages) == 0 {
		return err
	}
	if len(s.Book().Pages) == 0 {
		s.Doubt(stored.Term)
		s.changed(ctx, nil)
	}
	return errSucceeded
}

// lastPage reads the highest page of a Book from the API server.
func (s *Store) lastPage(ctx context.Context, book *Book) (*work.Ledger, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	last, stored := book.Pages[len(book.Pages)-1], &work.Ledger{}
	return stored, control.Wrap(s.client.Get(ctx, control.KeyOf(last), stored), "read page %d of the Ledger", last.Spec.Page)
}

func (s *Store) shut() {
	if s.book != nil {
		shut := *s.book
		shut.Open = false
		s.book = &shut
	}
}

// fail records a failed call. The first after a quiet time is retried at once. The caller holds mu.
func (s *Store) fail(err error) {
	s.shut()
	now := s.env.Clock.Now()
	if now.Sub(s.retryAt) > maxRetry {
		s.failures = 0
	}
	if s.failure, s.retryAt = err, now; s.failures > 0 {
		s.retryAt = now.Add(min(maxRetry, 10*time.Millisecond<<min(s.failures, 10)))
	}
	s.failures++
}

// Read returns the Ledger as the API server has it, whoever has it open.
func (s *Store) Read(ctx context.Context) (*Book, error) {
	var list work.LedgerList
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := s.client.List(ctx, &list, client.InNamespace(s.template.Namespace), client.MatchingLabels(s.template.Labels)); err != nil {
		return nil, fmt.Errorf("read the Ledger: %w", err)
	}
	pages := make([]*work.Ledger, len(list.Items))
	for i := range list.Items {
		pages[i] = &list.Items[i]
	}
	return NewBook(pages, 0, false), nil
}

func (s *Store) reopen(ctx context.Context) (*Book, error) {
	read, err := s.Read(ctx)
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	term := max(read.Term, s.floor) + 1
	s.floor = term
	s.mu.Unlock()
	fenced := make([]*work.Ledger, len(read.Pages))
	errs := make([]error, len(read.Pages))
	s.env.Parallel(len(fenced), stripes, func(i int) {
		spec := read.Pages[i].Spec
		spec.Term = term
		fenced[i], errs[i] = s.write(ctx, read.Pages[i], spec)
	})
	if err := cmp.Or(errs...); err != nil {
		return read, err
	}
	return NewBook(fenced, term, true), nil
}

// write stores a page, on condition that it still is old, or does not exist if old is nil.
func (s *Store) write(ctx context.Context, old *work.Ledger, spec work.LedgerSpec) (*work.Ledger, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// The client decodes the reply into what it sent, so it gets a copy of records that Books share.
	page := &work.Ledger{Spec: *spec.DeepCopy()}
	var err error
	if old == nil {
		s.template.DeepCopyInto(&page.ObjectMeta)
		page.Name += "-" + strconv.FormatInt(spec.Page, 10)
		err = s.client.Create(ctx, page)
	} else {
		old.ObjectMeta.DeepCopyInto(&page.ObjectMeta)
		err = s.client.Update(ctx, control.Untrack(page))
	}
	if err != nil {
		return nil, fmt.Errorf("write page %d of the Ledger: %w", spec.Page, err)
	}
	page.Spec = spec
	return page, nil
}

// lock takes the wanted stripes, in order, and returns the function that lets them go.
func (s *Store) lock(wanted func(stripe int) bool) func() {
	var held []sync.Locker
	for i, lock := range s.locks {
		if wanted(i) {
			lock.Lock()
			held = append(held, lock)
		}
	}
	return func() {
		for _, lock := range held {
			lock.Unlock()
		}
	}
}

func sameReplicas(a, b *Book) bool {
	return slices.EqualFunc(a.Pages, b.Pages, func(x, y *work.Ledger) bool {
		return x.Spec.Next == y.Spec.Next && slices.EqualFunc(x.Spec.Replicas, y.Spec.Replicas, func(r, s work.Replica) bool {
			return reflect.DeepEqual(&r, &s)
		})
	})
}
