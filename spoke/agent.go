package spoke

import (
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/claims"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/hublink"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
	"github.com/atoll-dev/atoll/spoke/internal/share"
	"github.com/atoll-dev/atoll/spoke/internal/suspicion"
	"github.com/atoll-dev/atoll/spoke/internal/tunnel"
)

// Agent is the tables and loops that serve one member. It starts nothing by itself.
type Agent struct {
	// MemberFeeds must be synced before the loops run. HubFeeds need not be: the agent works while the hub is away.
	MemberFeeds, HubFeeds []control.Feed
	// NodeLeases is fed from the member too, but only if the agent may read them. Nothing waits for it.
	NodeLeases control.Feed
	// All lists the loops.
	All     []*control.Loop
	Metrics *metrics.Agent

	member    *cluster.Member
	hub       *cluster.Hub
	ledgers   *ledger.Ledgers
	heartbeat *hublink.Heartbeat
	link      *hublink.Link
	keeper    *share.Keeper
	watcher   *suspicion.Watcher
}

// New returns the Agent of the member that a client reaches. The client must not read from a cache.
func New(cfg Config, env control.Env, c client.Client) *Agent {
	leases := suspicion.NewLeases(env.Clock)
	leases.Table.Connect(c)
	return newAgent(cfg, env, c, leases)
}

// newAgent is New with Leases that may have been watched for some time.
func newAgent(cfg Config, env control.Env, c client.Client, leases *suspicion.Leases) *Agent {
	loops, member, hub := &control.Loops{Env: env}, cluster.NewMember(cfg, env, c), cluster.NewHub(cfg.Name)
	heartbeat := hublink.NewHeartbeat(loops, member, hub)
	counters := metrics.NewAgent(env.Clock, metrics.AgentTables{Shares: member.Shares, Claims: member.Claims, HubReachable: heartbeat.Reachable})
	ledgers := ledger.New(loops, member, heartbeat.OnRecheck)
	directory := claims.Directory{Member: member, Hub: hub}
	keeper := share.New(loops, member, ledgers, directory.Holders, counters, heartbeat.OnContact)
	server := claims.New(loops, directory, ledgers, keeper, heartbeat, counters)
	link := hublink.New(loops, hub, heartbeat, ledgers, keeper, server)
	watcher := suspicion.New(loops, member, leases)
	return &Agent{
		MemberFeeds: member.Feeds, HubFeeds: hub.Feeds, NodeLeases: leases.Table, All: loops.All, Metrics: counters,
		member: member, hub: hub, ledgers: ledgers, heartbeat: heartbeat, link: link, keeper: keeper, watcher: watcher,
	}
}

// addTunnel has the agent serve the gateway's streams. Its tables must not have been fed yet.
func (a *Agent) addTunnel(member *rest.Config, dialPods bool, leading func() bool) (*tunnel.Link, error) {
	pods, err := tunnel.NewPods(member, dialPods)
	if err != nil {
		return nil, err
	}
	server := tunnel.NewServer(a.member, a.hub, a.ledgers, pods, leading)
	link, err := tunnel.NewLink(a.member.Name, server, func() bool { return a.heartbeat.Reachable() && a.hub.Routes.Synced() })
	if err != nil {
		return nil, err
	}
	a.heartbeat.Key = link.Key()
	a.heartbeat.OnContact(link.Wake)
	a.hub.Routes.OnSync(link.Wake)
	return link, nil
}

// ConnectHub sets the client that reaches the hub. It may be called again, with another.
func (a *Agent) ConnectHub(hub client.Client) {
	for _, feed := range a.link.Feeds {
		feed.Connect(hub)
	}
}

// OnHang sets the functions that drop the connections to the member and to the hub, for when a call to it hangs.
func (a *Agent) OnHang(resetMember, resetHub func()) {
	a.heartbeat.ResetMember, a.heartbeat.ResetHub = resetMember, resetHub
}

// Config says which member an agent serves, and what it may do there.
type Config = cluster.Config

// CheckPatterns returns an error for the first pattern that cannot be used in Config.Admit.
func CheckPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%q is not a pattern: use a name, with * and ? as wildcards, such as team-*", pattern)
		}
	}
	return nil
}

// Summarize returns the node groups and omitted label keys that an agent would report for these nodes and pods.
func Summarize(nodes []*corev1.Node, pods []*corev1.Pod) ([]work.NodeGroup, []string) {
	return hublink.Summarize(nodes, pods)
}

// ReplicaName returns the name of a share's replica.
func ReplicaName(share *work.Share, serial int64) string {
	return replica.NewNamer(share).Replica(serial)
}

// PodName returns the name of a replica's first pod.
func PodName(share *work.Share, layout *revision.Layout, serial int64) string {
	return replica.NewNamer(share).Pod(layout, replica.Ref{Serial: serial})
}
