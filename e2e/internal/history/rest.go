package history

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// State is where a history ends.
type State struct {
	// Pools, Claims and Pods hold the last event of each object that exists, ordered by cluster and name.
	Pools, Claims, Pods []*Event
}

// End returns the state after the last event.
func End(events []Event) State {
	pools, claims, pods := map[string]*Event{}, map[string]*Event{}, map[string]*Event{}
	for i := range events {
		e := &events[i]
		keep := func(objects map[string]*Event, namespace, name string) {
			if key := e.Cluster + "/" + namespace + "/" + name; e.Gone {
				delete(objects, key)
			} else {
				objects[key] = e
			}
		}
		switch {
		case e.Pool != nil:
			keep(pools, e.Pool.Namespace, e.Pool.Name)
		case e.Claim != nil:
			keep(claims, e.Claim.Namespace, e.Claim.Name)
		case e.Pod != nil:
			keep(pods, e.Pod.Namespace, e.Pod.Name)
		}
	}
	sorted := func(objects map[string]*Event) (list []*Event) {
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			list = append(list, objects[key])
		}
		return list
	}
	return State{sorted(pools), sorted(claims), sorted(pods)}
}

// Unrest returns the breaches of the rules that hold once faults have stopped and all pods can start. A fleet that is
// still at work breaks them too, so the caller waits for there to be none.
func (s State) Unrest() []Violation {
	r := rest{State: s, live: map[place]*corev1.Pod{}, holders: map[place]*atoll.Claim{}, completed: sets.New[string]()}
	for _, e := range s.Pods {
		if e.Pod.DeletionTimestamp == nil && e.Pod.Labels[atoll.LabelPool] != "" {
			r.live[place{e.Cluster, e.Pod.Namespace, e.Pod.Name}] = e.Pod
		}
	}
	for _, e := range s.Claims {
		r.checkClaim(e)
	}
	replicas := r.checkPods()
	for _, e := range s.Pools {
		key := poolKey(e.Pool.Namespace, e.Pool.Name)
		r.checkPool(e.Pool, replicas[key])
		r.checkLine(e.Pool)
		r.checkFirstInLine(e.Pool)
		delete(replicas, key)
	}
	for _, key := range slices.Sorted(maps.Keys(replicas)) {
		r.add(NothingLeaks, "Pool %s is gone, and %d of its replicas are not", key, len(replicas[key]))
	}
	return r.violations
}

type rest struct {
	State
	violations
	live      map[place]*corev1.Pod
	holders   map[place]*atoll.Claim
	completed sets.Set[string]
}

func reason(claim *atoll.Claim) string {
	if c := meta.FindStatusCondition(claim.Status.Conditions, atoll.ConditionReady); c != nil {
		return c.Reason
	}
	return ""
}

func (r *rest) checkClaim(e *Event) {
	claim, name := e.Claim, describe(e.Cluster, e.Claim)
	status := &claim.Status
	if status.Phase.Final() {
		return
	}
	r.completed.Insert(status.Completed...)
	passing := []string{atoll.ReasonStarting, atoll.ReasonPreempting}
	if status.ObservedGeneration != claim.Generation || slices.Contains(passing, reason(claim)) ||
		status.Phase != atoll.ClaimBound && status.BoundReplicas+status.CompletedReplicas >= claim.Spec.GetReplicas() {
		r.add(NothingStuck, "%s is %q at generation %d of %d: %+v", name, status.Phase, status.ObservedGeneration, claim.Generation, status.Conditions)
	}
	for _, replica := range status.Replicas {
		r.holders[place{replica.Member, claim.Namespace, replica.Name}] = claim
		for _, shown := range replica.Pods {
			where := place{replica.Member, claim.Namespace, shown.Name}
			switch pod := r.live[where]; {
			case pod == nil:
				r.add(StatusIsTrue, "%s shows pod %s, which is gone or terminating", name, where)
			case pod.Status.PodIP != shown.IP:
				r.add(StatusIsTrue, "%s shows pod %s at %s, and it is at %s", name, where, shown.IP, pod.Status.PodIP)
			case status.Phase == atoll.ClaimBound && !ready(pod) && pod.Status.Phase != corev1.PodSucceeded:
				r.add(StatusIsTrue, "%s is Bound, and its pod %s is not Ready", name, where)
			}
		}
	}
}

