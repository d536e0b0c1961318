package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/source"
	"github.com/atoll-dev/atoll/pkg/podsecurity"
)

func laxerVerdict(culprits sets.Set[string]) Finding {
	return verdict("no namespace that a Pool uses is laxer than the hub's", Warn, "laxer than on the hub", sets.List(culprits),
		"on the member, give the namespace the hub's label pod-security.kubernetes.io/enforce")
}

func laxer(namespace, level string, order *work.Order) string {
	return fmt.Sprintf("%s (%s, not %s)", namespace, level, podsecurity.Enforced(order.PodSecurity))
}

// podSecurityOfFleet goes by what the agents report.
func (d *doctor) podSecurityOfFleet(ctx context.Context) (Finding, error) {
	var shards work.PoolShardList
	err := d.client.List(ctx, &shards)
	culprits := sets.New[string]()
	for _, shard := range source.Pointers(shards.Items) {
		if level := shard.Status.Laxer; level != "" {
			culprits.Insert(laxer(shard.Spec.Pool.Namespace+" on "+shard.Namespace, level, &shard.Spec.Order))
		}
	}
	return laxerVerdict(culprits), err
}

func (d *doctor) podSecurityHere(ctx context.Context) (Finding, error) {
	var shares work.ShareList
	var namespaces corev1.NamespaceList
	err := cmp.Or(d.client.List(ctx, &shares), d.client.List(ctx, &namespaces))
	labelsOf, culprits := map[string]map[string]string{}, sets.New[string]()
	for _, namespace := range source.Pointers(namespaces.Items) {
		labelsOf[namespace.Name] = namespace.Labels
	}
	for _, share := range source.Pointers(shares.Items) {
		if level := podsecurity.Laxer(labelsOf[share.Namespace], share.Spec.PodSecurity); level != "" {
			culprits.Insert(laxer(share.Namespace, level, &share.Spec.Order))
		}
	}
	return laxerVerdict(culprits), err
}

// delivery names the members that would be sent nothing by a hub that has delivery on.
func (d *doctor) delivery(ctx context.Context) (Finding, error) {
	var shards work.PoolShardList
	if err := d.client.List(ctx, &shards); err != nil {
		return Finding{}, err
	}
	if !slices.ContainsFunc(shards.Items, func(s work.PoolShard) bool { return s.Spec.Parcels }) {
		return Finding{Result: OK, Message: "it is off on the hub, or no Pool has a share"}, nil
	}
	off, _, err := d.membersWhere(ctx, func(m *atoll.Member) bool { return m.Status.AgentVersion != "" && !m.Status.Delivery })
	return verdict("it is on for the hub and every agent", Warn, "on for the hub, and off on", off, "run atoll join for each with --delivery, and apply that"), err
}
