// Package overview condenses Pools, Claims and Members into what `atoll status` and `atoll ui` show.
package overview

import (
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Objects are what an Overview is made from.
type Objects struct {
	Pools   []*atoll.Pool
	Claims  []*atoll.Claim
	Members []*atoll.Member
	// Controller is nil on a member.
	Controller *Hub
	// Notes say what could not be read.
	Notes []string
}

// Overview is the state of a fleet, with what needs attention first.
type Overview struct {
	// Hub is nil on a member.
	Hub      *Hub      `json:"hub,omitempty"`
	Problems []Problem `json:"problems"`
	Pools    []Pool    `json:"pools"`
	// Claims has those that wait or are degraded first, then failed ones, each oldest first.
	Claims  []Claim  `json:"claims"`
	Members []Member `json:"members"`
	// Moves are newest first.
	Moves []Move `json:"moves"`
	// Teams has an entry for each namespace among the Claims that claims from a Pool of another.
	Teams []Team   `json:"teams,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// Problem is something wrong with the hub, a Member or a Pool, or with Claims of one Pool for one reason.
type Problem struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Others counts further Claims with the same problem.
	Others  int    `json:"others,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Replicas counts replicas by state.
type Replicas struct {
	Desired  int32 `json:"desired"`
	Ready    int32 `json:"ready"`
	Idle     int32 `json:"idle"`
	Claimed  int32 `json:"claimed"`
	Starting int32 `json:"starting"`
	Lost     int32 `json:"lost"`
}

// Pool is a Pool and its shares.
type Pool struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Replicas  `json:",inline"`
	Unplaced  int32 `json:"unplaced"`
	Waiting   int32 `json:"waiting"`
	// Healthy is the Ready condition, and Reason its reason.
	Healthy bool   `json:"healthy"`
	Reason  string `json:"reason"`
	// Activity is the reason of Progressing, while that is true.
	Activity string  `json:"activity,omitempty"`
	Shares   []Share `json:"members"`
}

// Share is one member's part of a Pool.
type Share struct {
	Member   string `json:"name"`
	Replicas `json:",inline"`
	Reason   string `json:"reason,omitempty"`
	Message  string `json:"message,omitempty"`
}

// Health sums up a member's conditions.
type Health string

// The healths.
const (
	// Healthy reports, and all its nodes are Ready.
	Healthy Health = "Healthy"
	// Degraded reports, and some of its nodes are not Ready.
	Degraded Health = "Degraded"
	// Down reports, and has no Ready node.
	Down Health = "Down"
	// Silent does not report.
	Silent Health = "Silent"
)

// Member is a member's health.
type Member struct {
	Name       string `json:"name"`
	Health     Health `json:"health"`
	Reason     string `json:"reason,omitempty"`
	Message    string `json:"message,omitempty"`
	Nodes      int32  `json:"nodes"`
	ReadyNodes int32  `json:"readyNodes"`
	// Use is Cordoned, Draining, Drained or Leaving, and empty for a member in full use.
	Use          string            `json:"use,omitempty"`
	AgentVersion string            `json:"agentVersion,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
}

// Claim is what a Claim holds, or why it does not.
type Claim struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Pool      string `json:"pool"`
	// PoolNamespace is set if it is not the Claim's.
	PoolNamespace string           `json:"poolNamespace,omitempty"`
	Phase         atoll.ClaimPhase `json:"phase"`
	Wanted        int32            `json:"wanted"`
	Bound         int32            `json:"bound"`
	Lost          int32            `json:"lost"`
	Members       []string         `json:"members,omitempty"`
	Reason        string           `json:"reason,omitempty"`
	Message       string           `json:"message,omitempty"`
	Created       time.Time        `json:"created"`
}

// Waits reports whether the Claim lacks something that it may yet get.
func (c *Claim) Waits() bool { return c.Phase == atoll.ClaimPending || c.Phase == atoll.ClaimDegraded }

// Move is a move of one Pool's replicas.
type Move struct {
	Namespace  string `json:"namespace"`
	Pool       string `json:"pool"`
	atoll.Move `json:",inline"`
}

// Reasons that only the commands give.
const (
	// ReasonNotObserved is an object that the hub, or the agent, has not yet acted on.
	ReasonNotObserved = "NotObserved"
	// ReasonOrphans is a member with shares that the hub does not know.
	ReasonOrphans = "Orphans"
)
