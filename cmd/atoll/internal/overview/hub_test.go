package overview

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheHubIsJudgedOnTheAPIServersClock(t *testing.T) {
	wrote := func(field string, age time.Duration) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Time: new(metav1.NewTime(now.Add(-age))), FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:` + field + `":{}}}`)}
	}
	for name, test := range map[string]struct {
		holder  string
		claimed time.Duration
		writes  []metav1.ManagedFieldsEntry
		want    HubState
		since   time.Time
	}{
		"renewed just now":            {"a", time.Second, []metav1.ManagedFieldsEntry{wrote("renewTime", time.Second)}, HubDeciding, time.Time{}},
		"a live leader's clock lags":  {"a", time.Hour, []metav1.ManagedFieldsEntry{wrote("renewTime", time.Second)}, HubDeciding, time.Time{}},
		"a dead leader's clock leads": {"a", -time.Hour, []metav1.ManagedFieldsEntry{wrote("renewTime", time.Minute)}, HubNotDeciding, now.Add(-time.Minute)},
		"another field was written": {
			"a", time.Minute, []metav1.ManagedFieldsEntry{wrote("strategy", 0), wrote("renewTime", time.Minute)}, HubNotDeciding, now.Add(-time.Minute),
		},
		"no record of the write": {"a", time.Minute, nil, HubNotDeciding, now.Add(-time.Minute)},
		"given up":               {"", time.Second, nil, HubNotDeciding, now.Add(-time.Second)},
	} {
		lease := &coordinationv1.Lease{Spec: coordinationv1.LeaseSpec{HolderIdentity: &test.holder, RenewTime: new(metav1.NewMicroTime(now.Add(-test.claimed)))}}
		lease.ManagedFields = test.writes
		got := HubOf(lease, now)
		if got.State != test.want || !got.Since.Equal(test.since) {
			t.Errorf("%s: %s since %v, want %s since %v", name, got.State, got.Since, test.want, test.since)
		}
		if problems := Build(Objects{Controller: &got}.OfPool("any")).Problems; (len(problems) == 1) != (test.want == HubNotDeciding) {
			t.Errorf("%s: the problems are %v", name, problems)
		}
	}
}

func TestAHubThatCannotBeSeenIsANoteAndNoProblem(t *testing.T) {
	if o := Build(Objects{Controller: &Hub{State: HubUnknown}}); len(o.Problems) != 0 || len(o.Notes) != 1 {
		t.Errorf("got the problems %v and the notes %q", o.Problems, o.Notes)
	}
}