// checkPods returns, for each Pool, its replicas that are not completed and whether all their pods are Ready.
func (r *rest) checkPods() map[string]map[place]bool {
	replicas := map[string]map[place]bool{}
	for _, e := range r.Pods {
		where, replica := place{e.Cluster, e.Pod.Namespace, e.Pod.Name}, replicaOf(e.Cluster, e.Pod)
		pod := r.live[where]
		if pod == nil || r.completed.Has(replica.name) {
			continue
		}
		label, holder := pod.Labels[atoll.LabelClaimUID], r.holders[replica]
		if holder == nil && label != "" {
			r.add(NothingLeaks, "pod %s is held for Claim %s (%.8s), which does not show it", where, pod.Labels[atoll.LabelClaim], label)
		} else if holder != nil && label != string(holder.UID) {
			r.add(StatusIsTrue, "pod %s is labelled for %q, and Claim %s (%s) shows it", where, label, holder.Name, holder.UID)
		}
		key := poolKey(pod.Namespace, pod.Labels[atoll.LabelPool])
		if replicas[key] == nil {
			replicas[key] = map[place]bool{}
		}
		whole, seen := replicas[key][replica]
		replicas[key][replica] = (whole || !seen) && (ready(pod) || pod.Status.Phase == corev1.PodSucceeded)
	}
	return replicas
}

func (r *rest) checkPool(pool *atoll.Pool, replicas map[place]bool) {
	type counts struct{ Replicas, Ready, Available, Claimed int32 }
	var seen counts
	for replica, whole := range replicas {
		seen.Replicas++
		if whole {
			seen.Ready++
		}
		if r.holders[replica] != nil {
			seen.Claimed++
		} else if whole {
			seen.Available++
		}
	}
	s, name := &pool.Status, poolKey(pool.Namespace, pool.Name)
	switch said := (counts{s.Replicas, s.ReadyReplicas, s.AvailableReplicas, s.ClaimedReplicas}); {
	case pool.DeletionTimestamp != nil:
		if seen.Claimed == 0 || seen.Replicas > seen.Claimed {
			r.add(NothingLeaks, "Pool %s is deleted, and stays with %+v", name, seen)
		}
	case said != seen || s.ObservedGeneration != pool.Generation:
		r.add(StatusIsTrue, "Pool %s says %+v at generation %d of %d, and its pods show %+v", name, said, s.ObservedGeneration, pool.Generation, seen)
	case seen.Replicas > max(s.DesiredReplicas, seen.Claimed):
		r.add(NothingLeaks, "Pool %s wants %d replicas, and has %+v", name, s.DesiredReplicas, seen)
	case seen.Ready < s.DesiredReplicas-s.UnplacedReplicas:
		r.add(NothingStuck, "Pool %s has placed %d replicas, and has %+v", name, s.DesiredReplicas-s.UnplacedReplicas, seen)
	}
}

// checkLine finds a Claim that waits while replicas are idle. A together Claim may keep them so, for itself.
func (r *rest) checkLine(pool *atoll.Pool) {
	var waiting *Event
	for _, e := range r.Claims {
		c := e.Claim
		if c.Namespace != pool.Namespace || c.Spec.Pool != pool.Name || c.Status.Phase.Final() || c.Status.Phase == atoll.ClaimBound {
			continue
		}
		if c.Spec.Together {
			return
		}
		if reason(c) == atoll.ReasonPoolExhausted {
			waiting = e
		}
	}
	if waiting != nil && pool.Status.AvailableReplicas > 0 {
		r.add(NothingStuck, "%s waits, and %d replicas are available", describe(waiting.Cluster, waiting.Claim), pool.Status.AvailableReplicas)
	}
}
