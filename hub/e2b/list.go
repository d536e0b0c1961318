package e2b

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxPage = 100

// query chooses a page of sandboxes.
type query struct {
	metadata  map[string]string
	template  string
	since     time.Time
	states    []string
	ascending bool
	limit     int
	// after is the cursor of the last sandbox on the page before.
	after string
}

func parseQuery(values url.Values) (q query, err error) {
	q = query{template: values.Get("template"), ascending: values.Get("order") == "asc", after: values.Get("nextToken")}
	q.states = strings.FieldsFunc(strings.Join(values["state"], ","), func(r rune) bool { return r == ',' })
	if q.limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(maxPage))); err != nil || q.limit < 1 || q.limit > maxPage {
		return q, errorf(http.StatusBadRequest, "the limit must be from 1 to %d", maxPage)
	}
	if since := values.Get("startedAfter"); since != "" {
		if q.since, err = time.Parse(time.RFC3339, since); err != nil {
			return q, errorf(http.StatusBadRequest, "startedAfter must be a time in RFC 3339")
		}
	}
	// The SDKs escape each key and value, and then make a query of them.
	pairs, err := url.ParseQuery(values.Get("metadata"))
	q.metadata = map[string]string{}
	for escaped := range pairs {
		key, badKey := url.PathUnescape(escaped)
		value, badValue := url.PathUnescape(pairs.Get(escaped))
		q.metadata[key], err = value, cmp.Or(err, badKey, badValue)
	}
	if err != nil {
		return q, errorf(http.StatusBadRequest, "the metadata must be a query whose keys and values are escaped: %v", err)
	}
	return q, nil
}

// cursor orders sandboxes by their start. It stays good whatever is created or killed between two pages.
func cursor(s sandboxInfo) string {
	return s.StartedAt.UTC().Format("20060102T150405.000000") + "_" + nameIn(s.SandboxID)
}

func (q *query) compare(a, b string) int {
	if q.ascending {
		return strings.Compare(a, b)
	}
	return strings.Compare(b, a)
}

func (q *query) chooses(s sandboxInfo) bool {
	for key, want := range q.metadata {
		if value, ok := s.Metadata[key]; !ok || value != want {
			return false
		}
	}
	return cmp.Or(q.template, s.TemplateID) == s.TemplateID && !s.StartedAt.Before(q.since) &&
		(len(q.states) == 0 || slices.Contains(q.states, s.State)) && (q.after == "" || q.compare(q.after, cursor(s)) < 0)
}

// page returns the sandboxes that a query chooses, and the token of the next page if there is one.
func (q *query) page(all []sandboxInfo) (page []sandboxInfo, next string) {
	page = slices.DeleteFunc(append([]sandboxInfo{}, all...), func(s sandboxInfo) bool { return !q.chooses(s) })
	slices.SortFunc(page, func(a, b sandboxInfo) int { return q.compare(cursor(a), cursor(b)) })
	if len(page) <= q.limit {
		return page, ""
	}
	return page[:q.limit], cursor(page[q.limit-1])
}

func list(c *caller, w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r.URL.Query())
	if err != nil {
		return err
	}
	claims, err := c.claims.List(r.Context(), labelSandbox+"=true")
	if err != nil {
		return err
	}
	opensPorts, err := c.opensPorts(r.Context(), everyClaim)
	if err != nil {
		return err
	}
	var all []sandboxInfo
	for _, claim := range claims {
		if object := claim.Object(); running(object) {
			all = append(all, c.info(object, opensPorts))
		}
	}
	page, next := q.page(all)
	if next != "" {
		w.Header().Set("X-Next-Token", next)
	}
	reply(w, http.StatusOK, page)
	return nil
}
