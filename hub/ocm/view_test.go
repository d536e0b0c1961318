package ocm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
)

const grace = 30 * time.Second

var epoch = time.Unix(1_000_000, 0)

func page(namespace, name string, clusters ...string) clusterv1beta1.PlacementDecision {
	d := clusterv1beta1.PlacementDecision{}
	d.Namespace, d.Labels = namespace, map[string]string{clusterv1beta1.PlacementLabel: name}
	for _, cluster := range clusters {
		d.Status.Decisions = append(d.Status.Decisions, clusterv1beta1.ClusterDecision{ClusterName: cluster})
	}
	return d
}

// healthy has the cluster east in the set prod, which is bound to team. The add-on's Placement and team's select it.
func healthy() *snapshot {
	var s snapshot
	s.clusters.Items = []clusterv1.ManagedCluster{{
		ObjectMeta: metav1.ObjectMeta{Name: "east", UID: "1", Labels: map[string]string{clusterv1beta2.ClusterSetLabel: "prod", "gpu": "yes"}},
		Spec:       clusterv1.ManagedClusterSpec{HubAcceptsClient: true},
	}}
	s.addOns.Items = []addonv1alpha1.ManagedClusterAddOn{{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: addOnName}}}
	s.sets.Items = []clusterv1beta2.ManagedClusterSet{{ObjectMeta: metav1.ObjectMeta{Name: "prod"}}}
	s.bindings.Items = []clusterv1beta2.ManagedClusterSetBinding{
		{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Spec: clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: "prod"}},
	}
	s.placements.Items = []clusterv1beta1.Placement{
		{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "atoll", UID: "2"}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "gpu", UID: "3"}},
		{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: holdPlacement, UID: "4"}},
	}
	s.decisions.Items = []clusterv1beta1.PlacementDecision{
		page("system", "atoll", "east"), page("team", "gpu", "east"), page("system", holdPlacement, "east"), page("team", "gpu", "west"),
	}
	s.definitions.Items = make([]addonv1alpha1.ClusterManagementAddOn, 1)
	s.definitions.Items[0].Spec.InstallStrategy = addonv1alpha1.InstallStrategy{
		Type: addonv1alpha1.AddonInstallStrategyPlacements,
		Placements: []addonv1alpha1.PlacementStrategy{
			{PlacementRef: addonv1alpha1.PlacementRef{Namespace: "system", Name: holdPlacement}},
			{PlacementRef: addonv1alpha1.PlacementRef{Namespace: "system", Name: "atoll"}},
		},
	}
	return &s
}

func settled() *view {
	return (*view)(nil).next(healthy(), epoch.Add(-grace), grace).next(healthy(), epoch, grace)
}

// after returns the views just after a change to a healthy fleet, and a grace period later.
func after(change func(*snapshot)) (atOnce, later *view) {
	s := healthy()
	change(s)
	atOnce = settled().next(s, epoch, grace)
	return atOnce, atOnce.next(s, epoch.Add(grace), grace)
}

