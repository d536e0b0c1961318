package ocm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
)

// gate answers the hub from the latest view, which is nil until OCM's objects have been read.
type gate struct {
	view  atomic.Pointer[view]
	grace time.Duration
	wake  func(namespace string)
	ready func()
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
	g.ready()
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

// tenant is what a hub namespace may use, from the ManagedClusterSets that are bound to it.
type tenant struct {
	selectors []labels.Selector
	// ignored names the bound sets that a cluster could join by labelling itself.
	ignored []string
}

func (t tenant) admits(cluster *clusterv1.ManagedCluster) bool {
	return slices.ContainsFunc(t.selectors, func(s labels.Selector) bool { return s.Matches(labels.Set(cluster.Labels)) })
}

func tenants(bindings []clusterv1beta2.ManagedClusterSetBinding, sets []clusterv1beta2.ManagedClusterSet) map[string]tenant {
	result := map[string]tenant{}
	for _, set := range slices.SortedFunc(slices.Values(sets), func(a, b clusterv1beta2.ManagedClusterSet) int { return cmp.Compare(a.Name, b.Name) }) {
		selector, trusted := setSelector(&set)
		for _, binding := range bindings {
			if binding.Spec.ClusterSet != set.Name || binding.DeletionTimestamp != nil {
				continue
			}
			t := result[binding.Namespace]
			if trusted {
				t.selectors = append(t.selectors, selector)
			} else {
				t.ignored = append(t.ignored, set.Name)
			}
			result[binding.Namespace] = t
		}
	}
	return result
}

// setSelector returns a set's selector, if only the hub's administrator can change what it matches. A cluster may edit
// all its own labels but the clusterset label. The set "global" selects by no label, so it counts.
func setSelector(set *clusterv1beta2.ManagedClusterSet) (selector labels.Selector, trusted bool) {
	if kind := set.Spec.ClusterSelector.SelectorType; kind == "" || kind == clusterv1beta2.ExclusiveClusterSetLabel {
		return labels.SelectorFromSet(labels.Set{clusterv1beta2.ClusterSetLabel: set.Name}), true
	}
	selector, err := metav1.LabelSelectorAsSelector(set.Spec.ClusterSelector.LabelSelector)
	if err != nil {
		return nil, false
	}
	requirements, _ := selector.Requirements()
	return selector, !slices.ContainsFunc(requirements, func(r labels.Requirement) bool { return r.Key() != clusterv1beta2.ClusterSetLabel })
}
