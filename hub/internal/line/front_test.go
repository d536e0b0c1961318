package line

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// entrants returns Claims of one replica, oldest first. The first letter of each name is its namespace.
func entrants(names ...string) (all []Entrant) {
	for i, name := range names {
		all = append(all, Entrant{Position: work.Position{UID: types.UID(name), Created: work.Millis(i)}, Namespace: name[:1], Size: 1})
	}
	return all
}

func TestTheFrontIsWhatAgeAloneWouldGetWrong(t *testing.T) {
	for name, tc := range map[string]struct {
		line     string
		holds    map[string]int32
		previous []types.UID
		want     string
	}{
		"one namespace":                  {"a1 a2 a3", nil, nil, "[]"},
		"age is fair already":            {"a1 b1 a2 b2", nil, nil, "[]"},
		"the one that holds least":       {"a1 a2 b1", map[string]int32{"a": 5}, nil, "[b1]"},
		"they take turns":                {"a1 a2 a3 b1 b2", nil, nil, "[a1 b1 a2 b2]"},
		"a turn outlasts being levelled": {"a1 b1", nil, []types.UID{"b1"}, "[b1]"},
	} {
		if got := fmt.Sprint(Front(entrants(strings.Fields(tc.line)...), tc.holds, tc.previous)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestTheFirstInLineHoldsLeastAndTheFrontIsStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		namespace := rapid.SampledFrom([]string{"a", "b", "c"})
		names := rapid.SliceOfN(namespace, 1, 100).Draw(t, "line")
		for i := range names {
			names[i] += fmt.Sprint(i)
		}
		holds := rapid.MapOf(namespace, rapid.Int32Range(0, 5)).Draw(t, "holds")
		front := Front(entrants(names...), holds, nil)
		first := append(slices.Clone(front), types.UID(names[0]))[0]
		for _, name := range names {
			if holds[name[:1]] < holds[string(first[:1])] {
				t.Fatalf("%s is ahead of %s", first, name)
			}
		}
		if again := Front(entrants(names...), holds, front); !slices.Equal(again, front) {
			t.Fatalf("%v became %v, with no change", front, again)
		}
	})
}
