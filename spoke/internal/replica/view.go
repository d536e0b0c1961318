package replica

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
)

// World is a share's surroundings at one moment. Nothing in it changes while a decision reads it.
type World struct {
	Share *work.Share
	Namer Namer
	// Layouts holds the revisions that the Share stores, by hash.
	Layouts map[string]*revision.Layout
	// Pods holds the pods of every attempt by their replica's serial, for the replicas that the decision is about.
	Pods  map[int64][]*corev1.Pod
	Nodes map[string]Node
	// Suspects and Deaths are what the nodes' Leases show, under the share's nodeSuspicionPeriod.
	Suspects sets.Set[string]
	Deaths   map[string]Death
	// Gone holds recorded pods whose absence the API server has confirmed.
	Gone sets.Set[types.UID]
	// Overruled holds the Fate of pods that seem to have finished, but whose Events say otherwise or could not be read.
	Overruled map[types.UID]Fate
	Now       time.Time
}

// Current returns the layout of new replicas.
func (w *World) Current() *revision.Layout { return w.Layouts[w.Share.Spec.Revision.Hash] }

// View is the state of one replica.
type View struct {
	Record *work.Replica
	// Layout is nil for a revision that is no longer stored. Such a replica needs all its pods, and cannot be refilled.
	Layout *revision.Layout
	// Pods has an entry for each place.
	Pods []Pod
	// Available is set when each role has enough Ready instances, and Whole when every pod is Ready.
	Available, Whole bool
	// Cordoned, Suspected and Stranded are set when any pod is on a node that is cordoned, suspected, or NotReady.
	Cordoned, Suspected, Stranded bool
	// Bar is the taint of one of those cordoned nodes.
	Bar work.Taint
	// Excused is the earliest that its pods can be held to lack room, since it waits or waited for others to stop.
	Excused time.Time
}

// Pod is the state of one place.
type Pod struct {
	// Object is nil if the cache has no pod for the place.
	Object *corev1.Pod
	// Superseded is set if a pod of a later attempt exists: its replacement was decided, and did not reach this record.
	Superseded bool
	// Suspected is set if the pod is on a node that is Ready and suspected.
	Suspected bool
	Fate
}

// Scheduled reports whether the place has a pod that is on a node.
func (p Pod) Scheduled() bool { return p.Object != nil && p.Object.Spec.NodeName != "" }

// Kept reports whether a replica is in service: idle, being cleaned or held. Only such a one is repaired and labelled.
func Kept(r *work.Replica) bool {
	return r.State == work.Idle || r.State == work.Cleaning || r.State == work.Held
}

// Sole is a quick test that a pod is the one recorded for a replica of one pod. It spares reading the pod's place, which
// a pass over a large share would spend much of its time on.
func Sole(record *work.Replica, pod *corev1.Pod) bool {
	return len(record.Pods) == 1 && pod.UID != "" && record.Pods[0].UID == pod.UID
}

// View reads the state of a replica.
func (w *World) View(record *work.Replica) View {
	v := View{Record: record, Layout: w.LayoutOf(record), Pods: make([]Pod, len(record.Pods)), Whole: true}
	for _, pod := range w.Pods[record.Serial] {
		if Sole(record, pod) {
			v.Pods[0].Object = pod
			continue
		}
		place, placed := w.Namer.PlaceOf(v.Layout, record, pod)
		switch ref, ok := RefOf(pod); {
		case !ok || !placed:
		case ref.Attempt == record.Pods[place].Attempt:
			v.Pods[place].Object = pod
		case ref.Attempt > record.Pods[place].Attempt && pod.DeletionTimestamp == nil:
			v.Pods[place].Superseded = true
		}
	}

	order := &w.Share.Spec
	evidence := Evidence{Forgiving: order.Recovery.GetPolicy() == atoll.RecoveryNone || order.Recovery.GetGracePeriod() > 0}
	grace := order.Failover.GetNodeGracePeriod()
	if record.Holder != nil {
		grace = order.Failover.GetClaimGracePeriod()
	}
	for i := range v.Pods {
		pod := &v.Pods[i]
		evidence.Pod, evidence.Record, evidence.Node, evidence.NodeGrace = pod.Object, record.Pods[i], Node{}, grace
		evidence.Gone = pod.Object == nil && w.Gone.Has(record.Pods[i].UID)
		if pod.Scheduled() {
			node := pod.Object.Spec.NodeName
			if evidence.Node = w.Nodes[node]; w.neverServed(record, node) {
				evidence.NodeGrace = 0
			}
			pod.Suspected = evidence.Node.Ready && w.Suspects.Has(node)
		}
		if v.Layout != nil {
			evidence.Template = v.Layout.Places[i].Template
		}
		if pod.Fate = Classify(evidence, w.Now); pod.State == Finished && !record.Pods[i].Finished {
			pod.Fate = cmp.Or(w.Overruled[pod.Object.UID], pod.Fate)
		}
		if pod.Object != nil && record.Pods[i].UID == "" && !w.madeFor(record, pod.Object) {
			// The pod was made for a plan that never reached the Ledger.
			pod.Fate = Fate{State: Lost, Cause: Deleted}
		}
		if pod.Superseded && pod.State != Lost {
			pod.Fate = Fate{State: Lost, Cause: Deleted}
		}
		v.Whole = v.Whole && pod.State == Ready
		if evidence.Node.Cordoned {
			v.Cordoned, v.Bar = true, cmp.Or(v.Bar, evidence.Node.Bar)
		}
		v.Suspected, v.Stranded = v.Suspected || pod.Suspected, v.Stranded || pod.Stranded
	}
	v.Available = v.Whole || v.available()
	return v
}

