// Package check holds the simulation to Atoll's promises. It sees every write to every cluster, and knows whether Atoll
// made it. It shares no decision with the hub or the agent.
package check

import (
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/e2e/sim/internal/cluster"
)

// Promise is one of the things that Atoll guarantees.
type Promise string

// The promises.
const (
	OneHolder         Promise = "One holder"
	NothingLeaks      Promise = "Nothing leaks"
	ClaimedStay       Promise = "Claimed replicas stay"
	MakeBeforeBreak   Promise = "Make before break"
	UnknownIsNotEmpty Promise = "Unknown is not empty"
	StandAlone        Promise = "Members stand alone"
	FaultsStaySmall   Promise = "Faults stay small"
	StatusIsTrue      Promise = "Status is true"
	NoLostWakeUp      Promise = "No lost wake-up"
	NoChurn           Promise = "No churn"
	IdentityIsUID     Promise = "Identity is the UID"
	LeastPrivilege    Promise = "Least privilege"
	SizeIsALimit      Promise = "A size is a limit"
	OnlyTheHolder     Promise = "Only the holder gets in"
	SecretsStay       Promise = "Secrets stay in Secrets"
	FirstInLine       Promise = "The first in line is served"
)

// Violation is a broken Promise.
type Violation struct {
	Promise Promise
	Detail  string
}

func (v *Violation) Error() string { return string(v.Promise) + ": " + v.Detail }

// Violated returns a Violation.
func Violated(p Promise, format string, args ...any) error {
	return &Violation{p, fmt.Sprintf(format, args...)}
}

// Checker follows a fleet's history.
type Checker struct {
	Hub     *apiserver.Server
	Members []*cluster.Cluster
	// Roomy is set once every member has room for all that it could be given.
	Roomy bool
	// Delivery is set if the hub and the agents have delivery on.
	Delivery bool
	// Reached is told of the rare states in which a check was made.
	Reached func(what string)

	horizon

	replicas map[replicaID]*replica
	claims   map[types.UID]*claim
	pools    map[poolID]*pool
	members  map[string]*member
	serials  map[serialID]*serial
	// heartbeats holds the history of each node's Lease.
	heartbeats map[nodeID]*heartbeats
	// holders has the Claim behind each UID that a Ledger may name: its own, and those of its routes.
	holders map[types.UID]*claim
	// formerLimits holds, by the UID of their Pool, the limits that were lowered and that a member may still go by.
	formerLimits map[types.UID][]*formerLimit
	// rearranged is when a Pool's spec, a Member, a node or an obstacle last changed, and with it who can use what.
	rearranged time.Time
	// revisions holds the roles of every revision that a Share has had.
	revisions map[revisionID][]atoll.Role
	// succeeded holds each pod that has succeeded, as it was then.
	succeeded map[types.UID]*corev1.Pod
	// reordered holds when the order in each Share last changed.
	reordered map[types.UID]time.Time
	// tombstones holds, by the UID of each PoolShard whose share a hub has ordered away, up to when that hub had heard.
	tombstones map[types.UID]time.Time
	// sourcesChanged is when an object that templates name last came or went.
	sourcesChanged time.Time
	// hubDowntime is how long the hub's API server has been away, up to hubDownSince.
	hubDowntime  time.Duration
	hubDownSince time.Time
}

// Writer is who made a write.
type Writer int

// The writers.
const (
	// Outsider is a user, or a part of Kubernetes.
	Outsider Writer = iota
	// Leader is the hub or an agent.
	Leader
	// FormerLeader is one that works on beside its successor.
	FormerLeader
)

// New returns a Checker that has seen nothing.
func New(now func() time.Time) *Checker {
	return &Checker{
		horizon: horizon{now: now}, holders: map[types.UID]*claim{}, reordered: map[types.UID]time.Time{},
		replicas: map[replicaID]*replica{}, claims: map[types.UID]*claim{}, pools: map[poolID]*pool{},
		members: map[string]*member{}, serials: map[serialID]*serial{}, tombstones: map[types.UID]time.Time{},
		formerLimits: map[types.UID][]*formerLimit{}, revisions: map[revisionID][]atoll.Role{}, succeeded: map[types.UID]*corev1.Pod{},
		heartbeats: map[nodeID]*heartbeats{},
	}
}

// entry returns the value under a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

func (c *Checker) cluster(name string) *cluster.Cluster {
	return c.Members[slices.IndexFunc(c.Members, func(m *cluster.Cluster) bool { return m.Name == name })]
}

// OnHub checks a write to the hub.
func (c *Checker) OnHub(change apiserver.Change, by Writer) error {
	switch obj := change.New.(type) {
	case *atoll.Claim:
		return c.onClaim("", obj, change.Removed, by)
	case *atoll.Pool:
		c.onPool(obj, change)
		c.retireLimits(obj.Namespace, obj.Name)
	case *atoll.Member:
		c.onMember(obj, change)
	case *work.MemberReport:
		if change.Old == nil || change.Removed {
			c.rearranged = c.now()
			c.survey()
		}
	case *coordinationv1.Lease:
		c.onHeartbeat(obj.Namespace)
	case *work.PoolShard:
		return c.onShard(obj, change, by)
	case *work.ClaimRoute:
		c.holders[obj.UID] = c.claims[obj.Spec.Claim.UID]
	case *corev1.ConfigMap:
		if change.Old == nil || change.Removed {
			c.sourcesChanged = c.now()
		}
	}
	return nil
}

// OnMember checks a write to a member.
func (c *Checker) OnMember(m *cluster.Cluster, change apiserver.Change, by Writer) error {
	switch obj := change.New.(type) {
	case *atoll.Claim:
		return c.onClaim(m.Name, obj, change.Removed, by)
	case *corev1.Pod:
		return c.onPod(m, obj, change, by)
	case *corev1.Node:
		c.rearranged = c.now()
		c.onNode(m, obj, change.Removed)
	case *coordinationv1.Lease:
		c.onNodeLease(m, obj.Name, change.Removed)
	case *work.Share:
		return c.onShare(m, obj, change)
	case *corev1.Secret:
		if by != Outsider && !change.Removed && obj.Labels[work.LabelShare] != "" {
			return c.onData(m, obj)
		}
	case *corev1.PersistentVolumeClaim:
		if by != Outsider {
			return c.onVolume(m, obj, change.Removed)
		}
	case *work.Ledger:
		if by != Outsider {
			return c.onPage(m, obj, change, by)
		}
	}
	return nil
}
