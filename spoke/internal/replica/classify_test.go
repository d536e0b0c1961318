package replica

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

func TestClassify(t *testing.T) {
	now := time.Unix(1000, 0)
	restarted := []corev1.ContainerStatus{{RestartCount: 1}}
	notReadyFor := func(d time.Duration) func(*Evidence) {
		return func(e *Evidence) { e.Node = Node{Seen: true, NotReadySince: now.Add(-d)} }
	}
	for name, tc := range map[string]struct {
		change func(*Evidence)
		want   Fate
	}{
		"Ready":                        {func(*Evidence) {}, Fate{State: Ready}},
		"Ready without an address":     {func(e *Evidence) { e.Pod.Status.PodIP = "" }, Fate{State: Unready}},
		"never created":                {func(e *Evidence) { e.Pod, e.Record = nil, work.Pod{} }, Fate{State: Starting}},
		"missing from a lagging cache": {func(e *Evidence) { e.Pod = nil }, Fate{State: Unready}},
		"confirmed gone":               {func(e *Evidence) { e.Pod, e.Gone = nil, true }, Fate{State: Lost, Cause: Deleted}},
		"recreated under its name":     {func(e *Evidence) { e.Pod.UID = "other" }, Fate{State: Lost, Cause: Deleted}},
		"Terminating and still Ready":  {func(e *Evidence) { e.Pod.DeletionTimestamp = &metav1.Time{} }, Fate{State: Lost, Cause: Deleted}},
		"exited cleanly when deleted": {func(e *Evidence) {
			e.Pod.DeletionTimestamp, e.Pod.Status.Phase = &metav1.Time{}, corev1.PodSucceeded
		}, Fate{State: Lost, Cause: Deleted}},
		"Failed":                {func(e *Evidence) { e.Pod.Status.Phase = corev1.PodFailed }, Fate{State: Lost, Cause: Failed}},
		"Succeeded":             {func(e *Evidence) { e.Pod.Status.Phase = corev1.PodSucceeded }, Fate{State: Finished}},
		"not scheduled":         {func(e *Evidence) { e.Pod.Spec.NodeName = "" }, Fate{State: Starting}},
		"node not seen yet":     {func(e *Evidence) { e.Node = Node{} }, Fate{State: Unready}},
		"node confirmed gone":   {func(e *Evidence) { e.Node = Node{Gone: true} }, Fate{State: Lost, Cause: NodeDeleted}},
		"node within its grace": {notReadyFor(4 * time.Second), Fate{State: Unready, Stranded: true, LostAt: now.Add(time.Second)}},
		"node past its grace":   {notReadyFor(5 * time.Second), Fate{State: Lost, Cause: NodeNotReady, Stranded: true}},
		"container restarted":   {func(e *Evidence) { e.Pod.Status.ContainerStatuses = restarted }, Fate{State: Restarted, Cause: Restart}},
		"init restarted":        {func(e *Evidence) { e.Pod.Status.InitContainerStatuses = restarted }, Fate{State: Restarted, Cause: Restart}},
		"restart forgiven":      {func(e *Evidence) { e.Pod.Status.ContainerStatuses, e.Forgiving = restarted, true }, Fate{State: Ready}},
		"restart recorded":      {func(e *Evidence) { e.Pod.Status.ContainerStatuses, e.Record.Restarts = restarted, 1 }, Fate{State: Ready}},
		"crash loop, forgiving": {func(e *Evidence) {
			e.Pod.Status.ContainerStatuses, e.Pod.Status.Conditions, e.Forgiving = restarted, nil, true
		}, Fate{State: Restarted, Cause: Restart}},
	} {
		t.Run(name, func(t *testing.T) {
			e := Evidence{Record: work.Pod{UID: "pod"}, Node: Node{Seen: true, Ready: true}, NodeGrace: 5 * time.Second, Pod: &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{UID: "pod"},
				Spec:       corev1.PodSpec{NodeName: "node"},
				Status: corev1.PodStatus{
					Phase: corev1.PodRunning, PodIP: "10.0.0.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
				},
			}}
			tc.change(&e)
			if diff := cmp.Diff(tc.want, Classify(e, now)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
