// Package cluster is what an agent knows of one member: the tables that its loops read, and what they hand each other.
// All of it is rebuilt after a restart.
package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/spoke/internal/demand"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// Config says which member an agent serves, and what it may do there.
type Config struct {
	// Name is the Member's name, and that of its namespace on the hub.
	Name string
	// OwnNamespace is where the agent runs. It is never admitted.
	OwnNamespace string
	// Admit holds the patterns of namespaces that are admitted without a label, and created if need be.
	Admit   []string
	Version string
}

// Loops are an agent's loops for one member. Each is keyed by a Share unless it says otherwise.
type Loops struct {
	Keeper, Recorder, Verifier, Builder, Reaper, Marker *control.Loop
	Allocator, Evictor, ClaimReleaser, RouteReleaser    *control.Loop
	// Claims and Routes are keyed by the object whose status they write, and Link by a PoolShard.
	Claims, Routes, Link *control.Loop
	// Heartbeat and Report have the one key AgentKey.
	Heartbeat, Report *control.Loop
}

// Member is what an agent knows of one member.
type Member struct {
	Config
	Env control.Env
	// Client reaches the member, for what no table holds.
	Client client.Client
	Loops  Loops
	// Metrics may be nil.
	Metrics *metrics.Agent

	// On the member.
	Pods       *control.Table[*corev1.Pod]
	Nodes      *control.Table[*corev1.Node]
	Namespaces *control.Table[*corev1.Namespace]
	Services   *control.Table[*corev1.Service]
	Shares     *control.Table[*work.Share]
	Claims     *control.Table[*atoll.Claim]
	// On the hub. Leases and Reports are not watched, since only this agent writes them.
	Shards  *control.Table[*work.PoolShard]
	Routes  *control.Table[*work.ClaimRoute]
	Leases  *control.Table[*coordinationv1.Lease]
	Reports *control.Table[*work.MemberReport]

	// PodsOfShare and ServicesOfShare are by the Share's UID. SharesOfPool and ClaimsOfPool are by PoolKey.
	// ShardsOfShare and RoutesOfShard are by the UID of the share's PoolShard.
	PodsOfShare     *control.Index[*corev1.Pod]
	ServicesOfShare *control.Index[*corev1.Service]
	SharesOfPool    *control.Index[*work.Share]
	ClaimsOfPool    *control.Index[*atoll.Claim]
	ShardsOfShare   *control.Index[*work.PoolShard]
	RoutesOfShard   *control.Index[*work.ClaimRoute]
	podsOfReplica   *control.Index[*corev1.Pod]

	NodeHealth *NodeHealth
	// HubReachable is set while heartbeats succeed.
	HubReachable Cell[bool]
	// ReportInDoubt asks for the MemberReport to be read from the hub before it is compared.
	ReportInDoubt Cell[bool]

	mu         sync.Mutex
	workspaces map[types.UID]*Workspace
}

// NewMember returns a Member with empty tables, and no loops yet.
func NewMember(cfg Config, env control.Env, c client.Client) *Member {
	m := &Member{Config: cfg, Env: env, Client: c, workspaces: map[types.UID]*Workspace{}}
	own := client.InNamespace(cfg.Name)
	m.Pods = control.TableOf[corev1.Pod, corev1.PodList](trimPod)
	m.Nodes = control.TableOf[corev1.Node, corev1.NodeList](trimNode)
	m.Namespaces = control.TableOf[corev1.Namespace, corev1.NamespaceList](nil)
	m.Services = control.TableOf[corev1.Service, corev1.ServiceList](trimService, client.HasLabels{work.LabelShare})
	m.Shares = control.TableOf[work.Share, work.ShareList](nil)
	m.Claims = control.TableOf[atoll.Claim, atoll.ClaimList](nil)
	m.Shards = control.TableOf[work.PoolShard, work.PoolShardList](nil, own)
	m.Routes = control.TableOf[work.ClaimRoute, work.ClaimRouteList](nil, own)
	m.Leases = control.TableOf[coordinationv1.Lease, coordinationv1.LeaseList](nil)
	m.Reports = control.TableOf[work.MemberReport, work.MemberReportList](nil)

	m.PodsOfShare = m.Pods.Index(ownerUID[*corev1.Pod])
	m.ServicesOfShare = m.Services.Index(ownerUID[*corev1.Service])
	m.podsOfReplica = m.Pods.Index(func(pod *corev1.Pod) string {
		_, owner := replica.Owner(pod)
		if owner == "" {
			return ""
		}
		if ref, ok := replica.RefOf(pod); ok {
			return replicaKey(owner, ref.Serial)
		}
		return ""
	})
	m.SharesOfPool = m.Shares.Index(func(s *work.Share) string {
		if s.DeletionTimestamp != nil {
			return ""
		}
		return PoolKey(s.Namespace, s.Spec.Pool.Name)
	})
	m.ClaimsOfPool = m.Claims.Index(func(c *atoll.Claim) string { return PoolKey(c.Namespace, c.Spec.Pool) })
	m.ShardsOfShare = m.Shards.Index(func(s *work.PoolShard) string { return string(Source(s)) })
	m.RoutesOfShard = m.Routes.Index(func(r *work.ClaimRoute) string { return string(r.Spec.Shard) })
	m.NodeHealth = newNodeHealth(env, m.Nodes)
	m.Shares.OnChange(m.dropWorkspace)
	return m
}

