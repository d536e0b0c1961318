package ui

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pageSize is how many rows a list has at a time, once it has been opened.
const pageSize = 100

// request is what a page asks for.
type request struct {
	// namespace and name are those of the page's own Pool, member or Claim.
	namespace, name string
	// query has the filter as q, and the number of a page under the name of each list that is open.
	query url.Values
	now   time.Time
	chart func(series string) *chart
}

// filter is words in lower case. A row matches if each is in the text that the page shows of it.
type filter []string

func (r request) filter() filter { return strings.Fields(strings.ToLower(r.query.Get("q"))) }

func (r request) unfiltered() request {
	r.query = maps.Clone(r.query)
	r.query.Del("q")
	return r
}

// missing returns the words that are in none of the texts.
func (f filter) missing(texts ...string) (rest filter) {
	for _, word := range f {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			rest = append(rest, word)
		}
	}
	return rest
}

func (f filter) matches(texts ...string) bool { return len(f.missing(texts...)) == 0 }

// list is the part of some rows that a page shows.
type list[R any] struct {
	// Name is the list's key in the page's address.
	Name string `json:"name"`
	Rows []R    `json:"rows"`
	// Total counts the rows that match the filter, and Hidden those that do not.
	Total  int `json:"total"`
	Hidden int `json:"hidden"`
	// Page counts from 1, and is 0 while the list is closed and shows only its first few rows. Skipped rows come before it.
	Page    int `json:"page"`
	Skipped int `json:"skipped"`
}

// listOf searches all the items, and keeps the first few or the page that is asked for.
// row makes an item's row, and reports whether that matches.
func listOf[T, R any](r request, name string, few int, items []T, row func(*T, filter) (R, bool)) *list[R] {
	l, words := &list[R]{Name: name, Rows: []R{}}, r.filter()
	var matching []*T
	for i := range items {
		if len(words) > 0 {
			if _, ok := row(&items[i], words); !ok {
				continue
			}
		}
		matching = append(matching, &items[i])
	}
	l.Total, l.Hidden = len(matching), len(items)-len(matching)
	if page, err := strconv.Atoi(r.query.Get(name)); err == nil && page > 0 && l.Total > few {
		l.Page = min(page, (l.Total+pageSize-1)/pageSize)
		l.Skipped, few = (l.Page-1)*pageSize, pageSize
	}
	for _, item := range matching[l.Skipped:min(l.Total, l.Skipped+few)] {
		shown, _ := row(item, words)
		l.Rows = append(l.Rows, shown)
	}
	return l
}

// where returns the items that pass a test, and leaves the slice as it is.
func where[T any](items []T, test func(*T) bool) (kept []T) {
	for i := range items {
		if test(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// find returns the first item that passes a test, or nil.
func find[T any](items []T, test func(*T) bool) *T {
	for i := range items {
		if test(&items[i]) {
			return &items[i]
		}
	}
	return nil
}
