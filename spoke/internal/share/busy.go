package share

import (
	"slices"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// occupy gives a replica to a pod of it that is busy, even one that has lost its place in the group and is not deleted yet.
// If a Claim holds the replica, the pod took work before the bind had reached it.
func (p *plan) occupy(e *entry) {
	pods := p.world.Pods[e.Record.Serial]
	if e.Record.Busy() || !slices.ContainsFunc(pods, replica.Busy) {
		return
	}
	r := e.Record.DeepCopy()
	r.State, r.Holder, r.Retired = work.Held, replica.BusyHolder(pods, p.world.Now), nil
	e.View, e.why = p.world.View(r), ledger.Why{Action: ledger.Occupied, Cause: "its pod " + r.Holder.Name + " is labelled so"}
}

// vacate ends a busy replica's work, once it has been recovered. One that is over keeps its record while a pod of it is
// still busy, since that pod would otherwise bring it back.
func (p *plan) vacate(e *entry) {
	if !e.Record.Busy() {
		return
	}
	if e.Record.State == work.Completed {
		e.Record.State, e.why = work.Lost, ledger.Why{Action: ledger.Removed, Cause: "its work is done"}
	}
	atWork := slices.ContainsFunc(p.world.Pods[e.Record.Serial], replica.Busy)
	if e.Record.State == work.Lost {
		e.dropped = !atWork
		return
	}
	unseen := func(pod replica.Pod) bool { return pod.Object == nil && pod.State == replica.Unready }
	if atWork || slices.ContainsFunc(e.Pods, unseen) {
		return
	}
	e.why = ledger.Why{Action: ledger.Released, Cause: "it is busy no more"}
	if e.dropped = !replica.Reusable(&p.world.Share.Spec, e.Record); !e.dropped {
		e.Record = e.Record.DeepCopy()
		replica.Clean(e.Record)
	}
}
