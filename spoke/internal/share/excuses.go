package share

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A pod that is stopping keeps its room and its quota, and a replica that waits for those does not lack them. Each replica
// whose pods are stopping excuses one that waits, so that a share in steady use still gives up those that can never fit.

// windUp is how long after its grace period a pod may still be stopping. The kubelet only then kills its containers, and
// goes on to take down its network and its volumes.
const windUp = 30 * time.Second

// excuse sets from when the patience with each waiting replica runs: the time by which the pods will have stopped while it
// is excused, and afterwards the moment when that ended.
func (p *plan) excuse() {
	now, stopping, until := p.world.Now, 0, time.Time{}
	for _, pods := range p.world.Pods {
		var last time.Time
		for _, pod := range pods {
			last = control.Latest(last, p.stopsBy(pod))
		}
		if last.After(now) {
			stopping, until = stopping+1, control.Latest(until, last)
		}
	}
	if stopping+len(p.memory.excused) == 0 {
		return
	}
	p.excused = map[int64]time.Time{}
	for _, e := range p.entries {
		if !replica.Kept(e.Record) || !slices.ContainsFunc(e.Pods, waitsForNode) {
			continue
		}
		if stopping > 0 {
			e.Excused, stopping = until, stopping-1
		} else if last, was := p.memory.excused[e.Record.Serial]; was {
			e.Excused = control.Earliest(last, now)
		} else {
			continue
		}
		p.excused[e.Record.Serial] = e.Excused
	}
}

func waitsForNode(p replica.Pod) bool { return p.State == replica.Starting && !p.Scheduled() }

// stopsBy returns when a pod should be gone, if it is stopping on a node that can be used afterwards.
func (p *plan) stopsBy(pod *corev1.Pod) time.Time {
	if replica.Live(pod) || replica.Ended(pod) {
		return time.Time{}
	}
	if node := p.world.Nodes[pod.Spec.NodeName]; !node.Ready || node.Cordoned || p.world.Suspects.Has(pod.Spec.NodeName) {
		return time.Time{}
	}
	return pod.DeletionTimestamp.Add(windUp)
}