func ownerUID[T client.Object](obj T) string {
	_, uid := replica.Owner(obj)
	return string(uid)
}

func replicaKey(share types.UID, serial int64) string {
	return string(share) + "/" + strconv.FormatInt(serial, 36)
}

// PoolKey is the index value of a Pool's name.
func PoolKey(namespace, name string) string { return namespace + "/" + name }

// Source returns the UID that a PoolShard's share is known by: its own, or that of the orphan that it removes.
func Source(shard *work.PoolShard) types.UID { return cmp.Or(shard.Spec.Removes, shard.UID) }

// AgentKey is the key of the agent's Lease and MemberReport.
func (m *Member) AgentKey() control.Key {
	return control.Key{Namespace: m.Name, Name: work.AgentObjectName}
}

// Demands returns the Claims and routes that a share serves.
func (m *Member) Demands(share *work.Share) []demand.Demand {
	pool := PoolKey(share.Namespace, share.Spec.Pool.Name)
	shares, claims, routes := m.SharesOfPool.Get(pool), m.ClaimsOfPool.Get(pool), m.RoutesOfShard.Get(string(share.Spec.Shard.UID))
	demands := make([]demand.Demand, 0, len(claims)+len(routes))
	for _, claim := range claims {
		if server := demand.ShareFor(claim, shares); server != nil && server.UID == share.UID {
			demands = append(demands, demand.FromClaim(claim))
		}
	}
	for _, route := range routes {
		demands = append(demands, demand.FromRoute(route))
	}
	return demands
}

// Demand returns a holder's Demand, or nil if the tables do not have it.
func (m *Member) Demand(namespace string, h *work.Holder) *demand.Demand {
	var d demand.Demand
	if h.Routed {
		if route := m.Routes.Get(control.Key{Namespace: m.Name, Name: h.Name}); route != nil {
			d = demand.FromRoute(route)
		}
	} else if claim := m.Claims.Get(control.Key{Namespace: namespace, Name: h.Name}); claim != nil {
		d = demand.FromClaim(claim)
	}
	if d.UID != h.UID {
		return nil
	}
	return &d
}

// WakeHolder asks for the status of a Claim or route to be written.
func (m *Member) WakeHolder(namespace, name string, routed bool) {
	if routed {
		m.Loops.Routes.Wake(control.Key{Namespace: m.Name, Name: name})
	} else {
		m.Loops.Claims.Wake(control.Key{Namespace: namespace, Name: name})
	}
}

// WakeJudged calls WakeHolder for each verdict, in an order that does not depend on theirs.
func (m *Member) WakeJudged(namespace string, verdicts []Verdict) {
	slices.SortFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Name, b.Name) })
	for _, v := range verdicts {
		m.WakeHolder(namespace, v.Name, v.Routed)
	}
}

// Warn records an Event for a failure, unless it only came of being behind.
func (m *Member) Warn(regarding client.Object, reason string, err error) {
	if err != nil && !control.Behind(err) {
		m.Env.Event(regarding, corev1.EventTypeWarning, reason, err.Error())
	}
}
