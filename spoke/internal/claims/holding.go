package claims

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// holding is what a Claim holds according to its records.
type holding struct {
	claimstatus.Holding
	// unavailable names the first shown replicas that are under repair.
	unavailable []string
	// balance is how many more replicas it holds than it asks for.
	balance int
	// unexplained is set if its status shows a replica of this share that the Book does not give it.
	unexplained bool
}

// read returns what a Claim holds, given its records. A replica is first shown when it is available, and a together Claim's only all at
// once. It then stays, with the addresses that it had, until the Ledger says otherwise.
func read(w *replica.World, records []*work.Replica, c *claim, member string) holding {
	position := make(map[string]int, len(c.Shown))
	for i, r := range c.Shown {
		position[r.Name] = i
	}
	var h holding
	var fresh []atoll.BoundReplica
	held, known := 0, sets.New[string]()
	for _, r := range records {
		name := w.Namer.Replica(r.Serial)
		known.Insert(name)
		i, shown := position[name]
		switch r.State {
		case work.Held:
			held++
			if v := w.View(r); shown {
				h.keep(w, &v, c.Shown[i])
			} else if v.Available && !repairing(&v) {
				fresh = append(fresh, show(w, &v, atoll.BoundReplica{Name: name, Member: member}))
			}
		case work.Completed:
			h.Completed = append(h.Completed, name)
		case work.Released:
			h.Released = append(h.Released, name)
		case work.Evicting, work.Lost:
			if shown {
				h.Loss = lossOf(r, name, member)
			}
		case work.Idle, work.Cleaning:
		}
	}
	slices.SortFunc(h.Replicas, func(a, b atoll.BoundReplica) int { return position[a.Name] - position[b.Name] })

	wanted := max(0, c.Replicas-sets.New(c.Completed...).Insert(h.Completed...).Len())
	if !c.Together || len(h.Replicas)+len(fresh) >= wanted {
		h.Replicas = append(h.Replicas, fresh[:min(len(fresh), max(0, wanted-len(h.Replicas)))]...)
	}
	h.balance = held - wanted
	h.unexplained = slices.ContainsFunc(c.Shown, func(r atoll.BoundReplica) bool {
		_, ours := w.Namer.Serial(r.Name)
		return ours && !known.Has(r.Name)
	})
	return h
}

// keep adds a replica that is already shown.
func (h *holding) keep(w *replica.World, v *replica.View, before atoll.BoundReplica) {
	now := show(w, v, before)
	if v.Layout == nil && len(v.Pods) > 1 {
		now = before // The cache is behind on the Share, so the names of pods that it lacks too are unknown.
	}
	h.Replicas = append(h.Replicas, now)
	if h.Loss == nil && v.Record.Cause != "" && !sets.New(now.Pods...).HasAll(before.Pods...) {
		h.Loss = claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("replica %s on %s lost %s", now.Name, now.Member, v.Record.Cause))
	}
	if !v.Available || repairing(v) {
		h.trouble(now.Name)
	}
}

func (h *holding) trouble(name string) {
	if len(h.unavailable) < work.MaxUnavailableNames {
		h.unavailable = append(h.unavailable, name)
	}
	h.Trouble = cmp.Or(h.Trouble, claimstatus.Unavailable(name))
}

// repairing reports whether a pod has been lost since the bind and its replacement is not Ready yet.
func repairing(v *replica.View) bool {
	for i, pod := range v.Pods {
		working := pod.State == replica.Ready || pod.State == replica.Finished
		if pod.State == replica.Lost || !working && v.Record.Cause != "" && v.Record.Pods[i].Attempt > 0 {
			return true
		}
	}
	return false
}

// show lists the pods of a replica that are Ready, or were shown before and have not been replaced.
func show(w *replica.World, v *replica.View, before atoll.BoundReplica) atoll.BoundReplica {
	shown := make(map[string]atoll.BoundPod, len(before.Pods))
	for _, pod := range before.Pods {
		shown[pod.Name] = pod
	}
	now := atoll.BoundReplica{Name: before.Name, Member: before.Member}
	for i, pod := range v.Pods {
		if pod.State == replica.Ready {
			now.Pods = append(now.Pods, atoll.BoundPod{Name: pod.Object.Name, Role: pod.Object.Labels[atoll.LabelRole], IP: pod.Object.Status.PodIP})
		} else if earlier, ok := shown[w.PodName(v, i)]; ok {
			now.Pods = append(now.Pods, earlier)
		}
	}
	return now
}

func lossOf(r *work.Replica, name, member string) *atoll.Loss {
	if r.Reservation != nil {
		return claimstatus.NewLoss(atoll.ReasonPreempted, fmt.Sprintf("replica %s on %s was %s", name, member, r.Cause))
	}
	return claimstatus.NewLoss(atoll.ReasonReplicaLost, fmt.Sprintf("replica %s on %s was lost: %s", name, member, r.Cause))
}
