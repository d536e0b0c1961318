package placement

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
)

type woken []string

func (w *woken) AddAfter(key control.Key, _ time.Duration) { *w = append(*w, key.Name) }

func TestAMemberWakesOnlyThePoolsThatCouldTellOfIt(t *testing.T) {
	r, got := New(state.New(control.RealEnv(nil)), nil), new(woken)
	r.Loops.Placement = (&control.Loops{Env: r.Env}).Add("", 1, nil)
	r.Loops.Placement.Attach(got)
	for name, selector := range map[string]*metav1.LabelSelector{
		"all":      nil,
		"by-label": {MatchLabels: map[string]string{"region": "eu"}},
		"by-name":  {MatchLabels: map[string]string{atoll.LabelMember: "east"}},
		"invalid":  {MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "region", Operator: "Near"}}},
		"other":    {MatchLabels: map[string]string{atoll.LabelMember: "west"}},
	} {
		pool := &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Name: name}}
		pool.Spec.Placement.MemberSelector = selector
		r.recall(control.KeyOf(pool), pool)
	}
	r.WakeSelecting(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: map[string]string{"region": "eu"}}})
	if diff := cmp.Diff(&woken{"all", "by-label", "by-name", "invalid"}, got); diff != "" {
		t.Error(diff)
	}
}
