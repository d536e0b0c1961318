package rollout

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Each case starts from three members of four idle replicas, none of which has been given the new revision.
func TestPlan(t *testing.T) {
	step := func(unavailable, surge int32) Step {
		return Step{Update: true, Budget: work.Budget{Unavailable: unavailable, Surge: surge}}
	}
	oneByOne := atoll.Rollout{MaxMembers: ptr.To[int32](1)}
	surgeOnly := atoll.Rollout{MaxUnavailable: ptr.To(intstr.FromInt32(0)), MaxSurge: ptr.To(intstr.FromInt32(1))}
	lastIsFull := func(m []Member) { m[0].Current, m[1].Current, m[1].Spare, m[2].Room = true, true, 4, 0 }
	for name, tc := range map[string]struct {
		rules   atoll.Rollout
		given   func([]Member)
		want    []Step
		noSurge bool
	}{
		"the fleet's allowance is divided": {want: []Step{step(1, 1), step(1, 1), step(1, 1)}},
		"paused":                           {rules: atoll.Rollout{Paused: true}, want: []Step{{}, {}, {}}},
		"maxMembers":                       {rules: oneByOne, want: []Step{step(3, 3), {}, {}}},
		"a member that is not Ready keeps its turn": {
			rules: oneByOne, want: []Step{{}, step(3, 3), {}},
			given: func(m []Member) { m[1].Current, m[1].Unready, m[1].Budget = true, 3, step(3, 3).Budget },
		},
		"one that is passes it on": {
			rules: oneByOne, want: []Step{{}, step(3, 3), {}},
			given: func(m []Member) { m[0].Current, m[0].Budget = true, step(3, 3).Budget },
		},
		"a silent one holds up nobody": {
			rules: oneByOne, want: []Step{{}, step(2, 2), {}},
			given: func(m []Member) { m[0].Reporting, m[0].Budget = false, step(3, 3).Budget },
		},
		"replicas that are unready elsewhere count": {
			rules: oneByOne, given: func(m []Member) { m[2].Unready = 2 }, want: []Step{step(1, 3), {}, {}},
		},
		"its own unready replicas do not raise a member's allowance": {
			rules: atoll.Rollout{MaxMembers: ptr.To[int32](1), MaxUnavailable: ptr.To(intstr.FromInt32(0)), MaxSurge: ptr.To(intstr.FromInt32(1))},
			given: func(m []Member) { m[0].Unready = 2 }, want: []Step{step(0, 1), {}, {}},
		},
		"the surge goes where there is room": {
			rules: surgeOnly, given: func(m []Member) { m[0].Room, m[1].Room = 0, 0 }, want: []Step{{}, {}, step(0, 1)},
		},
		"an updated member runs the surge of a full one": {rules: surgeOnly, given: lastIsFull, want: []Step{{}, {Lend: 1}, {}}},
		"which takes a replica down once that is Ready": {
			rules: surgeOnly, given: func(m []Member) { lastIsFull(m); m[1].Lent, m[1].LentReady = 1, 1 }, want: []Step{{}, {Lend: 1}, step(1, 0)},
		},
		"with no room anywhere the surge is tried all the same": {
			rules: surgeOnly, given: func(m []Member) { lastIsFull(m); m[1].Spare = 0 }, want: []Step{{}, {}, step(0, 1)}, noSurge: true,
		},
		"and moves on when it is stuck and room has come": {
			rules: surgeOnly, want: []Step{{}, {Lend: 1}, {}},
			given: func(m []Member) {
				lastIsFull(m)
				m[2].Current, m[2].Outdated, m[2].Blocked, m[2].Budget.Surge = true, 4, true, 1
			},
		},
		"an allowance that rounds to nothing is one": {
			rules: atoll.Rollout{MaxMembers: ptr.To[int32](1), MaxUnavailable: ptr.To(intstr.FromString("1%")), MaxSurge: ptr.To(intstr.FromInt32(0))},
			want:  []Step{step(1, 0), {}, {}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var members []Member
			for _, name := range []string{"a", "b", "c"} {
				members = append(members, Member{Name: name, Reporting: true, Observed: true, Idle: 4, Room: 4})
			}
			if tc.given != nil {
				tc.given(members)
			}
			got, noSurge := Plan(&tc.rules, "pool", members)
			if diff := cmp.Diff(tc.want, got); diff != "" || noSurge != tc.noSurge {
				t.Errorf("noSurge is %t; steps: %s", noSurge, diff)
			}
		})
	}
}
