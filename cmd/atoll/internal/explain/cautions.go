package explain

import (
	"fmt"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/internal/term"
)

// Caution is a fault of a member that no count of replicas shows.
type Caution = PassedOver

const (
	suspectAdvice = "On {members}, see which nodes' Leases are old, and check their kubelets and networks: kubectl -n kube-node-lease get leases -o yaml"
	gatewayAdvice = "To reach the pods on {members}, its agent must have --gateway and be connected to every replica of the gateway. atoll doctor says which is lacking."
)

// cautions looks at some members, and adds the advice for what it finds. The Pool is nil if it could not be read. A silent
// member is left out, because what it last reported is old and its silence is explained already.
func cautions(names []string, pool *atoll.Pool, objects *overview.Objects, next *steps) (all []Caution) {
	known := make(map[string]*atoll.Member, len(objects.Members))
	for _, member := range objects.Members {
		known[member.Name] = member
	}
	reachable := len(objects.AccessPoints) > 0 && (pool == nil || pool.Spec.Access != nil)
	var advice groups
	for _, name := range names {
		member := known[name]
		if member != nil && overview.MemberOf(member).Health == overview.Silent {
			continue
		}
		if member != nil && member.Status.SuspectedNodes > 0 && (pool == nil || pool.Spec.Failover.GetNodeSuspicionPeriod() > 0) {
			all = append(all, Caution{name, "it has " + term.Count(member.Status.SuspectedNodes, "suspected node") + ", Ready but no longer renewing a Lease"})
			advice.add(suspectAdvice, name)
		}
		if fault := gatewayFault(work.Connections(objects.AccessPoints, name, objects.Now)); reachable && fault != "" {
			all = append(all, Caution{name, fault})
			advice.add(gatewayAdvice, name)
		}
	}
	for _, text := range advice.keys {
		next.add(text, advice.names[text]...)
	}
	return all
}

func gatewayFault(connected, live int) string {
	switch {
	case live == 0:
		return "no replica of the gateway runs, so the pods here cannot be reached through it"
	case connected < live:
		return fmt.Sprintf("its agent is connected to %d of %d replicas of the gateway", connected, live)
	}
	return ""
}
