package ui

import (
	"path"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

const (
	// maxSamples bounds each series. When they are used up, each pair becomes one sample that covers twice the time.
	maxSamples = 240
	// maxSilence is the longest that a sample is taken to hold without a newer one, as while a laptop sleeps.
	maxSilence = 30 * time.Second
	// wholeFleet names the series of all Pools together.
	wholeFleet = ""
)

// sample is the worst that was seen in one step of time, so that a short shortage still shows in a long history.
type sample struct {
	// Known is false while the view was out of date, the hub was not deciding, or the Pool did not exist.
	Known   bool  `json:"known"`
	Idle    int32 `json:"idle"`
	Claimed int32 `json:"claimed"`
	Waiting int32 `json:"waiting"`
	// Moved counts the replicas that moved between members.
	Moved int32 `json:"moved,omitempty"`
}

func (a sample) merge(b sample) sample {
	switch {
	case !a.Known:
		a, b = b, a
	case b.Known:
		a.Idle, a.Claimed, a.Waiting = min(a.Idle, b.Idle), max(a.Claimed, b.Claimed), max(a.Waiting, b.Waiting)
	}
	a.Moved += b.Moved
	return a
}

// samplesOf returns a sample for the fleet and one for each Pool, with the moves that the snapshot before did not have.
func samplesOf(before, s *snapshot) map[string]sample {
	known := s.stale == nil && !s.undecided()
	seen := map[string][]atoll.Move{}
	if before == nil {
		before = s
	}
	for _, pool := range before.objects.Pools {
		seen[path.Join(pool.Namespace, pool.Name)] = pool.Status.Moves
	}
	samples, fleet := map[string]sample{}, sample{Known: known, Idle: s.Totals.Idle, Claimed: s.Totals.Claimed, Waiting: s.Totals.Waiting}
	for _, pool := range s.objects.Pools {
		name, status := path.Join(pool.Namespace, pool.Name), &pool.Status
		own := sample{Known: known, Idle: status.AvailableReplicas, Claimed: status.ClaimedReplicas, Waiting: status.WaitingReplicas}
		for _, move := range status.Moves {
			if !slices.Contains(seen[name], move) {
				own.Moved += move.Replicas
			}
		}
		samples[name], fleet.Moved = own, fleet.Moved+own.Moved
	}
	samples[wholeFleet] = fleet
	return samples
}

// history has the samples of the whole time since the first, in series that share their steps.
type history struct {
	start, latest time.Time
	step          time.Duration
	series        map[string]series
}

type series struct {
	samples []sample
	// last is the latest sample as it was recorded, which holds until the next.
	last sample
}

// record adds a sample to each series, and forgets the series that get none.
func (h *history) record(now time.Time, samples map[string]sample) {
	// Only the wall clock goes on while the machine sleeps.
	now = now.Round(0)
	if h.step == 0 {
		h.start, h.latest, h.step = now, now, time.Second
	}
	if now.Before(h.latest) {
		now = h.latest
	}
	for now.Sub(h.start)/h.step >= maxSamples {
		h.coarsen()
	}
	index, next := int(now.Sub(h.start)/h.step), make(map[string]series, len(samples))
	for name, latest := range samples {
		s := h.series[name]
		if s.last.Moved = 0; now.Sub(h.latest) > maxSilence {
			s.last = sample{}
		}
		for len(s.samples) < index {
			s.samples = append(s.samples, s.last)
		}
		if len(s.samples) == index {
			s.samples = append(s.samples, sample{})
		}
		s.samples[index], s.last = s.samples[index].merge(latest), latest
		next[name] = s
	}
	h.series, h.latest = next, now
}

func (h *history) coarsen() {
	h.step *= 2
	for name, s := range h.series {
		halved := make([]sample, (len(s.samples)+1)/2)
		for i, one := range s.samples {
			halved[i/2] = halved[i/2].merge(one)
		}
		h.series[name] = series{halved, s.last}
	}
}

// chart is one series, as the page draws it.
type chart struct {
	Start       time.Time `json:"start"`
	StepSeconds float64   `json:"stepSeconds"`
	Samples     []sample  `json:"samples"`
}

func (h *history) chart(name string) *chart {
	s, ok := h.series[name]
	if !ok {
		return nil
	}
	return &chart{Start: h.start, StepSeconds: h.step.Seconds(), Samples: slices.Clone(s.samples)}
}
