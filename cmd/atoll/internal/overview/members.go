package overview

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/internal/term"
)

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
	// SuspectedNodes is how many of the Ready ones have stopped renewing their Leases. They do not change its Health.
	SuspectedNodes int32 `json:"suspectedNodes,omitempty"`
	// Use is Cordoned, Draining, Drained or Leaving, and empty for a member in full use.
	Use          string            `json:"use,omitempty"`
	AgentVersion string            `json:"agentVersion,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	// Gateways counts the replicas of the gateway that its agent is connected to.
	Gateways int32 `json:"gateways,omitempty"`
	// Replicas adds up its shares of the Pools in the Overview, and LosingPools counts those with lost replicas.
	Replicas    Replicas `json:"replicas"`
	LosingPools int32    `json:"losingPools,omitempty"`
}

// MemberOf condenses a Member.
func MemberOf(member *atoll.Member) Member {
	s := &member.Status
	m := Member{
		Name: member.Name, Health: Healthy, Nodes: s.Nodes, ReadyNodes: s.ReadyNodes, SuspectedNodes: s.SuspectedNodes,
		Use: use(member), AgentVersion: s.AgentVersion, Labels: member.Labels,
	}
	connected, nodes := condition(s.Conditions, atoll.ConditionConnected), condition(s.Conditions, atoll.ConditionNodesReady)
	switch {
	case connected.Status != metav1.ConditionTrue:
		m.Health, m.Reason, m.Message = Silent, connected.Reason, connected.Message
	case s.Nodes == 0 && member.Spec.Elastic:
		// It has scaled to nothing, and adds nodes when pods wait.
	case s.ReadyNodes == 0:
		m.Health, m.Reason, m.Message = Down, nodes.Reason, nodes.Message
	case s.ReadyNodes < s.Nodes:
		m.Health, m.Reason, m.Message = Degraded, nodes.Reason, nodes.Message
	}
	return m
}

func use(member *atoll.Member) string {
	draining := member.Spec.Drain == atoll.DrainIdle || member.Spec.Drain == atoll.DrainForce
	switch {
	case member.DeletionTimestamp != nil:
		return "Leaving"
	case draining && meta.IsStatusConditionTrue(member.Status.Conditions, atoll.ConditionDrained):
		return atoll.ReasonDrained
	case draining:
		return atoll.ReasonDraining
	case member.Spec.Cordon:
		return atoll.ReasonCordoned
	}
	return ""
}

// addShares adds each Pool's shares to their members.
func addShares(members []Member, pools []Pool) {
	byName := make(map[string]*Member, len(members))
	for i := range members {
		byName[members[i].Name] = &members[i]
	}
	for i := range pools {
		for _, share := range pools[i].Shares {
			if m := byName[share.Member]; m != nil {
				m.Replicas.add(share.Replicas)
				m.LosingPools += min(1, share.Lost)
			}
		}
	}
}

// Losses puts into words what an outage costs. It is empty if nothing is lost.
func Losses(lost, claimed, pools int32) string {
	if lost == 0 {
		return ""
	}
	text := fmt.Sprintf("%s of %s lost", term.Count(lost, "replica"), term.Count(pools, "Pool"))
	if claimed > 0 {
		text += fmt.Sprintf(", %d of them claimed", claimed)
	}
	return text
}
