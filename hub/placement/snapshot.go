// Package placement divides each Pool over the members, and adds up what they report.
//
// A division starts from the last one and changes as little as it must:
//
//  1. A share is kept between its claimed replicas and its ceiling. Only facts lower a ceiling: a failed member, an
//     obstacle that its agent reports, a drain, or the user's own rules. Estimated room only limits growth.
//  2. The Pool's line is served, which gives each member a demand floor: its claimed replicas, and those that are set
//     aside there for waiting Claims. The Pool is sized to cover the floors, and each share is raised to its own.
//  3. What is then missing or in excess is added or taken by Webster's method.
//  4. After failbackAfter, idle replicas move to members below their fair share.
//  5. A member that is to have fewer keeps them until as many are Ready elsewhere.
//  6. A Pool that fits nowhere is tried on members whose nodes the estimate may have misjudged.
//  7. The Pool's limit on claimed replicas is divided into allowances.
//
// It is not part of Atoll's Go API.
package placement

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/lru"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/liveness"
	"github.com/atoll-dev/atoll/hub/internal/sizing"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/pkg/room"
	"github.com/atoll-dev/atoll/pkg/schedule"
)

// Snapshot is what a Pool is placed from.
type Snapshot struct {
	Pool *atoll.Pool
	// Compiled is the result of Compile for this generation of the Pool.
	Compiled *Compiled
	// Members is ordered by name. It may leave out those that are refused and have no PoolShard.
	Members []Member
	// Waiting holds the hub Claims whose status says that they are short.
	Waiting []*atoll.Claim
	// Holdings is what the hub Claims of each namespace hold, if namespaces share the Pool and Claims wait.
	Holdings map[string]int32
	// Namespace holds the labels of the Pool's namespace. It is nil if they are unknown.
	Namespace labels.Set
	// Delivery is set if the hub sends parcels.
	Delivery  bool
	Confirmed control.Facts
	History   sizing.History
	Now       time.Time
}

// Member is what is known of one member.
type Member struct {
	*atoll.Member
	Health liveness.Health
	// Verdict and Why are set by Judge.
	Verdict Verdict
	Why     string
	// Report is nil if the agent has made none, and Shard if the Pool has no share there.
	Report *work.Report
	Shard  *work.PoolShard
	// Promised is what other Pools have been given there and the report does not yet account for.
	Promised []room.Demand
}

// HealthOf returns the health that a Member's status shows, for a Snapshot that is made outside the hub.
func HealthOf(member *atoll.Member, now time.Time) liveness.Health {
	return liveness.FromStatus(member, now)
}

// Plan is what to do for a Pool.
type Plan struct {
	// Write holds the PoolShards to create, which have no resourceVersion, and to update. Delete holds those to make
	// tombstones of.
	Write, Delete []*work.PoolShard
	Status        atoll.PoolStatus
	// Moves are to be added to Status.Moves once they have been made.
	Moves   []atoll.Move
	History sizing.History
	WakeAt  time.Time
	// NoSurge is set if a rollout can go on only by a surge, and no member has room for one.
	NoSurge bool
	// Doubts are the facts that must be confirmed before more is planned.
	Doubts []control.Fact
}

// Compiled is what follows from one generation of a Pool's spec.
type Compiled struct {
	// Rules is nil if RulesErr is set, and Templates if TemplatesErr is.
	Rules        *Rules
	RulesErr     error
	Templates    *revision.Set
	TemplatesErr error
	// Schedules lacks those that SchedulesErr is about.
	Schedules    schedule.Table
	SchedulesErr error
}

// Compile parses a Pool's selectors, templates and schedules.
func Compile(pool *atoll.Pool) *Compiled {
	c := &Compiled{}
	c.Rules, c.RulesErr = NewRules(pool)
	c.Templates, c.TemplatesErr = revision.Compile(&pool.Spec)
	c.Schedules, c.SchedulesErr = schedule.Parse(pool.Spec.Schedules)
	return c
}

// policy returns the hash of the placement rules, or "" if they cannot be read.
func (c *Compiled) policy() string {
	if c.Rules == nil {
		return ""
	}
	return c.Rules.policy
}

// layouts holds decoded revisions by hash, for estimating room. Equal hashes mean equal pods.
var layouts = lru.New(4096)

func layoutOf(r *work.Revision) *revision.Layout {
	cached, _ := layouts.Get(r.Hash)
	layout, ok := cached.(*revision.Layout)
	if !ok {
		layout, _ = revision.Decode(*r) // One that does not decode takes no room.
		layouts.Add(r.Hash, layout)
	}
	return layout
}

// RoomPromise is the room that a PoolShard asks of its member.
type RoomPromise struct {
	Replicas int32
	Revision string
}

// Promise returns the room that a PoolShard asks for. Other Pools on its member are placed again when that changes.
func Promise(shard *work.PoolShard) RoomPromise {
	if shard == nil || shard.DeletionTimestamp != nil || shard.Spec.Replicas == 0 {
		return RoomPromise{}
	}
	promise := RoomPromise{Replicas: shard.Spec.Replicas, Revision: shard.Spec.Revision.Hash}
	if o := shard.Status.Obstacle; o != nil && o.Ceiling != nil {
		promise.Replicas = min(promise.Replicas, int32(*o.Ceiling))
	}
	return promise
}

// Promised returns what a member's PoolShards, but for one Pool's, ask for beyond what its report accounts for.
func Promised(report *work.Report, shards []*work.PoolShard, except types.UID) []room.Demand {
	if report == nil {
		return nil
	}
	accounted := make(map[types.UID]int32, len(report.Placed))
	for _, p := range report.Placed {
		accounted[p.Shard] = int32(p.Replicas)
	}
	var promised []room.Demand
	for _, shard := range shards {
		wanted := Promise(shard).Replicas
		placed, listed := accounted[shard.UID]
		if !listed && len(report.Placed) == work.MaxReportedShares {
			placed = int32(shard.Status.Ready)
		}
		if wanted > placed && shard.Spec.Pool.UID != except {
			if layout := layoutOf(&shard.Spec.Revision); layout != nil {
				promised = append(promised, room.Demand{Layout: layout.As(shard.Status.Admitted), Replicas: wanted - placed})
			}
		}
	}
	return promised
}