func (v *View) available() bool {
	if v.Layout == nil {
		return v.serving(0, len(v.Pods))
	}
	for role := range v.Layout.Roles {
		if !v.RoleAvailable(role) {
			return false
		}
	}
	// Roles may all have a minAvailable of 0, but a replica with nothing running is of no use.
	for i := range v.Pods {
		if v.serving(i, 1) {
			return true
		}
	}
	return false
}

// RoleAvailable reports whether a role has its minimum of instances with every pod Ready. One that is joining is not missed.
func (v *View) RoleAvailable(role int) bool {
	r, ready, joining := v.Layout.Roles[role], 0, 0
	for i, place := range v.Layout.Places {
		switch {
		case place.Role != role || place.Worker > 0:
		case v.serving(i, r.Size):
			ready++
		case v.Record.Pods[i].Joining:
			joining++
		}
	}
	return ready >= min(r.MinAvailable, r.Instances-joining)
}

// InstanceReady reports whether the pod at a place is Ready, and all others of its instance too.
func (v *View) InstanceReady(place int) bool {
	if v.Whole || v.Layout == nil {
		return v.Whole
	}
	from, to := v.Layout.Instance(place)
	return all(v.Pods[from:to], func(p Pod) bool { return p.State == Ready })
}

// serving reports whether a run of pods is Ready. A claimed pod that has finished has done its work, which is as good.
func (v *View) serving(first, count int) bool {
	return all(v.Pods[first:first+count], func(p Pod) bool { return p.State == Ready || p.State == Finished && v.Record.Holder != nil })
}

// Bindable reports whether a replica may be handed out now.
func (v *View) Bindable() bool {
	if v.Record.State != work.Idle || !v.Record.Proven || !v.Available || v.Cordoned || v.Suspected || v.Stranded {
		return false
	}
	for i, pod := range v.Pods {
		unrecorded := pod.State == Ready && v.Record.Pods[i].UID == ""
		if unrecorded || pod.State == Lost || pod.State == Restarted || pod.State == Finished || pod.Object != nil && Busy(pod.Object) {
			return false
		}
	}
	return true
}

// Snag returns what keeps the pod at a place from starting, and since when, given a record that has observed it.
func (v *View) Snag(record *work.Replica, place int) (snag Snag, since time.Time) {
	pod := v.Pods[place].Object
	if pod == nil {
		return Snag{}, since
	}
	switch snag, since = Stuck(pod), record.Pods[place].StuckAt.Time(); {
	case snag.Silent:
		since = control.Latest(record.Since.Time(), pod.CreationTimestamp.Time)
	case record.Pods[place].StuckAt == 0:
		return Snag{}, since
	case snag.Wait == ForRoom && !v.Excused.IsZero():
		// Once the room has come, the scheduler says nothing more until it has had the pod's disk made.
		if since = control.Latest(since, v.Excused); slices.ContainsFunc(pod.Spec.Volumes, Provisioned) {
			snag.Wait = ForWork
		}
	}
	return snag, since
}

// Ref returns the Ref of the current attempt at a place.
func (v *View) Ref(place int) Ref {
	return Ref{Serial: v.Record.Serial, Place: place, Attempt: v.Record.Pods[place].Attempt}
}

// PodName returns the name of the pod at a place. It is "" for an absent pod of a group whose layout is unknown.
func (w *World) PodName(v *View, place int) string {
	switch {
	case v.Pods[place].Object != nil:
		return v.Pods[place].Object.Name
	case v.Layout != nil:
		return w.Namer.Pod(v.Layout, v.Ref(place))
	case len(v.Pods) == 1:
		return w.Namer.single(v.Ref(place))
	default:
		return ""
	}
}
