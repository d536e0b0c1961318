package suspicion

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

const period = 20 * time.Second

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func ago(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }

// silentFor returns a snapshot of Ready nodes named a, b and so on, each last heard from some seconds ago.
func silentFor(seconds ...int) *snapshot {
	s := &snapshot{total: len(seconds), periods: []time.Duration{period}, now: now}
	for i, n := range seconds {
		s.nodes = append(s.nodes, node{name: string(rune('a' + i)), heard: ago(n), ready: true})
	}
	return s
}

func TestJudge(t *testing.T) {
	type result struct {
		Suspected, Dead []string
		Reads           int
		Cleared         bool
		WakeIn          time.Duration
	}
	suspecting := func(s *snapshot) {
		s.last.ByPeriod = map[time.Duration]cluster.Suspicion{period: {Nodes: sets.New("a")}}
	}
	givenUp := func(s *snapshot) { s.nodes[0].ready, s.nodes[0].givenUpAt = false, ago(1) }
	for name, tc := range map[string]struct {
		silent []int
		given  func(*snapshot)
		want   result
	}{
		"waits for the oldest heartbeat to go stale":   {silent: []int{9, 2, 5}, want: result{WakeIn: 11 * time.Second}},
		"suspects a silent node after reading it":      {silent: []int{20, 2, 5}, want: result{Suspected: []string{"a"}, Reads: 1, WakeIn: 15 * time.Second}},
		"reads a suspected node no more":               {silent: []int{30, 2, 5}, given: suspecting, want: result{Suspected: []string{"a"}, WakeIn: 15 * time.Second}},
		"clears a node that has renewed":               {silent: []int{0, 2, 5}, given: suspecting, want: result{Cleared: true, WakeIn: 15 * time.Second}},
		"suspects none with a period of 0s":            {silent: []int{60, 2, 5}, given: func(s *snapshot) { s.periods = []time.Duration{0} }},
		"suspects none that has no Lease":              {given: func(s *snapshot) { s.total = 2 }},
		"suspects both nodes of a member of two":       {silent: []int{20, 25}, want: result{Suspected: []string{"a", "b"}, Reads: 2}},
		"suspects half of a member of four":            {silent: []int{20, 25, 1, 1}, want: result{Suspected: []string{"a", "b"}, Reads: 2, WakeIn: 19 * time.Second}},
		"suspects the only node that has a Lease":      {silent: []int{20}, given: func(s *snapshot) { s.total = 5 }, want: result{Suspected: []string{"a"}, Reads: 1}},
		"stands down for two of three":                 {silent: []int{20, 25, 1}, want: result{WakeIn: 19 * time.Second}},
		"and then clears what it suspected":            {silent: []int{40, 25, 1}, given: suspecting, want: result{Cleared: true, WakeIn: 19 * time.Second}},
		"waits while most seem to be falling silent":   {silent: []int{20, 12, 1}, want: result{WakeIn: time.Second}},
		"but clears no node for that":                  {silent: []int{30, 12, 1}, given: suspecting, want: result{Suspected: []string{"a"}, WakeIn: 8 * time.Second}},
		"does not stand down for nodes long NotReady":  {silent: []int{900, 20, 1}, given: func(s *snapshot) { s.nodes[0].ready = false }, want: result{Suspected: []string{"b"}, Reads: 1, WakeIn: 19 * time.Second}},
		"gives the last to return half a period":       {silent: []int{60, 0, 0}, given: func(s *snapshot) { s.last.pauses = map[time.Duration]pause{period: {active: true}} }, want: result{WakeIn: 10 * time.Second}},
		"suspects none when reads have just failed":    {silent: []int{60}, given: func(s *snapshot) { s.blind = true }, want: result{Reads: 1}},
		"nor for half a period once they succeed":      {silent: []int{60}, given: func(s *snapshot) { s.readableAt = ago(4) }, want: result{WakeIn: 6 * time.Second}},
		"reads the Lease of a node that was given up":  {silent: []int{50}, given: func(s *snapshot) { suspecting(s); givenUp(s) }, want: result{Dead: []string{"a"}, Reads: 1}},
		"unless it has been heard from since":          {silent: []int{0}, given: givenUp},
		"or its own kubelet says that it is not Ready": {silent: []int{5}, given: func(s *snapshot) { s.nodes[0].ready = false }},
		"or the period is 0s":                          {silent: []int{50}, given: func(s *snapshot) { givenUp(s); s.periods = []time.Duration{0} }},
	} {
		t.Run(name, func(t *testing.T) {
			s := silentFor(tc.silent...)
			if tc.given != nil {
				tc.given(s)
			}
			unconfirmed := judge(s)
			if news := unconfirmed.ByPeriod[period].Nodes.Difference(s.last.ByPeriod[period].Nodes); news.Len()+len(unconfirmed.Deaths) > 0 {
				t.Errorf("with nothing confirmed, the verdict is %+v", unconfirmed.Silences)
			}
			s.confirmed = sets.New(unconfirmed.doubts...)
			v := judge(s)
			suspected, _ := v.Suspected()
			got := result{Suspected: sets.List(suspected), Dead: slices.Sorted(maps.Keys(v.Deaths)), Reads: len(s.confirmed), Cleared: v.ByPeriod[period].ClearedAt.Equal(now)}
			if !v.wakeAt.IsZero() {
				got.WakeIn = v.wakeAt.Sub(now)
			}
			if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEachPeriodHasItsOwnSuspects(t *testing.T) {
	s := silentFor(25, 70, 1, 1, 1)
	s.periods = []time.Duration{period, time.Minute}
	s.confirmed = sets.New(judge(s).doubts...)
	v := judge(s)
	if bySome, byAll := v.Suspected(); !bySome.Equal(sets.New("a", "b")) || !byAll.Equal(sets.New("b")) {
		t.Errorf("some share suspects %v, and all suspect %v", sets.List(bySome), sets.List(byAll))
	}
}
