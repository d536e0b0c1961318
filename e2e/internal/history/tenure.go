package history

import (
	"slices"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// tenure is one stretch of time in which a Claim showed a pod.
type tenure struct {
	replica, pod place
	// from is the event that first showed it, and until the one that stopped, or nil. began and ended are their positions.
	from, until  *Event
	began, ended int
	// loss is set if it ended in a loss, and crowded if other replicas were lost with it, for reasons that are not told.
	loss    *atoll.Loss
	crowded bool
	// failed holds all the replicas that the Claim showed, if the loss ended it.
	failed []place
	// shortages is how many times the Claim had begun to be short before the event that ended it.
	shortages int
}

func (t *tenure) holder() string { return describe(t.from.Cluster, t.from.Claim) }

func (t *tenure) span() span {
	if t.until == nil {
		return span{from: t.from.NotBefore}
	}
	return span{t.from.NotBefore, t.until.At}
}

// claimTrack follows one Claim, by UID.
type claimTrack struct {
	last *atoll.Claim
	open map[place]*tenure
	// sizes is spec.replicas by generation.
	sizes map[int64]int
	// releasable is how many replicas may yet go because the Claim was lowered.
	releasable int
	// short is when it asked for more than it showed.
	short spans
}

// step checks a Claim's change against its last state, and returns the tenures that it begins.
func (c *claimTrack) step(e *Event, position int, v *violations) (begun []*tenure) {
	cur := e.Claim
	if c.last == nil {
		c.last = &atoll.Claim{ObjectMeta: cur.ObjectMeta}
	}
	old := c.last
	c.last, c.sizes[cur.Generation] = cur, int(cur.Spec.GetReplicas())
	c.releasable = max(c.releasable, len(old.Status.Replicas)+len(old.Status.Completed)-c.sizes[cur.Generation])
	if cur.Generation > old.Generation+1 {
		c.releasable = len(old.Status.Replicas) // A size was missed.
	}
	c.checkForm(e, old, v)

	shown := map[place]bool{}
	if !e.Gone {
		c.checkLosses(e, old, v)
		for _, r := range cur.Status.Replicas {
			for _, pod := range r.Pods {
				p := place{r.Member, cur.Namespace, pod.Name}
				if shown[p] = true; c.open[p] == nil {
					c.open[p] = &tenure{replica: place{r.Member, cur.Namespace, r.Name}, pod: p, from: e, began: position}
					begun = append(begun, c.open[p])
				}
			}
		}
	}
	c.end(e, position, old, shown)
	c.short = c.short.note(e, !e.Gone && short(cur))
	return begun
}

func (c *claimTrack) end(e *Event, position int, old *atoll.Claim, shown map[place]bool) {
	status := &e.Claim.Status
	var ended []*tenure
	var replicas []place
	for p, t := range c.open {
		if !shown[p] {
			t.until, t.ended, t.shortages = e, position, len(c.short)
			delete(c.open, p)
			if ended = append(ended, t); !slices.Contains(replicas, t.replica) {
				replicas = append(replicas, t.replica)
			}
		}
	}
	lost := int(status.LostReplicas - old.Status.LostReplicas)
	if lost <= 0 {
		return
	}
	for _, t := range ended {
		t.loss, t.crowded = status.LastLoss, lost > 1 || e.Relisted
		if lost < len(replicas) {
			t.failed = replicas // Some were released, and the status does not say which.
		}
	}
}

func (c *claimTrack) checkLosses(e *Event, old *atoll.Claim, v *violations) {
	status := &e.Claim.Status
	if status.Phase.Final() {
		return
	}
	var dropped, changed []string
	for _, r := range old.Status.Replicas {
		i := slices.IndexFunc(status.Replicas, func(now atoll.BoundReplica) bool { return now.Name == r.Name && now.Member == r.Member })
		switch {
		case i < 0 && !slices.Contains(status.Completed, r.Name):
			dropped = append(dropped, r.Name)
		case i >= 0 && slices.ContainsFunc(r.Pods, func(pod atoll.BoundPod) bool { return !slices.Contains(status.Replicas[i].Pods, pod) }):
			changed = append(changed, r.Name)
		}
	}
	uncounted := len(dropped) + len(changed) - int(status.LostReplicas-old.Status.LostReplicas)
	released := min(max(uncounted, 0), len(dropped), c.releasable)
	if c.releasable -= released; uncounted > released {
		v.add(LossesCounted, "%s: at %s %v went and %v changed addresses, while lostReplicas went from %d to %d",
			describe(e.Cluster, e.Claim), clock(e.At), dropped, changed, old.Status.LostReplicas, status.LostReplicas)
	}
}

// least returns the smallest size that the Claim has had up to a generation. A member may have bound it whole at that size.
func (c *claimTrack) least(upTo int64) int {
	least := c.sizes[upTo]
	for generation, size := range c.sizes {
		if generation < upTo {
			least = min(least, size)
		}
	}
	return least
}

func (c *claimTrack) checkForm(e *Event, old *atoll.Claim, v *violations) {
	status := &e.Claim.Status
	broken := func(is bool, what string) {
		if is {
			v.add(WellFormed, "%s: at %s %s: %+v", describe(e.Cluster, e.Claim), clock(e.At), what, *status)
		}
	}
	held := len(status.Replicas)
	broken(int(status.BoundReplicas) != held, "boundReplicas is not the number of replicas")
	broken(status.LostReplicas < old.Status.LostReplicas, "lostReplicas fell")
	broken(status.LostReplicas > 0 && status.LastLoss == nil, "a loss is not explained")
	broken(status.Phase.Final() && held > 0, "it has ended and holds replicas")
	broken(old.Status.Phase.Final() && status.Phase != old.Status.Phase, "it left a final phase")
	if size, known := c.sizes[status.ObservedGeneration]; known {
		broken(held > size, "it shows more than it asked for")
		broken(status.Phase == atoll.ClaimBound && held+len(status.Completed) < size, "it is Bound and short")
		broken(e.Claim.Spec.Together && !e.Relisted && len(old.Status.Replicas) == 0 && held > 0 && held+len(status.Completed) < c.least(status.ObservedGeneration),
			"it is together and was bound in part")
	}
	for _, r := range status.Replicas {
		broken(e.Claim.Spec.Together && r.Member != status.Replicas[0].Member, "it is together and spans members")
		broken(e.Cluster != Hub && r.Member != e.Cluster, "it left its member")
	}
}
