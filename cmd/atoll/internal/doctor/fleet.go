package doctor

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/overview"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/internal/term"
	"github.com/atoll-dev/atoll/pkg/version"
)

// membersWhere returns the names of the members that are at fault, and the number of all.
func (d *doctor) membersWhere(ctx context.Context, faulty func(*atoll.Member) bool) (names []string, all int, err error) {
	var members atoll.MemberList
	err = d.client.List(ctx, &members)
	for _, member := range source.Pointers(members.Items) {
		if faulty(member) {
			names = append(names, member.Name)
		}
	}
	return names, len(members.Items), err
}

func (d *doctor) members(ctx context.Context) (Finding, error) {
	silent, all, err := d.membersWhere(ctx, func(m *atoll.Member) bool { return overview.MemberOf(m).Health == overview.Silent })
	if all == 0 {
		return Finding{Result: Warn, Message: "there is none", Remedy: "add one with atoll join, or enable the add-on on a managed cluster"}, err
	}
	doubled, _, uniqueErr := d.membersWhere(ctx, func(m *atoll.Member) bool {
		return meta.IsStatusConditionFalse(m.Status.Conditions, atoll.ConditionUnique)
	})
	if err = cmp.Or(err, uniqueErr); len(silent) == 0 && len(doubled) > 0 {
		return verdict("", Fail, "a second cluster tries to report as", doubled, "atoll status names it: remove the agent there, or join it under another name"), err
	}
	return verdict(fmt.Sprintf("%d of %d report", all, all), Fail, "not reporting", silent,
		"run atoll doctor on each, and check that its agent reaches this API server"), err
}

func (d *doctor) nodes(ctx context.Context) (Finding, error) {
	short, _, err := d.membersWhere(ctx, func(m *atoll.Member) bool {
		health := overview.MemberOf(m).Health
		return health == overview.Degraded || health == overview.Down
	})
	return verdict("all that are reported are Ready", Warn, "no nodes, or some NotReady, on", short, "run kubectl get nodes there"), err
}

func (d *doctor) nodeLeases(ctx context.Context) (Finding, error) {
	var members atoll.MemberList
	err := d.client.List(ctx, &members)
	return nodeLeasesVerdict(source.Pointers(members.Items)), err
}

// nodeLeasesVerdict warns of suspected nodes. It only mentions an agent that may not read node Leases, since its
// administrator may have chosen that.
func nodeLeasesVerdict(members []*atoll.Member) Finding {
	var suspecting, unable []string
	for _, m := range members {
		switch {
		case overview.MemberOf(m).Health == overview.Silent:
		case m.Status.SuspectedNodes > 0:
			suspecting = append(suspecting, fmt.Sprintf("%s (%d of %d)", m.Name, m.Status.SuspectedNodes, m.Status.Nodes))
		case !m.Status.NodeLeases:
			unable = append(unable, m.Name)
		}
	}
	fine := "no node is suspected"
	if len(unable) > 0 {
		fine += fmt.Sprintf(", but none can be on %s: to see dead nodes early there, give atoll join --node-leases, or set the chart's agent.nodeLeases", term.Some(unable))
	}
	return verdict(fine, Warn, "nodes are suspected, since they have stopped renewing their Leases, on", suspecting,
		"check the kubelet and the network of each node whose Lease is old: kubectl -n kube-node-lease get leases -o yaml")
}

func (d *doctor) versions(ctx context.Context) (Finding, error) {
	others, _, err := d.membersWhere(ctx, func(m *atoll.Member) bool {
		return m.Status.AgentVersion != "" && m.Status.AgentVersion != version.String()
	})
	return verdict("no agent differs from this program, "+version.String(), Warn, "agents differ from this program, "+version.String()+", on", others,
		"finish the upgrade; kubectl get members shows each version"), err
}

func (d *doctor) orphans(ctx context.Context) (Finding, error) {
	holders, _, err := d.membersWhere(ctx, func(m *atoll.Member) bool { return len(m.Status.Orphans) > 0 })
	return verdict("none", Warn, "shares that this hub does not know run on", holders, "see atoll orphans list"), err
}

func (d *doctor) pools(ctx context.Context) (Finding, error) {
	var pools atoll.PoolList
	err := d.client.List(ctx, &pools)
	var troubled []string
	for _, p := range overview.Build(overview.Objects{Pools: source.Pointers(pools.Items)}).Problems {
		troubled = append(troubled, fmt.Sprintf("%s/%s (%s)", p.Namespace, p.Name, p.Reason))
	}
	var busy int32
	for i := range pools.Items {
		busy += pools.Items[i].Status.BusyReplicas
	}
	fine := fmt.Sprintf("%d of %[1]d are Ready", len(pools.Items))
	if busy > 0 {
		fine += ", with " + term.Count(busy, "busy replica")
	}
	return verdict(fine, Warn, "need attention", troubled, "run atoll explain pool on each"), err
}

func (d *doctor) shares(ctx context.Context) (Finding, error) {
	var shares work.ShareList
	err := d.client.List(ctx, &shares)
	var hindered []string
	for _, share := range source.Pointers(shares.Items) {
		if setback := share.Status.Setback; setback != nil {
			hindered = append(hindered, fmt.Sprintf("%s/%s (%s)", share.Namespace, share.Spec.Pool.Name, setback.Reason))
		}
	}
	return verdict(term.Count(len(shares.Items), "share")+", none hindered", Warn, "hindered here", hindered, "run atoll explain pool on the hub"), err
}
