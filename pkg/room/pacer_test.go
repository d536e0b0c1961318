package room

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestAReportIsSentAtOnceOnlyIfItCouldChangeADecision(t *testing.T) {
	const never, soon = -1, 4 * time.Second
	report := func() *work.Report {
		return &work.Report{Nodes: 10, ReadyNodes: 10, Groups: []work.NodeGroup{{Free: []work.FreeNodes{
			{Nodes: 9, Resources: map[corev1.ResourceName]int64{"cpu": 10_000, "pods": 100}},
			{Nodes: 1, Resources: map[corev1.ResourceName]int64{"cpu": 20_000, "pods": 100}},
		}}}}
	}
	take := func(run int, cpu int64) func(*work.Report) {
		return func(r *work.Report) { r.Groups[0].Free[run].Resources["cpu"] -= cpu }
	}
	for name, tc := range map[string]struct {
		change func(*work.Report)
		limit  int32
		want   time.Duration
	}{
		"nothing": {func(*work.Report) {}, 5, never},
		"a little room, of which there is plenty":     {take(1, 1000), 5, soon},
		"a little room that a share could use":        {take(1, 1000), 200, 0},
		"room that a rollout could use":               {take(1, 1000), 60, 0},
		"a share's own pod":                           {func(r *work.Report) { take(1, 1000)(r); r.Placed = []work.PlacedShare{{Shard: "s", Replicas: 1}} }, 200, soon},
		"much room":                                   {take(0, 2000), 5, 0},
		"the only node that has room for a large pod": {take(1, 5000), 5, 0},
		"a node's health":                             {func(r *work.Report) { r.ReadyNodes-- }, 5, 0},
		"a taint":                                     {func(r *work.Report) { r.Groups[0].Taints = []work.Taint{{Key: "k"}} }, 5, 0},
		"pods to preempt":                             {func(r *work.Report) { r.Preempting = []work.PlacedShare{{Shard: "s", Replicas: 150}} }, 200, 0},
	} {
		now, cur := time.Unix(1000, 0), report()
		tc.change(cur)
		interests := []Interest{{Shard: "s", Layout: layout(t, role{1, "cpu: 1", ""}), Limit: tc.limit}}
		pacer, at := Pacer{}.Next(report(), cur, interests, now)
		if at.IsZero() != (tc.want == never) || !at.IsZero() && at.Sub(now) != tc.want {
			t.Errorf("%s: it is sent at %v, want after %v", name, at, tc.want)
		}
		if _, again := pacer.Next(report(), cur, interests, now.Add(time.Second)); tc.want == soon && !again.Equal(at) {
			t.Errorf("%s: a second look puts it off from %v to %v", name, at, again)
		}
	}
}
