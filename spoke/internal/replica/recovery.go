package replica

import (
	"fmt"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Recovery decides what to do about one replica, given the state of its pods. The first rule that fits applies:
//
//  1. A claimed replica whose pods have all succeeded is completed.
//  2. A failed pod is replaced, along with its instance under RoleRecreate. If that leaves no pod, or the policy is
//     GroupRecreate, the replica is lost. Failed means lost, finished while idle, or restarted and not Ready again
//     within the grace period under a policy other than None. A replica that has been available and has volumes is
//     repaired instead of lost, so that it keeps them, unless it has done a job while idle and so has used them.
//  3. An idle replica is lost if its volumes may be what keeps a replacement pod off every node. New ones need not wait.
//  4. An idle group that stays partly scheduled is withdrawn, so that it holds no nodes that it cannot use.
//  5. A replica that stays unavailable past its timeout is lost, unless the kubelet is seeing to a crash loop under None.
//
// A replacement pod has a higher attempt and so a new name. Pods of earlier attempts are never looked at again, so
// their deaths do not count against their successors.

// Outcome is what becomes of a replica.
type Outcome uint8

// The outcomes.
const (
	// Keep leaves its pods as they are.
	Keep Outcome = iota
	// Repair replaces some of them.
	Repair
	// Lose ends the replica.
	Lose
	// Complete ends it, and asks for no replacement in its Claim.
	Complete
)

// Causes of a recovery, besides those of a pod's termination.
const (
	CauseFinished          = "Finished"
	CauseTimeout           = "RecoveryTimeout"
	CauseStartupTimeout    = "StartupTimeout"
	CausePartlyScheduled   = "PartlyScheduled"
	CauseVolumesOutOfReach = "VolumesOutOfReach"
)

// Decision is what to do about a replica.
type Decision struct {
	Outcome Outcome
	// Record is the record brought up to date, or the view's own if it already is. Its state is for the caller to set.
	Record *work.Replica
	// Cause and Failure are set for Repair and Lose.
	Cause   string
	Failure *work.Failure
	// WakeAt is when the answer will change by itself.
	WakeAt time.Time
}

// Recover returns the Decision for a replica that is idle, being cleaned or held. A senior group, the oldest that is
// partly scheduled, is given longer than the others, so that it gets the nodes that they give up.
func Recover(w *World, v *View, senior bool) Decision {
	if settled(v) {
		return Decision{Record: v.Record}
	}
	d := decider{w: w, v: v, rules: &w.Share.Spec.Recovery, Decision: Decision{Record: observe(v, w.Now)}}
	if v.Record.Holder != nil && all(v.Pods, func(p Pod) bool { return p.State == Finished && !p.Partly }) {
		d.Outcome = Complete
		return d.Decision
	}
	_ = d.replaceFailed() || d.leaveVolumes() || d.withdraw(senior) || d.timeOut()
	return d.Decision
}

func settled(v *View) bool {
	if !v.Whole || !v.Record.Proven || v.Record.Since != 0 {
		return false
	}
	for i, pod := range v.Pods {
		record := v.Record.Pods[i]
		if record.UID == "" || record.RestartedAt != 0 || record.StuckAt != 0 || record.Restarts != Restarts(pod.Object) ||
			record.Attempt > 0 && !record.Started || record.Joining {
			return false
		}
	}
	return true
}

// observe returns a copy of the record with what the pods show now.
func observe(v *View, now time.Time) *work.Replica {
	r := v.Record.DeepCopy()
	stamp := func(at *work.Millis, holds bool) {
		if !holds {
			*at = 0
		} else if *at == 0 {
			*at = work.MillisOf(now)
		}
	}
	for i, pod := range v.Pods {
		if r.Pods[i].Joining = r.Pods[i].Joining && !v.InstanceReady(i); pod.Object == nil || pod.State == Lost {
			continue
		}
		record := &r.Pods[i]
		record.UID = pod.Object.UID
		if pod.State == Ready {
			record.Restarts, record.Started = Restarts(pod.Object), record.Attempt > 0
		}
		record.Finished = record.Finished || r.Holder != nil && pod.State == Finished && !pod.Partly
		snag := Stuck(pod.Object)
		stamp(&record.StuckAt, snag.Reason != "" && !snag.Silent)
		stamp(&record.RestartedAt, pod.State == Restarted)
	}
	r.Proven = r.Proven || v.Available
	stamp(&r.Since, !v.Available)
	return r
}

type decider struct {
	Decision
	w     *World
	v     *View
	rules *atoll.Recovery
}

// due reports whether a deadline has passed, and otherwise asks to be woken then.
func (d *decider) due(at time.Time) bool { return control.Due(at, d.w.Now, &d.WakeAt) }

// failure returns why the pod at a place must be replaced, or "".
func (d *decider) failure(place int) string {
	pod := d.v.Pods[place]
	d.WakeAt = control.Earliest(d.WakeAt, pod.LostAt)
	switch pod.State {
	case Lost:
		return string(pod.Cause)
	case Finished:
		if d.v.Record.Holder == nil {
			return CauseFinished
		}
	case Restarted:
		if d.rules.GetPolicy() != atoll.RecoveryNone && d.due(d.Record.Pods[place].RestartedAt.Time().Add(d.rules.GetGracePeriod())) {
			return string(pod.Cause)
		}
	case Starting, Ready, Unready:
	}
	return ""
}

func (d *decider) replaceFailed() bool {
	replace := make([]bool, len(d.v.Pods))
	first, cause := -1, ""
	for i := range d.v.Pods {
		why := d.failure(i)
		if why == "" {
			continue
		}
		if first < 0 {
			first, cause = i, why
		}
		from, to := d.reach(i)
		for j := from; j < to; j++ {
			replace[j] = true
		}
	}
	if first < 0 {
		return false
	}

	d.Outcome = Lose
	failed := d.Record.Pods[first]
	for i := range replace {
		exists := d.Record.Pods[i].UID != "" || d.v.Pods[i].Object != nil || d.v.Pods[i].Superseded
		switch {
		case exists && replace[i]:
			d.Record.Pods[i] = work.Pod{Attempt: d.Record.Pods[i].Attempt + 1, Joining: d.Record.Pods[i].Joining}
		case exists:
			d.Outcome = Repair
		}
	}
	if d.v.HasVolumes() && d.Record.Proven && cause != CauseFinished {
		d.Outcome = Repair
	}
	d.blame(first, cause)
	if backsOff(cause, d.v.Record.Proven && (cause != CauseFinished || failed.Attempt == 0 || failed.Started)) {
		d.Record.Backoff = nextBackoff(d.Record, d.w.Now, false)
		d.countFalseStart()
	}
	return true
}

func (d *decider) leaveVolumes() bool {
	if d.Record.Holder != nil || !d.v.HasVolumes() {
		return false
	}
	for place := range d.v.Pods {
		if snag, _ := d.v.Snag(d.Record, place); snag.Wait == ForRoom && d.Record.Pods[place].Attempt > 0 && !d.Record.Pods[place].Joining {
			d.Outcome = Lose
			d.blame(place, CauseVolumesOutOfReach)
			return true
		}
	}
	return false
}

// countFalseStart notes in the new Backoff a failure that came before the replica was ever available.
func (d *decider) countFalseStart() {
	if d.Record.Proven {
		return
	}
	b := d.Record.Backoff
	if b.FalseStarts = 1; d.v.Record.Backoff != nil {
		b.FalseStarts += d.v.Record.Backoff.FalseStarts
	}
	if b.FalseStarts >= MaxFalseStarts {
		b.Reason, b.Message = atoll.ReasonStartFailed, "pods keep failing before they are Ready, the last being "+d.Record.Cause
	}
}

// reach returns the places that are replaced along with a failed one. An instance that is joining takes no other with it, and
// a pod that Atoll itself may have deleted takes none that is busy.
func (d *decider) reach(place int) (from, to int) {
	switch policy := d.rules.GetPolicy(); {
	case d.Record.Busy() && d.Record.Holder.Late:
		return place, place + 1
	case d.v.Layout == nil, policy == atoll.RecoveryGroupRecreate && !d.Record.Pods[place].Joining:
		return 0, len(d.v.Pods)
	case policy == atoll.RecoveryNone:
		return place, place + 1
	default:
		return d.v.Layout.Instance(place)
	}
}

func (d *decider) blame(place int, cause string) {
	d.Cause = cause
	d.Failure = Describe(d.w.PodName(d.v, place), d.v.Pods[place].Object, cause, d.w.Now)
	d.Record.Cause = Explain(d.Failure)
}

// Explain puts a failure into words.
func Explain(f *work.Failure) string {
	if f.Container == "" {
		return fmt.Sprintf("pod %s: %s", f.Pod, f.Reason)
	}
	return fmt.Sprintf("pod %s: container %s exited with code %d: %s", f.Pod, f.Container, f.ExitCode, f.Reason)
}

// PartlyScheduled returns the place of an unschedulable pod in an idle, unavailable group that holds nodes, or -1.
// A gang is left to its scheduler, where it would lose its place in the queue.
func PartlyScheduled(v *View) int {
	if v.Available || v.Record.Holder != nil || v.Layout != nil && v.Layout.Revision.Gang != nil || !slices.ContainsFunc(v.Pods, Pod.Scheduled) {
		return -1
	}
	for _, wait := range []Wait{ForRoom, ForWork} {
		if place := slices.IndexFunc(v.Pods, func(p Pod) bool {
			if p.Object == nil || p.State == Lost {
				return false
			}
			snag := Stuck(p.Object)
			return snag.Reason == atoll.ReasonUnschedulable && snag.Wait == wait
		}); place >= 0 {
			return place
		}
	}
	return -1
}

func (d *decider) withdraw(senior bool) bool {
	place := PartlyScheduled(d.v)
	if place < 0 {
		return false
	}
	if snag, since := d.v.Snag(d.Record, place); !d.due(since.Add(withdrawAfter(d.w, d.Record.Serial, snag, senior))) {
		return false
	}
	d.Outcome = Lose
	d.blame(place, CausePartlyScheduled)
	// Groups that gave up together return further apart each time, until one is whole before the other comes.
	backoff := nextBackoff(d.Record, d.w.Now, true)
	until := backoff.Until.Time()
	backoff.Until = work.MillisOf(until.Add(scatter(d.w, d.Record.Serial, until.Sub(d.w.Now))))
	d.Record.Backoff = backoff
	return true
}

func (d *decider) timeOut() bool {
	if d.v.Available {
		return false
	}
	crashLoop := d.rules.GetPolicy() == atoll.RecoveryNone && all(d.v.Pods, func(p Pod) bool {
		return p.State == Ready || p.State == Restarted || p.State == Finished
	})
	var limit time.Duration
	var cause string
	switch {
	case d.Record.Proven && !crashLoop:
		limit, cause = d.rules.GetTimeout(), CauseTimeout
	case !d.Record.Proven && d.rules.StartupTimeout != nil && !d.Record.Busy():
		limit, cause = d.rules.StartupTimeout.Duration, CauseStartupTimeout
	default:
		return false
	}
	if !d.due(d.Record.Since.Time().Add(limit)) {
		return false
	}
	d.Outcome = Lose
	d.blame(slices.IndexFunc(d.v.Pods, func(p Pod) bool { return p.State != Ready }), cause)
	b := nextBackoff(d.Record, d.w.Now, false)
	for place := range d.v.Pods {
		// The user's limit may be shorter than the patience with a Snag, which would then never count.
		if snag, _ := d.v.Snag(d.Record, place); !d.Record.Proven && snag.Reason != "" && snag.Wait != ForWork && !d.w.Now.Before(d.v.Excused) {
			b.Reason, b.Message = snag.Reason, names.Clip(snag.Message, maxSnagMessage)
		}
	}
	d.Record.Backoff = b
	return true
}

// maxSnagMessage bounds what the Ledger keeps of a Snag.
const maxSnagMessage = 512

func all(pods []Pod, test func(Pod) bool) bool {
	return !slices.ContainsFunc(pods, func(p Pod) bool { return !test(p) })
}
