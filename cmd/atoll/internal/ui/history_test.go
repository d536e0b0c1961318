package ui

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var dawn = time.Date(2030, 1, 1, 6, 0, 0, 0, time.UTC)

func TestALongHistoryStaysSmallAndKeepsAShortShortage(t *testing.T) {
	var h history
	for second := 0; second <= 24*3600; second += 2 {
		s := sample{Known: true, Idle: 10, Claimed: 2}
		if second == 100 {
			s = sample{Known: true, Claimed: 12, Waiting: 5, Moved: 3}
		}
		h.record(dawn.Add(time.Duration(second)*time.Second), map[string]sample{wholeFleet: s})
	}
	c := h.chart(wholeFleet)
	if covered := c.StepSeconds * float64(len(c.Samples)); len(c.Samples) > maxSamples || covered < 24*3600 || !c.Start.Equal(dawn) {
		t.Errorf("%d samples cover %v seconds from %v", len(c.Samples), covered, c.Start)
	}
	if diff := cmp.Diff([]sample{{Known: true, Claimed: 12, Waiting: 5, Moved: 3}, {Known: true, Idle: 10, Claimed: 2}}, c.Samples[:2]); diff != "" {
		t.Error(diff)
	}
}

func TestTheHistoryHasAGapWhereNothingWasKnown(t *testing.T) {
	up, down := sample{Known: true, Idle: 1}, sample{}
	var h history
	h.record(dawn, map[string]sample{wholeFleet: {Known: true, Idle: 1, Moved: 2}, "gone": up})
	h.record(dawn.Add(2*time.Second), map[string]sample{wholeFleet: down})
	h.record(dawn.Add(4*time.Second), map[string]sample{wholeFleet: up, "new": up})
	// The clock is set back, and then the machine sleeps.
	h.record(dawn.Add(-time.Hour), map[string]sample{wholeFleet: up, "new": up})
	h.record(dawn.Add(time.Minute), map[string]sample{wholeFleet: up, "new": up})

	asleep := append(make([]sample, 55), up)
	for name, want := range map[string][]sample{
		wholeFleet: append([]sample{{Known: true, Idle: 1, Moved: 2}, up, down, down, up}, asleep...),
		"new":      append([]sample{down, down, down, down, up}, asleep...),
	} {
		if diff := cmp.Diff(want, h.chart(name).Samples); diff != "" {
			t.Errorf("series %q: %s", name, diff)
		}
	}
	if h.chart("gone") != nil {
		t.Error("the series of a Pool that is gone is kept")
	}
}
