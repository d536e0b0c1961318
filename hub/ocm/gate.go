package ocm

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
)

// gate answers the hub from the latest view, which is nil until OCM's objects have been read.
type gate struct {
	view  atomic.Pointer[view]
	grace time.Duration
	wake  func(namespace string)
}

// Admits implements placement.Gate.
func (g *gate) Admits(pool *atoll.Pool, member *atoll.Member) (placement.Verdict, string) {
	return g.view.Load().admits(pool, member)
}

// refresh publishes a new view, calls tend for each name that it may concern, and returns how soon it is next due, or 0.
func (g *gate) refresh(ctx context.Context, cache client.Reader, tend func(name string)) (time.Duration, error) {
	var s snapshot
	var members atoll.MemberList
	for _, list := range []client.ObjectList{&s.clusters, &s.sets, &s.bindings, &s.placements, &s.decisions, &s.addOns, &s.definitions} {
		if err := cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return 0, fmt.Errorf("read the cached %T: %w", list, err)
		}
	}
	now := time.Now()
	last := g.view.Load()
	next := last.next(&s, now, g.grace)
	g.view.Store(next)
	for namespace := range next.changedSince(last) {
		g.wake(namespace)
	}

	if err := cache.List(ctx, &members, client.UnsafeDisableDeepCopy); err != nil {
		return 0, fmt.Errorf("read the cached Members: %w", err)
	}
	for i := range members.Items {
		tend(members.Items[i].Name)
	}
	for name := range next.addOns {
		tend(name)
	}
	return max(0, next.deadline().Sub(now)), nil
}

// disabled is the gate of a hub that does not read OCM's objects.
type disabled struct{}

// Admits implements placement.Gate.
func (disabled) Admits(pool *atoll.Pool, member *atoll.Member) (placement.Verdict, string) {
	switch {
	case pool.Spec.Placement.OCMPlacement != "":
		return placement.Undecided, "spec.placement.ocmPlacement needs a hub that runs with --ocm"
	case adopted(member):
		return placement.Undecided, "it came from Open Cluster Management, which needs a hub that runs with --ocm"
	}
	return placement.Admitted, ""
}

func (v *view) admits(pool *atoll.Pool, member *atoll.Member) (placement.Verdict, string) {
	name := pool.Spec.Placement.OCMPlacement
	if !adopted(member) {
		if name != "" {
			return placement.Refused, "ocmPlacement is set, and Open Cluster Management does not manage this member"
		}
		return placement.Admitted, ""
	}
	if v == nil {
		return placement.Undecided, "Open Cluster Management's objects have not been read yet: if this lasts, see the hub's log"
	}
	cluster := v.clusters[member.Name]
	if cluster == nil || !madeFor(member, cluster) {
		return placement.Undecided, "its ManagedCluster is gone"
	}
	if !cluster.Spec.HubAcceptsClient {
		return placement.Refused, "its ManagedCluster has hubAcceptsClient false"
	}
	if t := v.tenants[pool.Namespace]; !t.admits(cluster) {
		message := "it is in no ManagedClusterSet that is bound to the namespace " + pool.Namespace + ": create a ManagedClusterSetBinding there"
		if len(t.ignored) > 0 {
			message += "; sets that select by labels which a cluster can give itself do not count: " + strings.Join(t.ignored, ", ")
		}
		return placement.Refused, message
	}
	if name == "" {
		return placement.Admitted, ""
	}
	selected := v.placements[types.NamespacedName{Namespace: pool.Namespace, Name: name}]
	if selected == nil {
		return placement.Undecided, fmt.Sprintf("the Placement %s/%s does not exist: create it, or remove ocmPlacement", pool.Namespace, name)
	}
	if verdict := selected.verdict(member.Name); verdict != placement.Admitted {
		return verdict, "the Placement " + name + " does not select it"
	}
	return placement.Admitted, ""
}
