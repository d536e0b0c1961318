package ocm

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
)

// selection is a set of clusters whose additions count at once and whose removals count only after a grace period.
//
// OCM writes a Placement's result in pages, one by one, so a cluster that moves between two is briefly in neither. The
// times are not stored: a restarted hub waits a whole period again, which can only delay a removal.
type selection struct {
	// source is the UID of the Placement, if any. One that is made again inherits no history.
	source   types.UID
	selected sets.Set[string]
	// leaving holds the end of the grace period of each cluster that is in one.
	leaving map[string]time.Time
	// newUntil is the end of the first grace period. Until then any cluster that is missing may be between two pages.
	newUntil time.Time
}

// observe returns the selection after these clusters were seen to be selected. The receiver is nil the first time.
func (s *selection) observe(source types.UID, selected sets.Set[string], now time.Time, grace time.Duration) *selection {
	if s == nil || s.source != source {
		s = &selection{newUntil: now.Add(grace)}
	}
	next := &selection{source: source, selected: selected, leaving: map[string]time.Time{}}
	if s.newUntil.After(now) {
		next.newUntil = s.newUntil
	}
	maps.Copy(next.leaving, s.leaving)
	for name := range s.selected.Difference(selected) {
		next.leaving[name] = now.Add(grace)
	}
	maps.DeleteFunc(next.leaving, func(name string, until time.Time) bool { return selected.Has(name) || !until.After(now) })
	return next
}

// verdict says whether a cluster is selected. A nil selection stands for a missing Placement, which decides nothing.
func (s *selection) verdict(cluster string) placement.Verdict {
	switch {
	case s == nil:
		return placement.Undecided
	case s.selected.Has(cluster):
		return placement.Admitted
	case !s.newUntil.IsZero() || !s.leaving[cluster].IsZero():
		return placement.Undecided
	default:
		return placement.Refused
	}
}

// deadline is when a verdict next changes by itself, or zero.
func (s *selection) deadline() time.Time {
	first := s.newUntil
	for _, until := range s.leaving {
		first = control.Earliest(first, until)
	}
	return first
}

func (s *selection) equal(other *selection) bool {
	return s.selected.Equal(other.selected) && s.newUntil.Equal(other.newUntil) && maps.EqualFunc(s.leaving, other.leaving, time.Time.Equal)
}
