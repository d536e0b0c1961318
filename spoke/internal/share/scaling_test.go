package share

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
)

// parse reads one replica from each letter, oldest first: n is new and o outdated, c is on a cordoned node, and a
// capital is Ready.
func parse(letters string) (idle []idleReplica) {
	for i, l := range letters {
		lower := l | ' '
		idle = append(idle, idleReplica{Serial: int64(i), Ready: l != lower, Running: true, Outdated: lower == 'o', Leaving: lower == 'c'})
	}
	return idle
}

func TestResize(t *testing.T) {
	for name, tc := range map[string]struct {
		idle   string
		want   int
		budget work.Budget
		plan   resizing
	}{
		"fills":                              {"Nn", 4, work.Budget{}, resizing{Add: 2}},
		"removes unready, then newest":       {"nNNN", 2, work.Budget{}, resizing{Remove: []int64{0, 3}}},
		"keeps outdated ones without budget": {"OOO", 3, work.Budget{}, resizing{}},
		"surges":                             {"OOO", 3, work.Budget{Surge: 1}, resizing{Add: 1}},
		"waits for the surge to be Ready":    {"OOOn", 3, work.Budget{Surge: 1}, resizing{}},
		"goes on once it is":                 {"OOON", 3, work.Budget{Surge: 1}, resizing{Remove: []int64{2}, Add: 1}},
		"spends unavailability":              {"OOO", 3, work.Budget{Unavailable: 1}, resizing{Remove: []int64{2}, Add: 1}},
		"stalls on a bad revision":           {"OOn", 3, work.Budget{Unavailable: 1}, resizing{}},
		"rolls a bad revision back at once":  {"NNoo", 3, work.Budget{Surge: 1}, resizing{Remove: []int64{3, 2}, Add: 1}},
		"replaces one on a cordoned node":    {"CN", 2, work.Budget{}, resizing{Add: 1}},
		"keeps it while that starts":         {"CNn", 2, work.Budget{}, resizing{}},
		"removes it when that is Ready":      {"CNN", 2, work.Budget{}, resizing{Remove: []int64{0}}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.plan, resize(parse(tc.idle), tc.want, tc.budget)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestARolloutStaysWithinItsBudgetAndEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.IntRange(1, 20).Draw(t, "want")
		budget := work.Budget{Unavailable: rapid.Int32Range(0, 3).Draw(t, "unavailable")}
		budget.Surge = rapid.Int32Range(int32(control.OneIf(budget.Unavailable == 0)), 3).Draw(t, "surge")
		idle := parse(string(slices.Repeat([]byte("O"), want)))
		serial := int64(want)
		for step := 0; len(idle) != want || slices.ContainsFunc(idle, func(r idleReplica) bool { return r.Outdated || !r.Ready }); step++ {
			plan := resize(slices.Clone(idle), want, budget)
			idle = slices.DeleteFunc(idle, func(r idleReplica) bool { return slices.Contains(plan.Remove, r.Serial) })
			for range plan.Add {
				idle, serial = append(idle, idleReplica{Serial: serial}), serial+1
			}
			ready := 0
			for _, r := range idle {
				ready += control.OneIf(r.Ready)
			}
			if ready < want-int(budget.Unavailable) || len(idle) > want+int(budget.Surge) || step > 4*want {
				t.Fatalf("step %d has %d replicas, %d Ready", step, len(idle), ready)
			}
			if i := slices.IndexFunc(idle, func(r idleReplica) bool { return !r.Ready }); i >= 0 {
				idle[i].Ready = true
			}
		}
	})
}
