package spoke

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/spoke/internal/delivery"
)

// Deliver has an Agent whose Config has Delivery keep copies of what the hub sends, and adds a loop to All. Its tables must not
// have been fed yet. copies reads the objects that are labelled as copies. The caller must feed the table of parcels from the
// hub, and call changed for each change to a copy.
func (a *Agent) Deliver(copies client.Reader) (parcels control.Feed, changed func(parcel.Address)) {
	loops := &control.Loops{Env: a.member.Env}
	courier := delivery.New(loops, a.member, a.hub, a.heartbeat, copies, a.keeper.Building, func(share *work.Share) {
		a.keeper.Wake(share)
		a.link.Wake(share)
	})
	a.All, a.keeper.Awaited, a.link.Undelivered = append(a.All, loops.All...), courier.Awaited, courier.Undelivered
	a.keeper.Built = courier.Built
	return a.hub.Parcels, func(copied parcel.Address) { courier.Wake(copied.Namespace) }
}

// addDelivery is Deliver with a cache that runs until ctx ends. The function that it returns feeds the parcels over one
// connection to the hub. That waits for an order to say that the hub sends any, since the agent has no right to ask before.
func (a *Agent) addDelivery(ctx context.Context, member *process.Connection) (follow func(context.Context, *process.Connection), err error) {
	copies, err := parcel.NewCache(member, labels.SelectorFromSet(labels.Set{work.LabelDelivered: "true"}))
	if err != nil {
		return nil, err
	}
	parcels, changed := a.Deliver(copies)
	if err := parcel.Watch(ctx, copies, changed); err != nil {
		return nil, err
	}
	go copies.Start(ctx) //nolint:errcheck // It fails only if it is called twice.

	sending := make(chan struct{})
	begin := sync.OnceFunc(func() { close(sending) })
	a.hub.Shards.OnChange(func(_, cur *work.PoolShard) {
		if cur != nil && cur.Spec.Parcels {
			begin()
		}
	})
	return func(ctx context.Context, hub *process.Connection) {
		select {
		case <-ctx.Done():
		case <-sending:
			hub.Feed(ctx, []control.Feed{parcels})
		}
	}, nil
}
