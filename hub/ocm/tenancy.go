package ocm

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
)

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