func east() *atoll.Member {
	return mirror(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east"}}, &healthy().clusters.Items[0])
}

func gpuPool() *atoll.Pool {
	return &atoll.Pool{ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Spec: atoll.PoolSpec{Placement: atoll.Placement{OCMPlacement: "gpu"}}}
}

func TestWhichPoolsMayUseACluster(t *testing.T) {
	const yes, no, unknown = placement.Admitted, placement.Refused, placement.Undecided
	selectBy := func(labels map[string]string) func(*snapshot) {
		return func(s *snapshot) {
			s.sets.Items[0].Spec.ClusterSelector = clusterv1beta2.ManagedClusterSelector{
				SelectorType: clusterv1beta2.LabelSelector, LabelSelector: &metav1.LabelSelector{MatchLabels: labels},
			}
		}
	}
	for name, c := range map[string]struct {
		change        func(*snapshot)
		atOnce, later placement.Verdict
		message       string
	}{
		"all is well":                        {func(*snapshot) {}, yes, yes, ""},
		"the set is bound elsewhere":         {func(s *snapshot) { s.bindings.Items[0].Namespace = "other" }, no, no, "ManagedClusterSetBinding"},
		"the set is gone":                    {func(s *snapshot) { s.sets.Items = nil }, no, no, "ManagedClusterSetBinding"},
		"the cluster is in another set":      {func(s *snapshot) { s.clusters.Items[0].Labels[clusterv1beta2.ClusterSetLabel] = "dev" }, no, no, "bound"},
		"the set is global":                  {selectBy(nil), yes, yes, ""},
		"a cluster could put itself in it":   {selectBy(map[string]string{"gpu": "yes"}), no, no, "do not count: prod"},
		"the hub no longer accepts it":       {func(s *snapshot) { s.clusters.Items[0].Spec.HubAcceptsClient = false }, no, no, "hubAcceptsClient"},
		"it leaves the Placement":            {func(s *snapshot) { s.decisions.Items[1].Status.Decisions = nil }, unknown, no, "does not select"},
		"the Placement is missing":           {func(s *snapshot) { s.placements.Items[1].Name = "cpu" }, unknown, unknown, "team/gpu does not exist"},
		"a new Placement has not yet run":    {func(s *snapshot) { s.placements.Items[1].UID, s.decisions.Items = "9", nil }, unknown, no, "does not select"},
		"another cluster has taken its name": {func(s *snapshot) { s.clusters.Items[0].UID = "9" }, unknown, unknown, "gone"},
	} {
		atOnce, later := after(c.change)
		first, _ := atOnce.admits(gpuPool(), east())
		second, message := later.admits(gpuPool(), east())
		if first != c.atOnce || second != c.later || !strings.Contains(message, c.message) {
			t.Errorf("%s: got %v, then %v with %q; want %v, then %v with %q", name, first, second, message, c.atOnce, c.later, c.message)
		}
		for _, step := range []struct {
			from, to *view
			changed  bool
		}{{settled(), atOnce, first != yes}, {atOnce, later, first != second}} {
			if step.changed && !step.to.changedSince(step.from).HasAny("", "team") {
				t.Errorf("%s: the answer changed and woke nobody", name)
			}
		}
	}
	if woken := settled().changedSince(settled()); len(woken) > 0 {
		t.Errorf("with no change, %v are woken", sets.List(woken))
	}
}

func TestWithoutOCMsObjectsOnlyOtherMembersGetWork(t *testing.T) {
	first := func(verdict placement.Verdict, _ string) placement.Verdict { return verdict }
	for g, withPlacement := range map[placement.Gate]placement.Verdict{&gate{}: placement.Refused, disabled{}: placement.Undecided} {
		got := []placement.Verdict{
			first(g.Admits(&atoll.Pool{}, &atoll.Member{})), first(g.Admits(gpuPool(), &atoll.Member{})), first(g.Admits(&atoll.Pool{}, east())),
		}
		if diff := cmp.Diff([]placement.Verdict{placement.Admitted, withPlacement, placement.Undecided}, got); diff != "" {
			t.Errorf("%T:\n%s", g, diff)
		}
	}
}

func TestAClusterMovingBetweenPagesLosesNothing(t *testing.T) {
	between := healthy()
	between.decisions.Items = between.decisions.Items[2:]
	for name, last := range map[string]*view{"a running hub": settled(), "a hub that starts just then": nil} {
		// Each return starts the grace period afresh.
		for now := epoch; now.Before(epoch.Add(3 * grace)); now = now.Add(grace - time.Second) {
			last = last.next(between, now, grace)
			if verdict, _ := last.admits(gpuPool(), east()); verdict == placement.Refused || last.plan("east", east()) != (plan{relabel, true, true}) {
				t.Errorf("%s: got %v and %+v", name, verdict, last.plan("east", east()))
			}
			if !last.deadline().After(now) {
				t.Errorf("%s would not look again", name)
			}
			last = last.next(healthy(), now.Add(grace/2), grace)
		}
	}
}

func TestWhatBecomesOfAClustersMember(t *testing.T) {
	deleted := &metav1.Time{Time: epoch}
	leaving := east()
	leaving.DeletionTimestamp = deleted
	kept := plan{relabel, true, true}
	unchanged, deselect := func(*snapshot) {}, func(s *snapshot) { s.decisions.Items[0].Status.Decisions = nil }
	byHand := func(s *snapshot) {
		s.definitions.Items[0].Spec.InstallStrategy, s.decisions.Items = addonv1alpha1.InstallStrategy{Type: addonv1alpha1.AddonInstallStrategyManual}, nil
	}
	for name, c := range map[string]struct {
		member        *atoll.Member
		change        func(*snapshot)
		atOnce, later plan
	}{
		"there is none":                 {nil, unchanged, plan{member: enrol}, plan{member: enrol}},
		"it was made by hand":           {&atoll.Member{}, unchanged, plan{member: enrol}, plan{member: enrol}},
		"the add-on is enabled by hand": {nil, byHand, plan{member: enrol}, plan{member: enrol}},
		"Atoll is uninstalled":          {nil, func(s *snapshot) { s.definitions.Items = nil }, plan{}, plan{}},
		"Atoll is being uninstalled":    {nil, func(s *snapshot) { s.definitions.Items[0].DeletionTimestamp = deleted }, plan{}, plan{}},
		"it is not OCM's":               {&atoll.Member{}, func(s *snapshot) { s.addOns.Items = nil }, plan{}, plan{}},
		"the cluster is not accepted": {
			east(), func(s *snapshot) { s.clusters.Items[0].Spec.HubAcceptsClient = false }, plan{relabel, false, true}, plan{relabel, false, true},
		},
		"the add-on is removed":           {east(), func(s *snapshot) { s.addOns.Items = nil }, plan{relabel, false, true}, plan{detach, false, true}},
		"the Placement is missing":        {east(), func(s *snapshot) { s.placements.Items = nil }, kept, kept},
		"the cluster is deselected":       {east(), deselect, kept, plan{detach, true, true}},
		"its agent is removing the pods":  {leaving, deselect, plan{leave, true, true}, plan{leave, true, true}},
		"it is gone before the add-on is": {nil, deselect, plan{}, plan{}},
		"the cluster is being deleted": {
			east(), func(s *snapshot) { s.clusters.Items[0].DeletionTimestamp = deleted }, plan{detach, true, false}, plan{detach, true, false},
		},
		"the cluster is gone":      {east(), func(s *snapshot) { s.clusters.Items = nil }, plan{}, plan{member: detach}},
		"the cluster is a new one": {east(), func(s *snapshot) { s.clusters.Items[0].UID = types.UID("9") }, plan{member: detach}, plan{member: detach}},
	} {
		atOnce, later := after(c.change)
		if first, second := atOnce.plan("east", c.member), later.plan("east", c.member); first != c.atOnce || second != c.later {
			t.Errorf("%s: got %+v, then %+v; want %+v, then %+v", name, first, second, c.atOnce, c.later)
		}
	}
}

func TestOnlyCopiedLabelsAreChanged(t *testing.T) {
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{UID: "1", Labels: map[string]string{
		"zone": "a", "old": "x", "tier": "claimed", atoll.LabelMember: "west", "work.atoll.dev/share": "x",
		"feature.open-cluster-management.io/addon-atoll": "unreachable",
	}}}
	member := mirror(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: map[string]string{"tier": "given"}}}, cluster)
	cluster.Labels["zone"] = "b"
	delete(cluster.Labels, "old")
	delete(cluster.Labels, "tier")
	if diff := cmp.Diff(map[string]string{atoll.LabelMember: "east", "tier": "given", "zone": "b"}, mirror(member, cluster).Labels); diff != "" {
		t.Error(diff)
	}
	for i := range 1000 {
		cluster.Labels[fmt.Sprint("key-", i)] = ""
	}
	member = mirror(member, cluster)
	if diff := cmp.Diff(member, mirror(member, cluster)); diff != "" || len(member.Labels) != maxCopiedLabels+2 {
		t.Errorf("got %d labels, and a second pass changes:\n%s", len(member.Labels), diff)
	}
}

func TestTrackingLabelsAreNotCopied(t *testing.T) {
	for key, want := range map[string]bool{
		"app.kubernetes.io/instance": false, "app.kubernetes.io/managed-by": false, "argocd.argoproj.io/instance": false,
		"kustomize.toolkit.fluxcd.io/name": false, "helm.toolkit.fluxcd.io/namespace": false, "applyset.kubernetes.io/part-of": false,
		"objectset.rio.cattle.io/hash": false, "kapp.k14s.io/app": false,
		"app.kubernetes.io/part-of": true, "topology.kubernetes.io/region": true, "overwhelm.sh/tier": true, "instance": true,
	} {
		cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{UID: "1", Labels: map[string]string{key: "x"}}}
		copiedBefore := east()
		copiedBefore.Labels[key], copiedBefore.Annotations[annotationCopied] = "x", key
		for _, member := range []*atoll.Member{east(), copiedBefore} {
			if _, got := mirror(member, cluster).Labels[key]; got != want {
				t.Errorf("%s is on the Member: %t, want %t", key, got, want)
			}
		}
	}
}
