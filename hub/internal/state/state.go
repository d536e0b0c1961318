// Package state is what the hub knows: the tables that its loops read, and the health of the members.
// All of it is rebuilt after a restart.
package state

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Loops are the hub's loops.
type Loops struct {
	// Placement and Routing are keyed by a Pool, which need not exist.
	Placement, Routing *control.Loop
	// Members is keyed by a Member, and Tombstones by a PoolShard.
	Members, Tombstones *control.Loop
}

// Hub is what the hub knows.
type Hub struct {
	Env      control.Env
	Loops    Loops
	Liveness *liveness.Tracker
	// WakeSelecting wakes the placement of the Pools that select a member, which may be nil.
	WakeSelecting func(*atoll.Member)
	// Delivery is set if the hub sends parcels.
	Delivery bool

	Pools      *control.Table[*atoll.Pool]
	Claims     *control.Table[*atoll.Claim]
	Members    *control.Table[*atoll.Member]
	Namespaces *control.Table[*corev1.Namespace]
	Shards     *control.Table[*work.PoolShard]
	Routes     *control.Table[*work.ClaimRoute]
	Reports    *control.Table[*work.MemberReport]
	Leases     *control.Table[*coordinationv1.Lease]

	// ShardsOfMember is by the member's name, and the others by the String of a Pool's key.
	ShardsOfMember *control.Index[*work.PoolShard]
	ShardsOfPool   *control.Index[*work.PoolShard]
	ClaimsOfPool   *control.Index[*atoll.Claim]
	WaitingOfPool  *control.Index[*atoll.Claim]
	RoutesOfPool   *control.Index[*work.ClaimRoute]
	allMembers     *control.Index[*atoll.Member]
	// GuestsOfNamespace has, by their own namespace, the Claims that name a Pool in another.
	GuestsOfNamespace *control.Index[*atoll.Claim]
}

// New returns a Hub with empty tables, and no loops yet.
func New(env control.Env) *Hub {
	h := &Hub{
		Env:        env,
		Liveness:   liveness.NewTracker(),
		Pools:      control.TableOf[atoll.Pool, atoll.PoolList](nil),
		Claims:     control.TableOf[atoll.Claim, atoll.ClaimList](nil),
		Members:    control.TableOf[atoll.Member, atoll.MemberList](nil),
		Namespaces: control.TableOf[corev1.Namespace, corev1.NamespaceList](nil),
		Shards:     control.TableOf[work.PoolShard, work.PoolShardList](nil),
		Routes:     control.TableOf[work.ClaimRoute, work.ClaimRouteList](nil),
		Reports:    control.TableOf[work.MemberReport, work.MemberReportList](trimReport),
		Leases:     control.TableOf[coordinationv1.Lease, coordinationv1.LeaseList](trimLease, client.MatchingFields{"metadata.name": work.AgentObjectName}),
	}
	h.allMembers = h.Members.Index(func(*atoll.Member) string { return everyMember })
	h.ShardsOfMember = h.Shards.Index(func(s *work.PoolShard) string { return s.Namespace })
	h.ShardsOfPool = h.Shards.Index(func(s *work.PoolShard) string { return PoolKey(s.Spec.Pool).String() })
	h.ClaimsOfPool = h.Claims.Index(func(c *atoll.Claim) string { return PoolOf(c).String() })
	h.WaitingOfPool = h.Claims.Index(func(c *atoll.Claim) string {
		if Waits(c) {
			return PoolOf(c).String()
		}
		return ""
	})
	h.GuestsOfNamespace = h.Claims.Index(func(c *atoll.Claim) string {
		if c.GetPoolNamespace() != c.Namespace {
			return c.Namespace
		}
		return ""
	})
	h.RoutesOfPool = h.Routes.Index(func(r *work.ClaimRoute) string { return PoolKey(r.Spec.Pool).String() })
	return h
}

const everyMember = "*"

// AllMembers returns the Members by name. Unlike the table's List it does not sort them at each call.
func (h *Hub) AllMembers() []*atoll.Member { return h.allMembers.Get(everyMember) }

// PoolKey returns the key of a Pool.
func PoolKey(ref work.PoolRef) control.Key {
	return control.Key{Namespace: ref.Namespace, Name: ref.Name}
}

