package hublink

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
)

// preemption estimates the room that pods can take from those of lower priority.
type preemption struct {
	nodes []*corev1.Node
	pods  []*corev1.Pod
	// lowest is the lowest priority of any pod on a node.
	lowest int32
	// without holds, by priority, what would be free without the pods below it.
	without map[int32]*work.Report
}

func newPreemption(nodes []*corev1.Node, pods []*corev1.Pod) *preemption {
	p := &preemption{nodes: nodes, pods: pods, lowest: math.MaxInt32, without: map[int32]*work.Report{}}
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			p.lowest = min(p.lowest, priorityOf(pod))
		}
	}
	return p
}

func priorityOf(pod *corev1.Pod) int32 { return ptr.Deref(pod.Spec.Priority, 0) }

// fit returns how many more replicas would fit at a priority, or 0 if there is none or no pod is below it.
func (p *preemption) fit(layout *revision.Layout, priority *int32) int {
	if priority == nil || *priority <= p.lowest {
		return 0
	}
	report := p.without[*priority]
	if report == nil {
		report = &work.Report{}
		staying := slices.DeleteFunc(slices.Clone(p.pods), func(pod *corev1.Pod) bool { return priorityOf(pod) < *priority })
		report.Groups, report.OmittedLabels = Summarize(p.nodes, staying)
		p.without[*priority] = report
	}
	return int(room.Fit(report, nil, layout))
}
