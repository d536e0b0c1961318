package room

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// A member's free resources change with every pod, and most such changes could change no decision of the hub's. The hub adds
// what it has promised since a report to that report, so an older one stays usable.

const (
	// drift is the part by which a free amount may differ from the one that the hub has, while it keeps changing.
	drift = 0.1
	// stillFor is how long the room must stay as it is for the hub to be sent it exactly. That serves the templates which the
	// member has not been given yet, and costs a member at most one write in that time.
	stillFor = 4 * time.Second
)

// Pacer says when an agent sends its report. The zero value has seen none.
type Pacer struct {
	last      work.Report
	changedAt time.Time
}

// Next returns the Pacer after it has seen the current report, and when to send that in place of the one that the hub has.
// The time is zero if the two are the same.
func (p Pacer) Next(sent, cur *work.Report, interests []Interest, now time.Time) (Pacer, time.Time) {
	if !equality.Semantic.DeepEqual(&p.last, cur) {
		p = Pacer{*cur.DeepCopy(), now}
	}
	switch {
	case equality.Semantic.DeepEqual(sent, cur):
		return p, time.Time{}
	case matters(sent, cur, interests):
		return p, now
	default:
		return p, p.changedAt.Add(stillFor)
	}
}

// Interest is a share whose size depends on the room that the hub sees.
type Interest struct {
	Shard  types.UID
	Layout *revision.Layout
	// Limit is that of its order. A rollout may add as many replicas again.
	Limit int32
}

// matters reports whether a report could lead the hub to another decision than the one that it was last sent:
//
//  1. anything but an amount has changed, such as a node's health or a group's labels;
//  2. a group's free amount of a resource, in all or on its emptiest node, has drifted by more than a tenth;
//  3. another number of replicas fits, for a share that could be given that many.
func matters(sent, cur *work.Report, interests []Interest) bool {
	a, b := *sent, *cur
	a.Groups, a.Placed, a.Preempting, b.Groups, b.Placed, b.Preempting = nil, nil, nil, nil, nil, nil
	if !equality.Semantic.DeepEqual(&a, &b) || !slices.EqualFunc(sent.Groups, cur.Groups, alike) {
		return true
	}
	// In a list that is full, the hub cannot tell a share that is left out from one that has no pods.
	return len(cur.Placed) == work.MaxReportedShares || slices.ContainsFunc(interests, func(i Interest) bool { return i.sizes(sent) != i.sizes(cur) })
}

// sizes returns how many replicas the share could have by a report, without preempting pods and with.
func (i Interest) sizes(report *work.Report) [2]int32 {
	placed := Reported(report.Placed, i.Shard)
	fit := min(2*i.Limit, placed+Fit(report, nil, i.Layout))
	return [2]int32{fit, max(fit, min(2*i.Limit, placed+Reported(report.Preempting, i.Shard)))}
}

// Reported returns the count that a list in a report has for a share.
func Reported(list []work.PlacedShare, shard types.UID) int32 {
	if i := slices.IndexFunc(list, func(p work.PlacedShare) bool { return p.Shard == shard }); i >= 0 {
		return int32(list[i].Replicas)
	}
	return 0
}

func alike(a, b work.NodeGroup) bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= drift*min(x, y) }
	return maps.Equal(a.Labels, b.Labels) && slices.Equal(a.Taints, b.Taints) &&
		maps.EqualFunc(freeIn(a), freeIn(b), func(x, y free) bool { return near(x.all, y.all) && near(x.most, y.most) })
}

// free is an amount of a resource, on all nodes of a group and on the one that has most.
type free struct{ all, most float64 }

func freeIn(group work.NodeGroup) map[corev1.ResourceName]free {
	amounts := map[corev1.ResourceName]free{}
	for _, run := range group.Free {
		for name, amount := range run.Resources {
			f := amounts[name]
			amounts[name] = free{f.all + float64(run.Nodes)*float64(amount), max(f.most, float64(amount))}
		}
	}
	return amounts
}
