// Package overview condenses Pools, Claims and Members into what `atoll status` and `atoll ui` show.
package overview

import (
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Objects are what an Overview is made from.
type Objects struct {
	Pools   []*atoll.Pool
	Claims  []*atoll.Claim
	Members []*atoll.Member
	// MembersHidden is set if the user may not list Members.
	MembersHidden bool
	// AccessPoints is empty where the gateway is off.
	AccessPoints []*work.AccessPoint
	// Controller is nil on a member.
	Controller *Hub
	// Now is when they were read, on the API server's clock.
	Now time.Time
	// Notes say what could not be read.
	Notes []string
}

// Overview is the state of a fleet, with what needs attention first.
type Overview struct {
	// Hub is nil on a member.
	Hub      *Hub      `json:"hub,omitempty"`
	Problems []Problem `json:"problems"`
	Totals   Totals    `json:"totals"`
	Pools    []Pool    `json:"pools"`
	// Claims has those that wait or are degraded first, then failed ones, each oldest first.
	Claims  []Claim  `json:"claims"`
	Members []Member `json:"members"`
	// Moves are newest first.
	Moves []Move `json:"moves"`
	// Teams has an entry for each namespace among the Claims that claims from a Pool of another.
	Teams []Team `json:"teams,omitempty"`
	// Gateway is nil where the gateway is off.
	Gateway *Gateway `json:"gateway,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// Problem is something wrong with the hub, the gateway, a Member or a Pool, or with Claims of one Pool for one reason.
type Problem struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Others counts further Claims with the same problem.
	Others  int    `json:"others,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Move is a move of one Pool's replicas.
type Move struct {
	Namespace  string `json:"namespace"`
	Pool       string `json:"pool"`
	atoll.Move `json:",inline"`
}

// The kinds of thing that have a Problem.
const (
	KindHub     = "Hub"
	KindGateway = "Gateway"
	KindMember  = "Member"
	KindPool    = "Pool"
	KindClaim   = "Claim"
)

// Reasons that only the commands give.
const (
	// ReasonNotObserved is an object that the hub, or the agent, has not yet acted on.
	ReasonNotObserved = "NotObserved"
	// ReasonOrphans is a member with shares that the hub does not know.
	ReasonOrphans = "Orphans"
	// ReasonNodesSuspected is a member with nodes that are Ready, and have stopped renewing their Leases.
	ReasonNodesSuspected = "NodesSuspected"
	// ReasonWaitingElsewhere is a Pool that Claims wait for which are not among those that were read.
	ReasonWaitingElsewhere = "WaitingElsewhere"
	// ReasonGatewayDown is a gateway of which no replica runs.
	ReasonGatewayDown = "GatewayDown"
	// ReasonPartlyConnected is a member whose agent is connected to some replicas of the gateway, and not to others.
	ReasonPartlyConnected = "PartlyConnected"
)
