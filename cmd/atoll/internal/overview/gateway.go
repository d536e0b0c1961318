package overview

import (
	"fmt"
	"time"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// Gateway is the state of the gateway's replicas, and of the agents' connections to them.
type Gateway struct {
	// Replicas counts those that run.
	Replicas int32 `json:"replicas"`
	// Connected counts the members whose agent is connected to all of them.
	Connected int32 `json:"connected"`
}

// gatewayOf counts each member's connections into it. It returns nil where the gateway is off.
func gatewayOf(points []*work.AccessPoint, members []Member, now time.Time) *Gateway {
	if len(points) == 0 {
		return nil
	}
	g := &Gateway{}
	for _, point := range points {
		if !point.Spec.Live(now) {
			continue
		}
		g.Replicas++
		for i := range members {
			if point.Spec.Agents.Has(members[i].Name) {
				members[i].Gateways++
			}
		}
	}
	for i := range members {
		if g.Replicas > 0 && members[i].Gateways == g.Replicas {
			g.Connected++
		}
	}
	return g
}

// gatewayProblems leaves out an agent with no connection at all, since it may have been told to make none.
func gatewayProblems(g *Gateway, members []Member) (problems []Problem) {
	if g == nil {
		return nil
	}
	if g.Replicas == 0 {
		return []Problem{{
			Kind: KindGateway, Name: "atoll-gateway", Reason: ReasonGatewayDown,
			Message: "no replica of the gateway runs, so nobody can reach a pod through it; run atoll doctor",
		}}
	}
	for _, m := range members {
		if m.Health != Silent && m.Gateways > 0 && m.Gateways < g.Replicas {
			problems = append(problems, Problem{
				Kind: KindMember, Name: m.Name, Reason: ReasonPartlyConnected,
				Message: fmt.Sprintf("its agent is connected to %d of %d replicas of the gateway; read the agent's log", m.Gateways, g.Replicas),
			})
		}
	}
	return problems
}
