package claims

import (
	"slices"
	"strings"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// inherit returns the changes that give each restored Claim's route what its former routes held.
func inherit(namer replica.Namer, book *ledger.Book, claims []claim) (changes []ledger.Change) {
	for i := range claims {
		c := &claims[i]
		if c.Inherits == "" {
			continue
		}
		for r := range book.All() {
			wanted := r.State == work.Held || r.State == work.Completed && slices.Contains(c.Keep, namer.Replica(r.Serial))
			if wanted && r.Holder.Routed && strings.HasPrefix(r.Holder.Name, c.Inherits) {
				changes = append(changes, ledger.Edit(r, func(r *work.Replica) { r.Holder = c.Holder(r.Holder.At.Time()) }).
					Because(ledger.Bound, "its Claim was restored from a backup"))
			}
		}
	}
	return changes
}
