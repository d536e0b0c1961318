package control

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Fact is an object whose cached state, or absence, a plan will not act on until the API server has confirmed it.
type Fact struct {
	kind reflect.Type
	key  Key
	// basis is what made the plan ask, such as the UID that it expected. A read confirms nothing for another basis.
	basis string
}

// FactOf returns the Fact about an object of the kind T.
func FactOf[T Object](key Key, basis string) Fact { return Fact{reflect.TypeFor[T](), key, basis} }

// Facts is a set of facts that have been confirmed. Nil is the empty set.
type Facts = sets.Set[Fact]

const (
	confirmLimit = 16
	// confirmRounds bounds the plans of one pass, since each read may raise a new question.
	confirmRounds = 4
)

var errUnconfirmed = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("the objects kept changing while they were confirmed"))

// Confirm calls decide, reads the facts that it returns into their tables, and calls it again, until it returns none
// that is new. Each call must take a fresh snapshot, and plan nothing that rests on a fact that is not confirmed. So the
// last plan is safe to apply even with an error, which says that some of its facts could not be read.
func Confirm(ctx context.Context, env Env, tables []Feed, decide func(confirmed Facts) []Fact) error {
	var confirmed, asked Facts
	var failure error
	lists := listCount(tables)
	for round := 1; ; round++ {
		facts := decide(confirmed)
		if now := listCount(tables); now != lists {
			// A list replaces what was read, with a state that may be older or of another cluster.
			lists, confirmed, asked = now, nil, nil
			facts = decide(nil)
		}
		var open []Fact
		for _, fact := range facts {
			if asked == nil {
				confirmed, asked = Facts{}, Facts{}
			}
			if !asked.Has(fact) {
				open, asked = append(open, fact), asked.Insert(fact)
			}
		}
		if len(open) == 0 {
			return failure
		}
		if round == confirmRounds {
			return errors.Join(failure, errUnconfirmed)
		}
		errs := make([]error, len(open))
		env.Parallel(len(open), confirmLimit, func(i int) {
			table := slices.IndexFunc(tables, func(t Feed) bool { return t.holds() == open[i].kind })
			errs[i] = tables[table].confirm(ctx, open[i])
		})
		for i, err := range errs {
			if failure = cmp.Or(failure, err); err == nil {
				confirmed.Insert(open[i])
			}
		}
	}
}

func listCount(tables []Feed) (n int) {
	for _, table := range tables {
		n += table.listCount()
	}
	return n
}

func (t *Table[T]) holds() reflect.Type { return reflect.TypeFor[T]() }

// confirm reads a fact's object, unless its basis is the UID of one that the watch saw deleted. That is the server's word already.
func (t *Table[T]) confirm(ctx context.Context, fact Fact) error {
	t.mu.RLock()
	departed := t.departed.has(types.UID(fact.basis))
	t.mu.RUnlock()
	if departed && fact.basis != "" {
		return nil
	}
	_, err := t.Refresh(ctx, fact.key)
	return Wrap(err, "confirm %s %s", t.holds().Elem().Name(), fact.key)
}

// recent holds at least the last recentSize UIDs that were added, and at most twice as many.
type recent struct{ newer, older sets.Set[types.UID] }

const recentSize = 256

func (r *recent) add(uid types.UID) {
	if r.newer == nil || r.newer.Len() == recentSize {
		r.older, r.newer = r.newer, sets.New[types.UID]()
	}
	r.newer.Insert(uid)
}

func (r *recent) has(uid types.UID) bool { return r.newer.Has(uid) || r.older.Has(uid) }
