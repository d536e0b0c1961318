package claims

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

type stake struct {
	priority int32
	replicas int
	together bool
}

// hold numbers the replicas in order, and binds later holders later.
func hold(stakes []stake) (held []*work.Replica) {
	for i, h := range stakes {
		holder := &work.Holder{UID: types.UID(rune('a' + i)), Priority: h.priority, Together: h.together, At: work.Millis(i)}
		for range h.replicas {
			held = append(held, &work.Replica{Serial: int64(len(held)), Holder: holder})
		}
	}
	return held
}

func TestVictims(t *testing.T) {
	for name, tc := range map[string]struct {
		stakes []stake
		need   int
		want   []int64
	}{
		"the lowest priority first":          {[]stake{{1, 1, false}, {2, 2, false}}, 2, []int64{0, 2}},
		"the holder bound last first":        {[]stake{{1, 2, false}, {1, 2, false}}, 2, []int64{2, 3}},
		"none at equal priority":             {[]stake{{5, 3, false}}, 1, nil},
		"none unless that is enough":         {[]stake{{1, 1, false}, {5, 3, false}}, 2, nil},
		"a together holder loses everything": {[]stake{{1, 3, true}}, 1, []int64{0, 1, 2}},
		"and then others are spared":         {[]stake{{1, 1, false}, {2, 3, true}}, 3, []int64{1, 2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []int64
			for _, r := range chooseVictims(hold(tc.stakes), 5, tc.need) {
				got = append(got, r.Serial)
			}
			slices.Sort(got)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestVictimsAreEnoughAndNoneCouldBeSpared(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		held := hold(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) stake {
			return stake{rapid.Int32Range(0, 6).Draw(t, "priority"), rapid.IntRange(1, 4).Draw(t, "replicas"), rapid.Bool().Draw(t, "together")}
		}), 0, 8).Draw(t, "stakes"))
		need := rapid.IntRange(1, 12).Draw(t, "need")
		victims := chooseVictims(held, 5, need)

		lower := slices.DeleteFunc(slices.Clone(held), func(r *work.Replica) bool { return r.Holder.Priority >= 5 })
		if (len(lower) >= need) != (len(victims) >= need) || len(victims) > 0 && len(victims) < need {
			t.Fatalf("%d victims for %d, of %d lower", len(victims), need, len(lower))
		}
		for _, v := range victims {
			unit := slices.DeleteFunc(slices.Clone(held), func(r *work.Replica) bool { return r != v && (r.Holder != v.Holder || !v.Holder.Together) })
			partly := slices.ContainsFunc(unit, func(r *work.Replica) bool { return !slices.Contains(victims, r) })
			if v.Holder.Priority >= 5 || partly || len(victims)-len(unit) >= need {
				t.Fatalf("replica %d should not be among %d victims for %d", v.Serial, len(victims), need)
			}
		}
	})
}
