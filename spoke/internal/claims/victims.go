package claims

import (
	"cmp"
	"slices"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// chooseVictims returns the fewest held replicas, of priorities strictly below the given one, that free need. It returns nil
// if they cannot. They are taken:
//
//  1. from the lowest priority;
//  2. from the holder that was bound last;
//  3. by the holder's UID;
//  4. newest first.
//
// A together holder loses all or nothing. If that frees more than is needed, others are spared, the last taken first.
func chooseVictims(held []*work.Replica, priority int32, need int) []*work.Replica {
	var chosen [][]*work.Replica
	freed := 0
	for _, unit := range units(held, priority) {
		if freed >= need {
			break
		}
		chosen, freed = append(chosen, unit), freed+len(unit)
	}
	if freed < need {
		return nil
	}
	var victims []*work.Replica
	for _, unit := range slices.Backward(chosen) {
		if freed-len(unit) >= need {
			freed -= len(unit)
		} else {
			victims = append(victims, unit...)
		}
	}
	return victims
}

// units returns what can be taken, in order: single replicas, and all of a together holder's.
func units(held []*work.Replica, priority int32) [][]*work.Replica {
	var lower []*work.Replica
	boundAt := map[string]work.Millis{}
	for _, r := range held {
		if r.Holder.Priority < priority {
			lower = append(lower, r)
			boundAt[string(r.Holder.UID)] = max(boundAt[string(r.Holder.UID)], r.Holder.At)
		}
	}
	slices.SortFunc(lower, func(a, b *work.Replica) int {
		return cmp.Or(
			cmp.Compare(a.Holder.Priority, b.Holder.Priority),
			cmp.Compare(boundAt[string(b.Holder.UID)], boundAt[string(a.Holder.UID)]),
			cmp.Compare(a.Holder.UID, b.Holder.UID),
			cmp.Compare(b.Serial, a.Serial),
		)
	})
	var all [][]*work.Replica
	for i, r := range lower {
		if i > 0 && r.Holder.Together && lower[i-1].Holder.UID == r.Holder.UID {
			all[len(all)-1] = append(all[len(all)-1], r)
		} else {
			all = append(all, []*work.Replica{r})
		}
	}
	return all
}
