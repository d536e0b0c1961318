package ocm

import (
	"maps"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
)

// snapshot is OCM's objects at one time.
type snapshot struct {
	clusters    clusterv1.ManagedClusterList
	sets        clusterv1beta2.ManagedClusterSetList
	bindings    clusterv1beta2.ManagedClusterSetBindingList
	placements  clusterv1beta1.PlacementList
	decisions   clusterv1beta1.PlacementDecisionList
	addOns      addonv1alpha1.ManagedClusterAddOnList
	definitions addonv1alpha1.ClusterManagementAddOnList
}

// viewedKinds are the kinds in a snapshot whose status the adapter ignores, which is all but PlacementDecision.
func viewedKinds() []client.Object {
	return []client.Object{
		&clusterv1.ManagedCluster{}, &clusterv1beta2.ManagedClusterSet{}, &clusterv1beta2.ManagedClusterSetBinding{},
		&clusterv1beta1.Placement{}, &addonv1alpha1.ManagedClusterAddOn{}, &addonv1alpha1.ClusterManagementAddOn{},
	}
}

// view is what the adapter makes of a snapshot. It never changes once built.
type view struct {
	clusters   map[string]*clusterv1.ManagedCluster
	addOns     map[string]*addonv1alpha1.ManagedClusterAddOn
	tenants    map[string]tenant
	placements map[types.NamespacedName]*selection
	// offered is whether the ClusterManagementAddOn exists, and is not being deleted.
	offered bool
	// installed are the clusters that have the add-on.
	installed *selection
	// installers are the Placements that choose where the add-on goes.
	installers []types.NamespacedName
	// holdNamespace is where the add-on's own Placement is, if the add-on installs by it.
	holdNamespace string
}

// next builds the view that follows v, which is nil the first time.
func (v *view) next(s *snapshot, now time.Time, grace time.Duration) *view {
	if v == nil {
		v = &view{}
	}
	next := &view{
		clusters:   map[string]*clusterv1.ManagedCluster{},
		addOns:     map[string]*addonv1alpha1.ManagedClusterAddOn{},
		tenants:    tenants(s.bindings.Items, s.sets.Items),
		placements: map[types.NamespacedName]*selection{},
	}
	for i, cluster := range s.clusters.Items {
		next.clusters[cluster.Name] = &s.clusters.Items[i]
	}
	installed := sets.New[string]()
	for i, addOn := range s.addOns.Items {
		next.addOns[addOn.Namespace] = &s.addOns.Items[i]
		if addOn.DeletionTimestamp == nil && next.clusters[addOn.Namespace] != nil {
			installed.Insert(addOn.Namespace)
		}
	}
	next.installed = v.installed.observe("", installed, now, grace)

	decided := unite(s.decisions.Items)
	for _, p := range s.placements.Items {
		key := types.NamespacedName{Namespace: p.Namespace, Name: p.Name}
		next.placements[key] = v.placements[key].observe(p.UID, decided[key], now, grace)
	}

	for _, definition := range s.definitions.Items {
		next.offered = definition.DeletionTimestamp == nil
		if definition.Spec.InstallStrategy.Type != addonv1alpha1.AddonInstallStrategyPlacements {
			continue
		}
		for _, p := range definition.Spec.InstallStrategy.Placements {
			if p.Name == holdPlacement {
				next.holdNamespace = p.Namespace
			} else {
				next.installers = append(next.installers, types.NamespacedName{Namespace: p.Namespace, Name: p.Name})
			}
		}
	}
	return next
}

// unite puts the pages of each Placement's result together.
func unite(pages []clusterv1beta1.PlacementDecision) map[types.NamespacedName]sets.Set[string] {
	decided := map[types.NamespacedName]sets.Set[string]{}
	for _, page := range pages {
		key := types.NamespacedName{Namespace: page.Namespace, Name: page.Labels[clusterv1beta1.PlacementLabel]}
		if decided[key] == nil {
			decided[key] = sets.New[string]()
		}
		for _, decision := range page.Status.Decisions {
			decided[key].Insert(decision.ClusterName)
		}
	}
	return decided
}

