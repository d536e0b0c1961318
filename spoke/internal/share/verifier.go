package share

import (
	"context"
	"time"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

// Verifier makes sure that nobody else has opened a Share's Ledger. It wakes nothing unless someone has.
type Verifier struct{ *cluster.Member }

// Reconcile implements control.Reconciler.
func (v Verifier) Reconcile(ctx context.Context, key control.Key) (time.Time, error) {
	_, space := v.Share(key)
	if space == nil {
		return time.Time{}, nil
	}
	taken, err := space.Ledger.Verify(ctx)
	if taken {
		v.Loops.Keeper.Wake(key)
	}
	return time.Time{}, err
}
