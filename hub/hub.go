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
	s, loops := state.New(env), &control.Loops{Env: env}
	s.Loops.Members = loops.Add("members", workers, members.New(s).Reconcile)
	s.Loops.Placement = loops.Add("placement", workers, placement.New(s, gate).Reconcile)
	s.Loops.Routing = loops.Add("routing", workers, routing.New(s).Reconcile)
	s.Loops.Tombstones = loops.Add("tombstones", workers, tombstones.Reconciler{Hub: s}.Reconcile)
	h := &Hub{Hub: s, Feeds: s.Tables(), All: loops.All}
	for _, feed := range h.Feeds {
		feed.Connect(c)
	}
	wakeups{s}.register()
	return h
}
