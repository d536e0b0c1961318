package share

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

const (
	// maxUnbuilt bounds the pods that are recorded and not yet created, so that startup is timed from near the create.
	maxUnbuilt = 512
	// spareFailures is how many unrecorded replicas may fail, beyond the share's size, before refills stop. Without the
	// Ledger there is no backoff, and failed pods cannot be deleted.
	spareFailures = 8
	causeDrained  = "Drained"
)

// entry is one replica in a plan.
type entry struct {
	// stored is its record in the Ledger, or nil. View is of the record that it is to have.
	stored *work.Replica
	replica.View
	// wasHeld is set if a Claim held it before this plan.
	dropped, wasHeld bool
	// tentative is set for a resize, and for the repair of an idle replica, which is right only if no other leader has bound it since.
	tentative bool
	why       ledger.Why
}

// plan is what a pass decided.
type plan struct {
	*snapshot
	entries []*entry
	failure *work.Failure
	// inheritance holds the backoff of each replica lost in this pass, for its replacement.
	inheritance []*work.Backoff
	// Of the removed replicas whose pods are not deleted yet, lingering counts those that a rollout replaces, and removing the idle ones.
	lingering, removing int
	// excused and strayed are as in the memory, for the next pass.
	excused map[int64]time.Time
	strayed map[types.UID]time.Time
	wakeAt  time.Time
}

func decide(s *snapshot) *plan {
	p := &plan{snapshot: s, strayed: s.memory.strayed, entries: make([]*entry, 0, len(s.world.Pods))}
	for _, page := range s.book.Pages {
		entries := make([]entry, len(page.Spec.Replicas))
		for i := range entries {
			e := &entries[i]
			e.stored, e.Record = &page.Spec.Replicas[i], &page.Spec.Replicas[i]
			p.entries = append(p.entries, e)
		}
	}
	for _, r := range s.rebuilt() {
		p.entries = append(p.entries, &entry{View: replica.View{Record: r}})
	}
	for _, e := range p.entries {
		if replica.Kept(e.Record) {
			if e.View = s.world.View(e.Record); s.toResize.Has(e.Record.Serial) {
				p.resizeGroup(e)
			}
			p.occupy(e)
		}
	}
	p.excuse()
	seniorFound := false
	for _, e := range p.entries {
		if replica.Kept(e.Record) {
			senior := !seniorFound && replica.PartlyScheduled(&e.View) >= 0
			seniorFound = seniorFound || senior
			p.recover(e, senior)
		}
		p.vacate(e)
	}
	p.scale()
	p.countLingering()
	return p
}

func (p *plan) recover(e *entry, senior bool) {
	held := e.Record.State == work.Held
	if e.wasHeld = held; !held && e.Stranded && p.nodes.Unusable() {
		// With no node well that suits it, a replacement could not start here. The replica stays until the hub has found it another
		// member, so that with nowhere to go nothing is removed.
		return
	}
	d := replica.Recover(p.world, &e.View, senior)
	p.wakeAt = control.Earliest(p.wakeAt, d.WakeAt)
	switch {
	case held && p.world.Share.Spec.Evict && d.Outcome != replica.Complete:
		d = replica.Decision{Outcome: replica.Lose, Record: e.Record.DeepCopy(), Cause: causeDrained}
		d.Record.Cause = "its member is being drained by force"
	case !held && e.Layout == nil && slices.ContainsFunc(d.Record.Pods, func(r work.Pod) bool { return r.UID == "" }):
		e.remove("its revision was replaced before its pods were created")
		return
	}
	p.noteRestart(e)

	switch d.Outcome {
	case replica.Keep:
		e.Record = d.Record
		p.unbar(e)
		return
	case replica.Complete:
		e.Record = d.Record
		e.Record.State = work.Completed
		return
	case replica.Repair:
		e.tentative = e.tentative || !held
		e.View, e.why.Action = p.world.View(d.Record), ledger.Repaired
	case replica.Lose:
		// A job that fails says nothing against the next runner.
		if d.Record.Backoff != nil && !e.Record.Busy() && !reflect.DeepEqual(d.Record.Backoff, e.Record.Backoff) {
			p.bequeath(d.Record)
		}
		e.Record, e.dropped = d.Record, !held
		e.Record.State, e.why.Action = work.Lost, ledger.Lost
	}
	p.failure, e.why.Cause, e.why.Detail = cmp.Or(d.Failure, p.failure), d.Cause, d.Record.Cause
}

// bequeath keeps a lost replica's backoff for its replacement. Its false starts say nothing of another revision.
func (p *plan) bequeath(r *work.Replica) {
	backoff := *r.Backoff
	if r.Revision != p.world.Share.Spec.Revision.Hash {
		backoff.FalseStarts, backoff.Reason, backoff.Message = 0, "", ""
	}
	p.inheritance = append(p.inheritance, &backoff)
}

func (e *entry) remove(cause string) {
	e.dropped, e.why = true, ledger.Why{Action: ledger.Removed, Cause: cause}
}

// noteRestart reports a container's restart as the last failure even if nothing is done about it.
func (p *plan) noteRestart(e *entry) {
	for i, pod := range e.Pods {
		if pod.State == replica.Restarted && e.Record.Pods[i].RestartedAt == 0 {
			p.failure = replica.Describe(pod.Object.Name, pod.Object, string(pod.Cause), p.world.Now)
		}
	}
}