// membership says whether a cluster should be a member. It should if it has the add-on, unless only Atoll's own hold
// keeps the add-on there.
func (v *view) membership(cluster string) placement.Verdict {
	installed := v.installed.verdict(cluster)
	if v.holdNamespace == "" || installed == placement.Refused {
		return installed
	}
	verdict := placement.Refused
	for _, key := range v.installers {
		switch v.placements[key].verdict(cluster) {
		case placement.Admitted:
			return installed
		case placement.Undecided:
			verdict = placement.Undecided
		case placement.Refused:
		}
	}
	return verdict
}

// deadline is when the view next changes by itself, or zero.
func (v *view) deadline() time.Time {
	first := v.installed.deadline()
	for _, s := range v.placements {
		first = control.Earliest(first, s.deadline())
	}
	return first
}

// changedSince returns the namespaces for which the gate may now answer otherwise, or "" for all.
func (v *view) changedSince(last *view) sets.Set[string] {
	if last == nil || !maps.EqualFunc(v.clusters, last.clusters, func(a, b *clusterv1.ManagedCluster) bool {
		return a.UID == b.UID && a.Spec.HubAcceptsClient == b.Spec.HubAcceptsClient &&
			a.Labels[clusterv1beta2.ClusterSetLabel] == b.Labels[clusterv1beta2.ClusterSetLabel]
	}) {
		return sets.New("")
	}
	changed := sets.New[string]()
	for namespace := range sets.KeySet(v.tenants).Union(sets.KeySet(last.tenants)) {
		if !reflect.DeepEqual(v.tenants[namespace], last.tenants[namespace]) {
			changed.Insert(namespace)
		}
	}
	for key := range sets.KeySet(v.placements).Union(sets.KeySet(last.placements)) {
		if a, b := v.placements[key], last.placements[key]; a == nil || b == nil || !a.equal(b) {
			changed.Insert(key.Namespace)
		}
	}
	return changed
}

// selection is a set of clusters whose additions count at once and whose removals count only after a grace period.
//
// OCM writes a Placement's result in pages, one by one, so a cluster that moves between two is briefly in neither. The
// times are not stored: a restarted hub waits a whole period again, which can only delay a removal.
type selection struct {
	// source is the UID of the Placement, if any. One that is made again inherits no history.
	source   types.UID
	selected sets.Set[string]
	// leaving holds the end of the grace period of each cluster that is in one.
	leaving map[string]time.Time
	// newUntil is the end of the first grace period. Until then any cluster that is missing may be between two pages.
	newUntil time.Time
}

// observe returns the selection after these clusters were seen to be selected. The receiver is nil the first time.
func (s *selection) observe(source types.UID, selected sets.Set[string], now time.Time, grace time.Duration) *selection {
	if s == nil || s.source != source {
		s = &selection{newUntil: now.Add(grace)}
	}
	next := &selection{source: source, selected: selected, leaving: map[string]time.Time{}}
	if s.newUntil.After(now) {
		next.newUntil = s.newUntil
	}
	maps.Copy(next.leaving, s.leaving)
	for name := range s.selected.Difference(selected) {
		next.leaving[name] = now.Add(grace)
	}
	maps.DeleteFunc(next.leaving, func(name string, until time.Time) bool { return selected.Has(name) || !until.After(now) })
	return next
}

// verdict says whether a cluster is selected. A nil selection stands for a missing Placement, which decides nothing.
func (s *selection) verdict(cluster string) placement.Verdict {
	switch {
	case s == nil:
		return placement.Undecided
	case s.selected.Has(cluster):
		return placement.Admitted
	case !s.newUntil.IsZero() || !s.leaving[cluster].IsZero():
		return placement.Undecided
	default:
		return placement.Refused
	}
}

// deadline is when a verdict next changes by itself, or zero.
func (s *selection) deadline() time.Time {
	first := s.newUntil
	for _, until := range s.leaving {
		first = control.Earliest(first, until)
	}
	return first
}

func (s *selection) equal(other *selection) bool {
	return s.selected.Equal(other.selected) && s.newUntil.Equal(other.newUntil) && maps.EqualFunc(s.leaving, other.leaving, time.Time.Equal)
}
