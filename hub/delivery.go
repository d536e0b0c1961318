package hub

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/delivery"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/process"
)

// Deliver has the Hub send parcels, and adds a loop to All. labelled reads the objects that are labelled for delivery, and
// live any object. The caller must feed the table of parcels, and call changed for each change to a labelled object.
func (h *Hub) Deliver(labelled, live client.Reader) (parcels control.Feed, changed func(parcel.Address)) {
	loops := &control.Loops{Env: h.Env}
	sender := delivery.New(loops, h.Hub, labelled, live)
	h.All = append(h.All, loops.All...)
	return sender.Parcels, sender.SourceChanged
}

// addDelivery is Deliver with a cache that runs while the manager leads. Nothing else waits for that cache.
func (h *Hub) addDelivery(ctx context.Context, mgr manager.Manager, conn *process.Connection) error {
	sources, err := parcel.NewCache(conn, labels.SelectorFromSet(labels.Set{atoll.LabelDeliver: "true"}))
	if err != nil {
		return err
	}
	parcels, changed := h.Deliver(sources, conn)
	if err := parcel.Watch(ctx, sources, changed); err != nil {
		return err
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		go conn.Feed(ctx, []control.Feed{parcels})
		return sources.Start(ctx)
	}))
}
