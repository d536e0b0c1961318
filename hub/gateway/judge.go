package gateway

import (
	"cmp"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
)

// place is where a stream goes.
type place struct{ member, pod string }

// admit returns where a request for a Claim goes. The Claim, and the Pool of the name that it gives, may be nil.
func admit(r *wire.Request, claim *atoll.Claim, pool *atoll.Pool) (place, error) {
	if claim == nil && r.UID == "" {
		return place{}, wire.Errorf(wire.NotFound, "there is no Claim %s in namespace %s", r.Claim, r.Namespace)
	}
	if err := inService(r, claim); err != nil {
		return place{}, err
	}
	if pool == nil || pool.UID != claim.Status.Source.UID {
		return place{}, wire.Errorf(wire.NoAccess, "the Pool %s that the Claim was bound from is gone: make a new Claim", claim.Spec.Pool)
	}
	if err := r.AllowedBy(pool.Name, pool.Spec.Access); err != nil {
		return place{}, err
	}
	return pick(r, claim)
}

// inService returns an error unless a Claim is the one that a request means, and holds replicas for its user.
func inService(r *wire.Request, claim *atoll.Claim) error {
	switch {
	case claim == nil || claim.DeletionTimestamp != nil:
		return wire.Errorf(wire.Released, "the Claim was released")
	case r.UID != "" && r.UID != claim.UID:
		return wire.Errorf(wire.Released, "the Claim was released, and the one that has its name now is another")
	}
	ready := ptr.Deref(meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady), metav1.Condition{})
	switch claim.Status.Phase {
	case atoll.ClaimBound, atoll.ClaimDegraded:
		return nil
	case atoll.ClaimExpired:
		return wire.Errorf(wire.Expired, "the Claim has expired: %s", ready.Message)
	case atoll.ClaimCompleted, atoll.ClaimFailed:
		if loss := claim.Status.LastLoss; loss != nil && loss.Reason == ready.Reason {
			return lost(loss)
		}
		return wire.Errorf(wire.Ended, "the Claim is %s: %s", claim.Status.Phase, ready.Message)
	default:
		return wire.Errorf(wire.NotBound, "the Claim is Pending, so wait until it is Bound: %s", cmp.Or(ready.Message, "the hub has not answered it"))
	}
}

// pick returns the first pod that a Claim shows and that a request's replica, a name or an index, and pod allow.
func pick(r *wire.Request, claim *atoll.Claim) (place, error) {
	for i, replica := range claim.Status.Replicas {
		if r.Replica != "" && r.Replica != replica.Name && r.Replica != strconv.Itoa(i) {
			continue
		}
		if at := slices.IndexFunc(replica.Pods, func(p atoll.BoundPod) bool { return r.Pod == "" || p.Name == r.Pod }); at >= 0 {
			return place{replica.Member, replica.Pods[at].Name}, nil
		}
	}
	const remedy = "`atoll explain claim` lists what it holds"
	switch {
	case r.Pod != "":
		return place{}, wire.Errorf(wire.NotHeld, "the Claim does not hold the pod %s: %s", r.Pod, remedy)
	case r.Replica != "":
		return place{}, wire.Errorf(wire.NotHeld, "the Claim holds no pod of a replica %s: %s", r.Replica, remedy)
	}
	return place{}, wire.Errorf(wire.NotBound, "the Claim holds no pod just now: wait until it is Bound again")
}

// stillHeld returns an error once a Claim no longer shows the pod of an open stream. lostBefore is its count of lost
// replicas when the stream was opened.
func stillHeld(r *wire.Request, claim *atoll.Claim, lostBefore int32) error {
	if err := inService(r, claim); err != nil {
		return err
	}
	if _, err := pick(r, claim); err == nil {
		return nil
	}
	if claim.Status.LostReplicas > lostBefore && claim.Status.LastLoss != nil {
		return lost(claim.Status.LastLoss)
	}
	return wire.Errorf(wire.Released, "the Claim no longer holds the pod %s", r.Pod)
}

func lost(loss *atoll.Loss) error {
	if loss.Reason == atoll.ReasonPreempted {
		return wire.Errorf(wire.Preempted, "%s", loss.Message)
	}
	return wire.Errorf(wire.Lost, "%s", loss.Message)
}

// admitPool returns an error unless a request for the pods that nobody holds is allowed by a Pool, which may be nil.
func admitPool(r *wire.Request, pool *atoll.Pool) error {
	if pool == nil {
		return wire.Errorf(wire.NotFound, "there is no Pool %s in namespace %s", r.Pool, r.Namespace)
	}
	return r.AllowedBy(pool.Name, pool.Spec.Access)
}
