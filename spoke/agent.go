package spoke

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/spoke/internal/claims"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/hublink"
	"github.com/atoll-dev/atoll/spoke/internal/share"
)

// Agent is the tables and loops that serve one member. It starts nothing by itself.
type Agent struct {
	*cluster.Member
	// MemberFeeds must be synced before the loops run. HubFeeds need not be: the agent works while the hub is away.
	MemberFeeds, HubFeeds []control.Feed
	// All lists the loops.
	All []*control.Loop

	heartbeat *hublink.Heartbeat
}

// Workers for each member. A pass for one Share never waits for another's, up to shareWorkers of them.
const (
	shareWorkers  = 16
	statusWorkers = 32
)

// New returns the Agent of the member that a client reaches. The client must not read from a cache.
func New(cfg cluster.Config, env control.Env, member client.Client) *Agent {
	m := cluster.NewMember(cfg, env, member)
	a := &Agent{
		Member:      m,
		MemberFeeds: []control.Feed{m.Namespaces, m.Nodes, m.Pods, m.Services, m.Shares, m.Claims},
		HubFeeds:    []control.Feed{m.Shards, m.Routes},
		heartbeat:   &hublink.Heartbeat{Member: m},
	}
	m.Metrics = metrics.NewAgent(env.Clock, metrics.AgentTables{Shares: m.Shares, Claims: m.Claims, HubReachable: m.HubReachable.Get})
	for _, feed := range a.MemberFeeds {
		feed.Connect(member)
	}
	loop := func(name string, workers int, r control.Reconciler) *control.Loop {
		a.All = append(a.All, control.NewLoop(env, name, workers, r))
		return a.All[len(a.All)-1]
	}
	m.Loops = cluster.Loops{
		Keeper:        loop("keeper", shareWorkers, share.Keeper{Member: m}),
		Recorder:      loop("recorder", shareWorkers, share.Recorder{Member: m}),
		Verifier:      loop("verifier", 1, share.Verifier{Member: m}),
		Builder:       loop("builder", shareWorkers, share.Builder{Member: m}),
		Reaper:        loop("reaper", shareWorkers, share.Reaper{Member: m}),
		Marker:        loop("marker", shareWorkers, share.Marker{Member: m}),
		Allocator:     loop("allocator", shareWorkers, claims.Allocator{Member: m}),
		Evictor:       loop("evictor", shareWorkers, claims.Evictor{Member: m}),
		ClaimReleaser: loop("claim-releaser", shareWorkers, claims.Releaser{Member: m}),
		RouteReleaser: loop("route-releaser", shareWorkers, claims.Releaser{Member: m, Routed: true}),
		Claims:        loop("claims", statusWorkers, claims.Claims{Member: m}),
		Routes:        loop("routes", statusWorkers, claims.Routes{Member: m}),
		Link:          loop("link", shareWorkers, hublink.Shards{Member: m}),
		Heartbeat:     loop("heartbeat", 1, a.heartbeat),
		Report:        loop("report", 1, hublink.Reporter{Member: m}),
	}
	wakeups{m}.register()
	return a
}

// ConnectHub sets the client that reaches the hub. It may be called again, with another.
func (a *Agent) ConnectHub(hub client.Client) {
	for _, feed := range []control.Feed{a.Shards, a.Routes, a.Leases, a.Reports} {
		feed.Connect(hub)
	}
}

// OnHang sets the functions that drop the connections to the member and to the hub, for when a call to it hangs.
func (a *Agent) OnHang(resetMember, resetHub func()) {
	a.heartbeat.ResetMember, a.heartbeat.ResetHub = resetMember, resetHub
}
