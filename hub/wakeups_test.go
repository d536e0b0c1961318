package hub

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/control/controltest"
)

func TestHowSoonAMembersNewsWakesAPool(t *testing.T) {
	for name, tc := range map[string]struct {
		readyNodes work.Count
		unplaced   int32
		status     bool
		want       time.Duration
	}{
		"its room changes":                        {readyNodes: 3, want: placement.RoomPace},
		"its room changes while replicas wait":    {readyNodes: 3, unplaced: 1},
		"a node fails":                            {readyNodes: 2, want: nodesPace},
		"a node joins while replicas wait":        {readyNodes: 4, unplaced: 1},
		"a node fails, and the share says so too": {readyNodes: 2, status: true},
	} {
		h, woken := newUnwatchedHub(t), controltest.Woken{}
		pool := h.pool.DeepCopy()
		pool.Status.UnplacedReplicas = tc.unplaced
		must(t, h.Pools.SaveStatus(t.Context(), pool))
		report := &work.MemberReport{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: work.AgentObjectName, ResourceVersion: "1"}}
		report.Report.ReadyNodes = 3
		must(t, h.Reports.Add(report.DeepCopy()))
		h.Loops.Placement.Attach(woken)
		clear(woken)

		report.ResourceVersion, report.Report.ReadyNodes = "2", tc.readyNodes
		must(t, h.Reports.Update(report))
		if tc.status {
			shard := h.shard.DeepCopy()
			shard.Status.Stranded = 1
			must(t, h.Shards.SaveStatus(t.Context(), shard))
		}
		if got, ok := woken[control.KeyOf(pool)]; !ok || got != tc.want {
			t.Errorf("%s: woke %v, want the Pool after %v", name, woken, tc.want)
		}
	}
}
