package hub

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/hub/internal/members"
	"github.com/atoll-dev/atoll/hub/internal/routing"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/hub/internal/tombstones"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
)

// Hub is the hub's tables and loops. It starts nothing by itself.
type Hub struct {
	*state.Hub
	// Feeds must be synced before the loops run.
	Feeds []control.Feed
	// All lists the loops.
	All []*control.Loop
}

const workers = 16

// New returns the Hub of the cluster that a client reaches. The client must not read from a cache. The gate may be nil.
func New(env control.Env, c client.Client, gate placement.Gate) *Hub {
	s := state.New(env)
	s.Loops = state.Loops{
		Placement:  control.NewLoop(env, "placement", workers, placement.New(s, gate).Reconcile),
		Routing:    control.NewLoop(env, "routing", workers, routing.New(s).Reconcile),
		Members:    control.NewLoop(env, "members", workers, members.New(s).Reconcile),
		Tombstones: control.NewLoop(env, "tombstones", workers, tombstones.Reconciler{Hub: s}.Reconcile),
	}
	h := &Hub{
		Hub:   s,
		Feeds: s.Tables(),
		All:   []*control.Loop{s.Loops.Members, s.Loops.Placement, s.Loops.Routing, s.Loops.Tombstones},
	}
	for _, feed := range h.Feeds {
		feed.Connect(c)
	}
	wakeups{s}.register()
	return h
}
