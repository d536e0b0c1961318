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
		return Step{true, work.Budget{Unavailable: unavailable, Surge: surge}}
	}
	oneByOne := atoll.Rollout{MaxMembers: ptr.To[int32](1)}
	for name, tc := range map[string]struct {
		rules atoll.Rollout
		given func([]Member)
		want  []Step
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
		"an allowance that rounds to nothing is one": {
			rules: atoll.Rollout{MaxMembers: ptr.To[int32](1), MaxUnavailable: ptr.To(intstr.FromString("1%")), MaxSurge: ptr.To(intstr.FromInt32(0))},
			want:  []Step{step(1, 0), {}, {}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var members []Member
			for _, name := range []string{"a", "b", "c"} {
				members = append(members, Member{Name: name, Reporting: true, Observed: true, Idle: 4})
			}
			if tc.given != nil {
				tc.given(members)
			}
			if diff := cmp.Diff(tc.want, Plan(&tc.rules, "pool", members)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
