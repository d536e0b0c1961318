package cluster

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

func TestANodeIsNotReadySinceItsLastFailure(t *testing.T) {
	condition := func(status corev1.ConditionStatus, second int64) corev1.NodeCondition {
		return corev1.NodeCondition{Type: corev1.NodeReady, Status: status, LastTransitionTime: metav1.Unix(second, 0)}
	}
	old, last, now := replica.Node{Seen: true, NotReadySince: time.Unix(100, 0)}, condition(corev1.ConditionUnknown, 100), time.Unix(200, 0)
	for name, tc := range map[string]struct {
		condition corev1.NodeCondition
		since     int64
	}{
		"nothing has changed":                 {last, 100},
		"its kubelet is back, and not Ready":  {condition(corev1.ConditionFalse, 150), 100},
		"the agent missed that it was Ready":  {condition(corev1.ConditionUnknown, 150), 151},
		"and the node's clock is an hour out": {condition(corev1.ConditionUnknown, 3750), 200},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{tc.condition}}}
		if got := judge(node, old, last, now).NotReadySince.Unix(); got != tc.since {
			t.Errorf("%s: NotReady since %d, want %d", name, got, tc.since)
		}
	}
}
