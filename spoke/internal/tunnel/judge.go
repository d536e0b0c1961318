package tunnel

import (
	corev1 "k8s.io/api/core/v1"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/wire"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// snapshot is what a stream to a pod is judged from. All but the pod may be nil.
type snapshot struct {
	pod *corev1.Pod
	// share owns the pod, and book is its Ledger.
	share *work.Share
	book  *ledger.Book
	// layout is that of the pod's replica.
	layout *revision.Layout
	// route is the one that bears the name of the pod's holder.
	route *work.ClaimRoute
	// obstacle is set if the pod's namespace is not admitted.
	obstacle *work.Obstacle
}

// judge returns an error unless a request may reach a pod: a Claim's if that holds it, and a Pool's if no Claim does.
func judge(r *wire.Request, s snapshot) error {
	ref, placed := replica.RefOf(s.pod)
	switch {
	case s.share == nil || s.book == nil || !placed:
		return wire.Errorf(wire.NotHeld, "the pod %s is in no share of Atoll's", s.pod.Name)
	case s.obstacle != nil:
		return wire.Errorf(wire.NoAccess, "%s", s.obstacle.Message)
	}
	if err := r.AllowedBy(s.share.Spec.Pool.Name, s.share.Spec.Access); err != nil {
		return err
	}
	record := s.book.Find(ref.Serial)
	if r.Claim == "" {
		// A pod on a page that was lost may be held, though it has no record.
		if s.share.Spec.Pool.UID != r.UID || s.book.Unrecorded(ref.Serial) || record != nil && record.Holder != nil && !record.Busy() {
			return wire.Errorf(wire.NotHeld, "the pod %s is held, or is not of Pool %s: a held pod's log is read through its Claim", s.pod.Name, r.Pool)
		}
		return nil
	}

	notHeld := wire.Errorf(wire.NotHeld, "the Claim does not hold the pod %s", s.pod.Name)
	if record == nil || record.Holder == nil || !record.Holder.Routed || s.route == nil || s.route.UID != record.Holder.UID || s.route.Spec.Claim.UID != r.UID {
		return notHeld
	}
	at, placed := replica.NewNamer(s.share).PlaceOf(s.layout, record, s.pod)
	if !placed {
		return notHeld
	}
	place := record.Pods[at]
	switch {
	case record.Reservation != nil:
		return wire.Errorf(wire.Preempted, "the pod %s was %s", s.pod.Name, record.Cause)
	case record.State == work.Lost || record.State == work.Evicting || place.Attempt != ref.Attempt || place.UID != "" && place.UID != s.pod.UID:
		return wire.Errorf(wire.Lost, "the pod %s was lost: %s", s.pod.Name, record.Cause)
	case record.State == work.Completed:
		return wire.Errorf(wire.Ended, "the pod %s has completed", s.pod.Name)
	case record.State != work.Held:
		return notHeld
	}
	return nil
}

// judgeOpen is judge for a stream that it has allowed before.
func judgeOpen(r *wire.Request, s snapshot) error {
	err := judge(r, s)
	if err != nil && r.Claim != "" && wire.AsError(err).Reason == wire.NotHeld {
		return wire.Errorf(wire.Released, "the Claim no longer holds the pod %s", s.pod.Name)
	}
	return err
}
