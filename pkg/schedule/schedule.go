// Package schedule says which of a Pool's schedules is active, and what the Pool's size is under it. The answer follows from
// the time alone, so a hub that restarts needs no record of what has begun.
//
// It is not part of Atoll's Go API.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Table is a Pool's schedules, parsed.
type Table []entry

type entry struct {
	name string
	// starts goes by what the zone's clocks show, which it is given as if that were UTC.
	starts   *cron.SpecSchedule
	zone     *time.Location
	duration time.Duration
}

// Parse returns the schedules that are valid, and an error that names the first that is not.
func Parse(schedules []atoll.Schedule) (table Table, first error) {
	for i := range schedules {
		if e, err := parse(&schedules[i]); err != nil {
			first = cmp.Or(first, fmt.Errorf("spec.schedules[%d].%w", i, err))
		} else {
			table = append(table, e)
		}
	}
	return table, first
}

func parse(s *atoll.Schedule) (entry, error) {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil || zone == time.Local {
		return entry{}, fmt.Errorf("timeZone: %q is no time zone: write one such as Europe/Berlin", s.TimeZone)
	}
	starts, err := parseStart(strings.TrimSpace(s.Start))
	if err != nil {
		return entry{}, fmt.Errorf("start: %q cannot be used, since %w: write minute, hour, day, month and weekday, such as \"0 8 * * 1-5\"", s.Start, err)
	}
	return entry{s.Name, starts, zone, s.Duration.Duration}, nil
}

func parseStart(text string) (*cron.SpecSchedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("the zone belongs in timeZone")
	}
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, fmt.Errorf("it is no cron expression (%w)", err)
	}
	starts, byClock := parsed.(*cron.SpecSchedule)
	if !byClock || starts.Next(time.Unix(0, 0).UTC()).IsZero() {
		return nil, errors.New("it names no time that ever comes")
	}
	starts.Location = time.UTC
	return starts, nil
}

// At returns the name of the first schedule that is active, or "", and the first moment at which that may change.
func (t Table) At(now time.Time) (active string, changesAt time.Time) {
	for i := range t {
		e := &t[i]
		start := e.startAfter(now.Add(-e.duration))
		if !start.IsZero() && !start.After(now) {
			return e.name, control.Earliest(changesAt, start.Add(e.duration))
		}
		changesAt = control.Earliest(changesAt, start)
	}
	return "", changesAt
}

// startAfter returns the first start after a moment. A start is when the zone's clocks first reach its time: so it comes once
// when they are set back, and at the change when they skip it. The cron library alone would have it twice, and not at all.
func (e *entry) startAfter(moment time.Time) time.Time {
	for shown := e.starts.Next(e.clock(moment)); !shown.IsZero(); shown = e.starts.Next(shown) {
		if start := e.firstReached(shown); start.After(moment) {
			return start
		}
	}
	return time.Time{}
}

// clock returns what the zone's clocks show at a moment.
func (e *entry) clock(moment time.Time) time.Time {
	_, offset := moment.In(e.zone).Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}

func (e *entry) firstReached(shown time.Time) time.Time {
	for from := shown.Add(-24 * time.Hour); ; {
		reached := from.Add(max(0, shown.Sub(e.clock(from))))
		if _, from = from.In(e.zone).ZoneBounds(); from.IsZero() || reached.Before(from) {
			return reached
		}
	}
}

// Apply returns a spec as it is under one of its schedules. With the name of none, that is the spec itself.
func Apply(spec *atoll.PoolSpec, name string) *atoll.PoolSpec {
	i := slices.IndexFunc(spec.Schedules, func(s atoll.Schedule) bool { return s.Name == name })
	if i < 0 {
		return spec
	}
	under, s := *spec, &spec.Schedules[i]
	under.Replicas = cmp.Or(s.Replicas, spec.Replicas)
	if over := s.Buffer; over != nil {
		b := ptr.Deref(spec.Buffer, atoll.Buffer{})
		b.Min, b.Percent, b.ScaleDownDelay = ptr.Deref(over.Min, b.Min), ptr.Deref(over.Percent, b.Percent), cmp.Or(over.ScaleDownDelay, b.ScaleDownDelay)
		if b.Max != nil {
			b.Max = new(max(*b.Max, b.Min))
		}
		b.Max, under.Buffer = cmp.Or(over.Max, b.Max), &b
	}
	return &under
}
