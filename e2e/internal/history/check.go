package history

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Check returns the breaches of the rules that hold at every moment, whatever fails.
func Check(events []Event) []Violation {
	c := checker{
		claims: map[types.UID]*claimTrack{}, pods: map[types.UID]*corev1.Pod{}, labelled: map[types.UID]string{},
		reused: sets.New[string](), harmed: sets.New[place](), removals: map[place]*Event{}, preemptors: map[string][]*atoll.Claim{},
		pools: map[string]*poolTrack{},
	}
	for i := range events {
		if pool := events[i].Pool; pool != nil && pool.Spec.Recycle == atoll.RecycleReuse {
			c.reused.Insert(poolKey(pool.Namespace, pool.Name))
		}
	}
	for i := range events {
		switch e := &events[i]; {
		case e.Pool != nil:
			c.pool(e)
		case e.Claim != nil:
			c.claim(e, i)
		case e.Pod != nil:
			c.pod(e)
		case e.Harmed != nil:
			c.harmed.Insert(replicaOf(e.Cluster, e.Harmed))
		}
	}
	c.checkHolders()
	if len(events) > 0 {
		c.checkLimits(&events[len(events)-1])
	}
	for _, t := range c.tenures {
		c.checkRemoval(t)
	}
	return c.violations
}

type checker struct {
	violations
	pools   map[string]*poolTrack
	claims  map[types.UID]*claimTrack
	tenures []*tenure
	// pods holds each pod's last state, and labelled the last Claim that it was labelled with.
	pods     map[types.UID]*corev1.Pod
	labelled map[types.UID]string
	// reused holds the Pools whose recycle policy was ever Reuse.
	reused sets.Set[string]
	// harmed holds the replicas of which a pod has failed in any way.
	harmed sets.Set[place]
	// removals holds the event that first showed each pod terminating or gone.
	removals   map[place]*Event
	preemptors map[string][]*atoll.Claim
}

func (c *checker) claim(e *Event, position int) {
	claim := e.Claim
	if c.claims[claim.UID] == nil {
		c.claims[claim.UID] = &claimTrack{open: map[place]*tenure{}, sizes: map[int64]int{}}
		if key := poolKey(claim.Namespace, claim.Spec.Pool); claim.Spec.PreemptionPolicy == atoll.PreemptLowerPriority {
			c.preemptors[key] = append(c.preemptors[key], claim)
		}
	}
	c.tenures = append(c.tenures, c.claims[claim.UID].step(e, position, &c.violations)...)
}

func (c *checker) pod(e *Event) {
	pod, old := e.Pod, c.pods[e.Pod.UID]
	c.pods[pod.UID] = pod
	where := place{e.Cluster, pod.Namespace, pod.Name}
	if removed := c.removals[where] != nil; !removed && (e.Gone || pod.DeletionTimestamp != nil) {
		c.removals[where] = e
	} else if !removed && ailing(old, pod) {
		c.harmed.Insert(replicaOf(e.Cluster, pod))
	}

	holder, last := pod.Labels[atoll.LabelClaimUID], c.labelled[pod.UID]
	if holder == "" {
		return
	}
	c.labelled[pod.UID] = holder
	if last != "" && last != holder && !c.reused.Has(poolKey(pod.Namespace, pod.Labels[atoll.LabelPool])) {
		c.add(UsedOnce, "pod %s was labelled for Claim %.8s and at %s for Claim %.8s", where, last, clock(e.At), holder)
	}
}

func ailing(old, pod *corev1.Pod) bool {
	restarted := func(s corev1.ContainerStatus) bool { return s.RestartCount > 0 }
	return old != nil && ready(old) && !ready(pod) ||
		pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded ||
		slices.ContainsFunc(pod.Status.ContainerStatuses, restarted) || slices.ContainsFunc(pod.Status.InitContainerStatuses, restarted)
}

// checkHolders compares every two tenures that share a replica or a pod.
func (c *checker) checkHolders() {
	byReplica, byPod := map[place][]*tenure{}, map[place][]*tenure{}
	told := sets.New[string]()
	for _, later := range c.tenures {
		claim := later.from.Claim
		for _, earlier := range slices.Concat(byReplica[later.replica], byPod[later.pod]) {
			same := earlier.from.Claim.UID == claim.UID
			if same && earlier.pod != later.pod || told.Has(later.replica.String()+later.holder()) {
				continue
			}
			switch {
			case !same && overlap(earlier, later):
				c.add(OneHolder, "replica %s was shown to %s at %s, while %s showed it", later.replica, later.holder(), clock(later.from.At), earlier.holder())
			case !c.reused.Has(poolKey(claim.Namespace, claim.Spec.Pool)):
				c.add(UsedOnce, "replica %s was shown to %s at %s, after %s had it", later.replica, later.holder(), clock(later.from.At), earlier.holder())
			default:
				continue
			}
			told.Insert(later.replica.String() + later.holder())
		}
		byReplica[later.replica], byPod[later.pod] = append(byReplica[later.replica], later), append(byPod[later.pod], later)
	}
}

// overlap reports whether two tenures surely had a moment in common.
func overlap(a, b *tenure) bool {
	outlasts := func(x, y *tenure) bool {
		switch {
		case x.until == nil:
			return true
		case x.from.Cluster == y.from.Cluster && !x.until.Relisted:
			return x.ended > y.began
		default:
			return x.until.NotBefore.After(y.from.At)
		}
	}
	return outlasts(a, b) && outlasts(b, a)
}

// checkRemoval asks why a pod that a Claim showed was lost or removed. A failure of its replica, a release that came
// first, a member that could not be reached, a preemptor of higher priority and giving way to an earlier Claim are
// permitted causes.
func (c *checker) checkRemoval(t *tenure) {
	claim := t.from.Claim
	removal := c.removals[t.pod]
	preemptible := slices.ContainsFunc(c.preemptors[poolKey(claim.Namespace, claim.Spec.Pool)], func(p *atoll.Claim) bool {
		return p.Spec.Priority > claim.Spec.Priority
	})
	switch {
	case c.harmed.Has(t.replica), c.harmed.HasAny(t.failed...):
	case t.loss != nil:
		unreachable := t.loss.Reason == atoll.ReasonMemberUnreachable
		preempted := preemptible && (t.loss.Reason == atoll.ReasonPreempted && !GaveWay(t.loss) || t.crowded)
		gaveWay := GaveWay(t.loss) && c.mayGiveWay(t)
		if !unreachable && !preempted && !gaveWay {
			c.add(ClaimedStay, "%s lost the healthy pod %s at %s: %s: %s", t.holder(), t.pod, clock(t.until.At), t.loss.Reason, t.loss.Message)
		}
	case removal != nil && !preemptible && t.until != nil && t.until.NotBefore.After(removal.At):
		c.add(ClaimedStay, "the healthy pod %s was removed at %s, and %s held it until %s", t.pod, clock(removal.At), t.holder(), clock(t.until.At))
	}
}