func (e *entry) idle() bool {
	return !e.dropped && (e.Record.State == work.Idle || e.Record.State == work.Cleaning)
}

// leaving reports whether an idle replica is to be replaced for being on a cordoned or suspected node. It is not if nothing
// keeps its replacement off that node, where it could land again and again.
func (p *plan) leaving(e *entry) bool {
	ignoresBar := func(place revision.Place) bool {
		spec := &place.Template.Spec
		return spec.NodeName != "" || slices.ContainsFunc(spec.Tolerations, func(t corev1.Toleration) bool {
			return (t.Key == "" || t.Key == e.Bar.Key) && (t.Effect == "" || t.Effect == e.Bar.Effect)
		})
	}
	return p.fleeing(e) || e.Bar.Key != "" && (e.Layout == nil || !slices.ContainsFunc(e.Layout.Places, ignoresBar))
}

func (p *plan) scale() {
	order := &p.world.Share.Spec
	want, unbuilt, failed, ending := int(order.Replicas), 0, 0, 0
	var idle []idleReplica
	for _, e := range p.entries {
		switch state := e.Record.State; {
		case e.idle():
			idle = append(idle, idleReplica{
				Serial: e.Record.Serial, Ready: e.Available, Outdated: e.Record.Revision != order.Revision.Hash, Leaving: p.leaving(e), Cost: e.deletionCost(),
				Running: e.Whole || !e.Stranded && !slices.ContainsFunc(e.Pods, unscheduled),
			})
			unbuilt += len(p.buildable(e))
		case e.dropped && e.stored == nil:
			failed++
		case state == work.Held && !e.dropped:
			want--
		case state == work.Evicting, state == work.Released && p.world.View(e.Record).Available:
			ending++
		}
	}
	if order.Closing {
		want = 0
	}
	result := resize(idle, max(0, want), order.Budget)
	// A replica that is leaving its holder delays its replacement. It displaces no idle one, since it may not stay.
	result.Add = max(0, result.Add-ending)
	removed := sets.New(result.Remove...)
	for _, e := range p.entries {
		switch {
		case !removed.Has(e.Record.Serial):
		case p.fleeing(e):
			e.remove("its node has stopped renewing its Lease")
		case p.leaving(e):
			e.remove("its node is cordoned")
		case e.Record.Revision != order.Revision.Hash:
			e.remove("it is outdated")
		default:
			e.remove("the share has more replicas than it is to keep")
		}
	}

	layout := p.world.Current()
	if layout == nil || result.Add == 0 || p.notAdmitted != nil || failed > int(order.Replicas)+spareFailures {
		return
	}
	serial := p.nextSerial()
	for i := 0; i < result.Add && unbuilt < maxUnbuilt; i++ {
		r := &work.Replica{Serial: serial, Revision: order.Revision.Hash, Pods: make([]work.Pod, len(layout.Places)), Since: work.MillisOf(p.world.Now)}
		if i < len(p.inheritance) {
			r.Backoff, r.Since = p.inheritance[i], max(r.Since, p.inheritance[i].Until)
		}
		e := &entry{View: p.world.View(r)}
		p.entries = append(p.entries, e)
		serial, unbuilt = serial+int64(len(r.Pods)), unbuilt+len(p.buildable(e))
	}
}

// deletionCost sums what the replica's pods are annotated with. The API server refuses a value that is no number.
func (e *entry) deletionCost() (sum int) {
	for _, pod := range e.Pods {
		if pod.Object != nil && pod.Object.Annotations[corev1.PodDeletionCost] != "" {
			cost, _ := strconv.Atoi(pod.Object.Annotations[corev1.PodDeletionCost])
			sum += cost
		}
	}
	return sum
}

func unscheduled(p replica.Pod) bool { return !p.Scheduled() }

// buildable returns the places of a replica whose pods are to be created now.
func (p *plan) buildable(e *entry) (places []int) {
	if e.Whole || e.Layout == nil || e.dropped || !replica.Kept(e.Record) {
		return nil
	}
	waits := make([]bool, len(e.Layout.Roles))
	for i, role := range e.Layout.Roles {
		waits[i] = slices.ContainsFunc(role.StartsAfter, func(other int) bool { return !e.RoleAvailable(other) })
	}
	for i, pod := range e.Pods {
		if pod.Object == nil && e.Record.Pods[i].UID == "" && !waits[e.Layout.Places[i].Role] {
			places = append(places, i)
		}
	}
	if b := e.Record.Backoff; len(places) > 0 && b != nil && !control.Due(b.Until.Time(), p.world.Now, &p.wakeAt) {
		return nil
	}
	return places
}

// changes returns what the plan changes in the Ledger.
func (p *plan) changes() (changes []ledger.Change) {
	for _, e := range p.entries {
		switch {
		case e.dropped:
			changes = append(changes, ledger.Change{Serial: e.Record.Serial, Before: e.stored, Why: e.why})
		case e.Record != e.stored && !reflect.DeepEqual(e.Record, e.stored):
			changes = append(changes, ledger.Change{Serial: e.Record.Serial, Before: e.stored, After: e.Record, Why: e.why})
		}
	}
	return changes
}
