package ui

import (
	"cmp"
	"path"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
)

// A failed Claim stays on the page for failureMemory, even if it is deleted, as long as there are at most maxFailures.
const (
	failureMemory = time.Hour
	maxFailures   = 10_000
)

// snapshot is one Update, made ready for any number of pages to read at once.
type snapshot struct {
	overview.Overview
	options Options
	// objects also has the failed Claims that have been deleted, and deleted has their names.
	objects  overview.Objects
	deleted  map[string]bool
	failures []failure
	concerns []concern
	stale    *staleness
	received time.Time
}

// staleness says why the objects may be out of date.
type staleness struct {
	Why    string    `json:"why"`
	Detail string    `json:"detail"`
	Since  time.Time `json:"since"`
}

// failure is a Claim that has failed lately.
type failure struct {
	claim   *atoll.Claim
	at      time.Time
	deleted bool
}

// newSnapshot takes over from the snapshot before, which is nil at first, what the Update no longer shows.
func newSnapshot(options Options, before *snapshot, update source.Update) *snapshot {
	if before == nil {
		before = &snapshot{objects: update.Objects}
	}
	s := &snapshot{options: options, objects: update.Objects, deleted: map[string]bool{}, failures: recentFailures(before.failures, update)}
	s.objects.Claims = slices.Clip(s.objects.Claims)
	for _, f := range s.failures {
		if f.deleted {
			s.objects.Claims, s.deleted[path.Join(f.claim.Namespace, f.claim.Name)] = append(s.objects.Claims, f.claim), true
		}
	}
	if update.Stale != nil {
		s.stale = &staleness{Why: source.Outage(update.Stale), Detail: update.Stale.Error(), Since: before.objects.Now}
		if before.stale != nil {
			s.stale.Since = before.stale.Since
		}
	}
	s.Overview = overview.Build(s.objects)
	s.concerns = concernsOf(&s.Overview, s.failures)
	return s
}

// recentFailures returns the newest first. A Claim that is made anew under the same name ends the memory of the old one.
func recentFailures(before []failure, update source.Update) (failures []failure) {
	byName := map[[2]string]failure{}
	note := func(claim *atoll.Claim, deleted bool) {
		key := [2]string{claim.Namespace, claim.Name}
		if claim.Status.Phase != atoll.ClaimFailed {
			delete(byName, key)
			return
		}
		at := claim.CreationTimestamp.Time
		if claim.Status.FinishedAt != nil {
			at = claim.Status.FinishedAt.Time
		}
		byName[key] = failure{claim, at, deleted}
	}
	for _, f := range before {
		note(f.claim, true)
	}
	for _, claim := range update.Failed {
		note(claim, true)
	}
	for _, claim := range update.Claims {
		note(claim, false)
	}
	for _, f := range byName {
		if update.Now.Sub(f.at) < failureMemory {
			failures = append(failures, f)
		}
	}
	slices.SortFunc(failures, func(a, b failure) int {
		return cmp.Or(b.at.Compare(a.at), cmp.Compare(a.claim.Namespace, b.claim.Namespace), cmp.Compare(a.claim.Name, b.claim.Name))
	})
	return failures[:min(len(failures), maxFailures)]
}

func (s *snapshot) scope() string {
	return s.options.Cluster + " · " + cmp.Or(s.options.Namespace, "all namespaces")
}

func (s *snapshot) undecided() bool { return s.Hub != nil && s.Hub.State == overview.HubNotDeciding }
