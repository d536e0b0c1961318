// Package check holds the simulation to Atoll's promises. It sees every write to every cluster, and knows whether Atoll
// made it. It shares no decision with the hub or the agent.
package check

import (
	"fmt"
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

	now func() time.Time

	replicas map[replicaID]*replica
	claims   map[types.UID]*claim
	pools    map[poolID]*pool
	members  map[string]*member
	serials  map[serialID]*serial
	// revisions holds the roles of every revision that a Share has had, by its Pool and hash.
	revisions map[string][]atoll.Role
	// tombstones holds the UIDs of the PoolShards whose shares a hub has ordered away.
	tombstones map[types.UID]bool
	// hubDowntime is how long the hub's API server has been away, up to hubDownSince.
	hubDowntime  time.Duration
	hubDownSince time.Time
}

// poolID is a Pool's name. In the simulation, Pools of one name have the same recycle policy and grace periods.
type poolID struct{ namespace, name string }

type replicaID struct{ member, namespace, name string }

func (id replicaID) String() string { return id.name + " on " + id.member }

// replica is what is known of a replica from its pods and from the Claims that showed it.
type replica struct {
	pool poolID
	// hurt is set once anything but Atoll has harmed one of its pods or their nodes.
	hurt bool
	// user is the last Claim that showed it, and shown is set while it does.
	user  *claim
	shown bool
}

// New returns a Checker that has seen nothing.
func New(now func() time.Time) *Checker {
	return &Checker{
		now: now, replicas: map[replicaID]*replica{}, claims: map[types.UID]*claim{}, pools: map[poolID]*pool{},
		members: map[string]*member{}, serials: map[serialID]*serial{}, tombstones: map[types.UID]bool{},
		revisions: map[string][]atoll.Role{},
	}
}

// entry returns the value under a key, which it adds if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

// OnHub checks a write to the hub.
func (c *Checker) OnHub(change apiserver.Change, byAtoll bool) error {
	switch obj := change.New.(type) {
	case *atoll.Claim:
		return c.onClaim("", obj, change.Removed, byAtoll)
	case *atoll.Pool:
		c.onPool(obj, change)
	case *atoll.Member:
		c.onMember(obj, change)
	case *coordinationv1.Lease:
		c.onHeartbeat(obj.Namespace)
	case *work.PoolShard:
		return c.onShard(obj, change)
	}
	return nil
}

// OnMember checks a write to a member.
func (c *Checker) OnMember(m *cluster.Cluster, change apiserver.Change, byAtoll bool) error {
	switch obj := change.New.(type) {
	case *atoll.Claim:
		return c.onClaim(m.Name, obj, change.Removed, byAtoll)
	case *corev1.Pod:
		return c.onPod(m, obj, change, byAtoll)
	case *corev1.Node:
		c.onNode(m, obj, change.Removed)
	case *work.Share:
		return c.onShare(m, obj, change.Removed)
	case *work.Ledger:
		if byAtoll {
			return c.onPage(m, obj, change)
		}
	}
	return nil
}
