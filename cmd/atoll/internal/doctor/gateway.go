package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
)

func (d *doctor) gateway(ctx context.Context) (Finding, error) {
	var points work.AccessPointList
	if err := d.client.List(ctx, &points); err != nil && !meta.IsNoMatchError(err) {
		return Finding{}, err
	}
	var leases coordinationv1.LeaseList
	if err := d.client.List(ctx, &leases, client.MatchingFields{"metadata.name": work.AgentObjectName}); err != nil {
		return Finding{}, err
	}
	// An agent that serves the gateway publishes a key on its Lease.
	keyed := map[string]bool{}
	for i := range leases.Items {
		keyed[leases.Items[i].Namespace] = leases.Items[i].Annotations[work.AnnotationKey] != ""
	}
	// A silent member is left to the check of the members.
	serving, _, err := d.membersWhere(ctx, func(m *atoll.Member) bool { return keyed[m.Name] && overview.MemberOf(m).Health != overview.Silent })
	return gatewayVerdict(source.Pointers(points.Items), serving, d.namespace, d.client.Now()), err
}

// gatewayVerdict wants the agent of each serving member to be connected to every replica, since a user may reach any.
// It only warns, because Pools and Claims do not depend on the gateway.
func gatewayVerdict(points []*work.AccessPoint, serving []string, namespace string, now time.Time) Finding {
	if len(points) == 0 && len(serving) == 0 {
		return Finding{Result: OK, Message: "no replica of it runs, and no agent serves it"}
	}
	live := slices.DeleteFunc(slices.Clone(points), func(p *work.AccessPoint) bool { return !p.Spec.Live(now) })
	if len(live) == 0 {
		return Finding{
			Result: Warn, Message: "no replica of it runs, so no claimed pod can be reached",
			Remedy: fmt.Sprintf("turn it on, or see why it has stopped: kubectl -n %s logs deployment/atoll-gateway", namespace),
		}
	}
	var short []string
	for _, member := range serving {
		if connected, _ := work.Connections(live, member, now); connected < len(live) {
			short = append(short, fmt.Sprintf("%s (%d of %d)", member, connected, len(live)))
		}
	}
	return verdict(fmt.Sprintf("its %s can be reached through %s", term.Count(len(serving), "serving member"), term.Count(len(live), "replica")),
		Warn, "agents are not connected to every replica of it", short,
		"read each agent's log, check that it reaches the gateway, and turn off any session affinity before the gateway")
}