// PoolOf returns the key of the Pool that a Claim names.
func PoolOf(c *atoll.Claim) control.Key {
	return control.Key{Namespace: c.GetPoolNamespace(), Name: c.Spec.Pool}
}

// Waits reports whether a Claim's status says that it is short. The Claim may be nil.
func Waits(c *atoll.Claim) bool {
	return c != nil && c.DeletionTimestamp == nil && (c.Status.Phase == atoll.ClaimPending || c.Status.Phase == atoll.ClaimDegraded) &&
		c.Status.BoundReplicas+c.Status.CompletedReplicas < c.Spec.GetReplicas()
}

// Shared reports whether other namespaces may claim from a Pool, which may be nil.
func Shared(pool *atoll.Pool) bool {
	return pool != nil && pool.Spec.Claims != nil && len(pool.Spec.Claims.Namespaces) > 0
}

// Draining reports whether a member is being drained, as one that is deleted is too.
func Draining(m *atoll.Member) bool {
	return m.DeletionTimestamp != nil || m.Spec.Drain == atoll.DrainIdle || m.Spec.Drain == atoll.DrainForce
}

// ShardKey returns the key of a Pool's PoolShard on a member.
func ShardKey(pool work.PoolRef, member string) control.Key {
	return control.Key{Namespace: member, Name: names.Unique(pool.Name, pool.UID)}
}

// AgentKey returns the key of a member's Lease and MemberReport.
func AgentKey(member string) control.Key {
	return control.Key{Namespace: member, Name: work.AgentObjectName}
}

// Member returns a Member and its health. One that does not exist is nil, and not Connected.
func (h *Hub) Member(name string) (*atoll.Member, liveness.Health) {
	member := h.Members.Get(control.Key{Name: name})
	if member == nil {
		return nil, liveness.Health{}
	}
	return member, h.Liveness.Health(member, h.Env.Clock.Now())
}

// Tables returns all the tables.
func (h *Hub) Tables() []control.Feed {
	return []control.Feed{h.Namespaces, h.Members, h.Leases, h.Reports, h.Pools, h.Shards, h.Claims, h.Routes}
}

// Confirm is control.Confirm on the hub's tables.
func (h *Hub) Confirm(ctx context.Context, decide func(confirmed control.Facts) []control.Fact) error {
	return control.Confirm(ctx, h.Env, h.Tables(), decide)
}

// WakeShard wakes everything that decides about a PoolShard.
func (h *Hub) WakeShard(shard *work.PoolShard) {
	h.Loops.Placement.Wake(PoolKey(shard.Spec.Pool))
	h.Loops.Routing.Wake(PoolKey(shard.Spec.Pool))
	h.Loops.Tombstones.Wake(control.KeyOf(shard))
}

// WakePools wakes the placement of the Pools in a namespace, or of all for "". Changes that come together share a pass.
func (h *Hub) WakePools(namespace string) {
	for _, pool := range h.Pools.List() {
		if namespace == "" || pool.Namespace == namespace {
			h.Loops.Placement.WakeAfter(control.KeyOf(pool), 50*time.Millisecond)
		}
	}
}

// An agent writes the whole of its Lease and its report, so of their metadata the hub keeps only what names them.

func identity(m *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, UID: m.UID, ResourceVersion: m.ResourceVersion}
}

func trimReport(r *work.MemberReport) *work.MemberReport {
	return &work.MemberReport{ObjectMeta: identity(&r.ObjectMeta), Report: r.Report}
}

// trimLease puts, in place of the time by the member's clock, the time at which the hub's API server took the write.
func trimLease(l *coordinationv1.Lease) *coordinationv1.Lease {
	out := &coordinationv1.Lease{ObjectMeta: identity(&l.ObjectMeta)}
	out.Spec.RenewTime = l.Spec.RenewTime
	if rival := l.Annotations[work.AnnotationRival]; rival != "" {
		out.Annotations = map[string]string{work.AnnotationRival: rival}
	}
	var latest time.Time
	for _, entry := range l.ManagedFields {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
			out.Spec.RenewTime = ptr.To(metav1.NewMicroTime(latest.Add(time.Second))) // It is stored rounded down.
		}
	}
	return out
}
