package claims

import (
	"slices"
	"testing"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func TestTogetherClaimGivesBackAPartThatItWasNeverShown(t *testing.T) {
	held := &work.Replica{State: work.Held, Holder: &work.Holder{UID: "c", Generation: 1}}
	for name, tc := range map[string]struct {
		generation  int64
		shown, need int
		closing     bool
	}{
		"grown before it was shown any":      {generation: 2, need: -2},
		"grown after it was shown them":      {generation: 2, shown: 2, need: 1},
		"a bind that committed only in part": {generation: 1, need: 1},
		"the same, and its share is closing": {generation: 1, closing: true, need: -2},
	} {
		share := &work.Share{}
		share.Spec.Limit, share.Spec.Closing = 3, tc.closing
		line := lineUp(&replica.World{Share: share}, slices.Values([]*work.Replica{held, held}), []claim{
			{UID: "c", Generation: tc.generation, Replicas: 3, Together: true, Shown: make([]atoll.BoundReplica, tc.shown)},
		})
		if len(line) != 1 || line[0].Need != tc.need {
			t.Errorf("%s: got %+v, want a need of %d", name, line, tc.need)
		}
	}
}

func TestATogetherLimitDoesNotBarAClaimWhoseReplicasAreAtHand(t *testing.T) {
	ready, failed := &work.Replica{Proven: true}, &work.Replica{Proven: true, Since: 1}
	for name, tc := range map[string]struct {
		records []*work.Replica
		allowed int32
		want    string
	}{
		"both are Ready":  {records: []*work.Replica{ready, ready}, allowed: 2},
		"one is not":      {records: []*work.Replica{ready, failed}, allowed: 2, want: atoll.ReasonUnsatisfiable},
		"one is too many": {records: []*work.Replica{ready, ready}, allowed: 1, want: atoll.ReasonUnsatisfiable},
	} {
		share := &work.Share{}
		share.Spec.Limit, share.Spec.TogetherLimit, share.Spec.Allowance = 3, 1, &work.Allowance{Replicas: tc.allowed}
		line := lineUp(&replica.World{Share: share}, slices.Values(tc.records), []claim{{UID: "c", Replicas: 2, Together: true}})
		if len(line) != 1 || line[0].Barred.Reason != tc.want {
			t.Errorf("%s: got %+v, want the reason %q", name, line, tc.want)
		}
	}
}
