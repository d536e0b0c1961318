package ocm_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

var check, eventually, exists, named = deploytest.Check, deploytest.Eventually, deploytest.Exists, deploytest.Named

const one, two = "member-1", "member-2"

// world is a hub and two members under the shipped RBAC, with the test in the place of OCM's controllers.
type world struct {
	*fleet.Fleet
	hub     client.Client
	members map[string]client.Client
	// credentials holds a folder for each agent's hub kubeconfig.
	credentials string
	pool        *atoll.Pool
}

func TestAddOn(t *testing.T) {
	binary, err := fleettest.Atoll()
	check(t, err)
	f := fleettest.Up(t, fleet.Options{Members: 2, Nodes: 1, Bare: true, Audit: true, Atoll: binary})
	w := &world{Fleet: f, hub: deploytest.Connect(t, fleettest.Config(t, f, fleet.Hub)), members: map[string]client.Client{}, credentials: t.TempDir()}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"the hub runs before OCM's CRDs are there", w.startHub},
		{"each cluster with the add-on becomes a Member", w.enrol},
		{"a joined member's name is not taken over", w.refuseJoinedName},
		{"an agent waits for its credential", w.startAgents},
		{"a credential reaches only its own status", w.confineCredential},
		{"a namespace reaches only the sets that are bound to it", w.bindSets},
		{"a rotated certificate is picked up", w.rotate},
		{"a new leader places nothing before it has read OCM's objects", w.changeLeader},
		{"ocmPlacement outlasts a move between pages", w.movePages},
		{"a cluster that is not accepted loses its rights", w.reject},
		{"a deselected cluster keeps its agent until its pods are gone", w.deselect},
		{"a cluster is unregistered while its agent is down", w.unregister},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (w *world) create(t *testing.T, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		check(t, w.hub.Create(t.Context(), object))
	}
}

// decide writes one page of a Placement's result.
func (w *world) decide(t *testing.T, namespace, placement, page string, clusters ...string) {
	t.Helper()
	d := &clusterv1beta1.PlacementDecision{ObjectMeta: named(namespace, placement+"-"+page)}
	if !exists(t, w.hub, d) {
		d.Labels = map[string]string{clusterv1beta1.PlacementLabel: placement}
		w.create(t, d)
	}
	d.Status.Decisions = []clusterv1beta1.ClusterDecision{}
	for _, cluster := range clusters {
		d.Status.Decisions = append(d.Status.Decisions, clusterv1beta1.ClusterDecision{ClusterName: cluster})
	}
	check(t, w.hub.Status().Update(t.Context(), d))
}

func (w *world) awaitPods(t *testing.T, onOne, onTwo int) {
	t.Helper()
	eventually(t, "the pods are where they belong", func() bool {
		return len(deploytest.Pods(t, w.members[one], w.pool)) == onOne && len(deploytest.Pods(t, w.members[two], w.pool)) == onTwo &&
			deploytest.Ready(t, w.hub, w.pool)
	})
}

func (w *world) restartHub(t *testing.T, grace string) {
	check(t, w.Kill(t.Context(), fleet.Hub))
	check(t, w.Start(t.Context(), fleet.Hub, "--ocm", "--ocm-grace-period="+grace))
}

func cluster(name string) *clusterv1.ManagedCluster {
	return &clusterv1.ManagedCluster{ObjectMeta: named("", name)}
}

func addOn(cluster string) *addonv1alpha1.ManagedClusterAddOn {
	return &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: named(cluster, "atoll")}
}

func member(name string) *atoll.Member { return &atoll.Member{ObjectMeta: named("", name)} }

func grant(cluster string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: named(cluster, "atoll-agent-ocm")}
}

func (w *world) held(t *testing.T, cluster string) bool {
	d := &clusterv1beta1.PlacementDecision{ObjectMeta: named(deploy.Namespace, "atoll-members-"+cluster)}
	return exists(t, w.hub, d) && len(d.Status.Decisions) == 1 && d.Status.Decisions[0].ClusterName == cluster
}

func (w *world) startHub(t *testing.T) {
	check(t, w.Install(t.Context(), fleet.Hub))
	for _, file := range []string{"generated/rbac/atoll-hub-ocm.yaml", "files/ocm-bindings.yaml"} {
		text, err := os.ReadFile(filepath.Join("../../deploy/chart", file))
		check(t, err)
		objects, err := deploy.Decode(w.hub.Scheme(), text)
		check(t, err)
		w.create(t, objects...)
	}
	// Until the last steps, no grace period runs out however slow the machine is.
	check(t, w.Start(t.Context(), fleet.Hub, "--ocm", "--ocm-grace-period=1h"))
	w.pool = deploytest.NewPool("team", "web", 4)
	w.pool.Spec.Failover = atoll.Failover{FailbackAfter: &metav1.Duration{}, MemberGracePeriod: &metav1.Duration{Duration: time.Hour}}
	w.pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: atoll.LabelMember, Operator: metav1.LabelSelectorOpIn, Values: w.Members()},
	}}
	w.create(t, &corev1.Namespace{ObjectMeta: named("", "team")}, w.pool)
	eventually(t, "the Pool is unplaced", func() bool { return exists(t, w.hub, w.pool) && w.pool.Status.UnplacedReplicas == 4 })
}

func (w *world) register(t *testing.T, name string) {
	c := cluster(name)
	c.Labels, c.Spec.HubAcceptsClient = map[string]string{clusterv1beta2.ClusterSetLabel: "set-" + name}, true
	check(t, client.IgnoreAlreadyExists(w.hub.Create(t.Context(), &corev1.Namespace{ObjectMeta: named("", name)})))
	w.create(t, c, &clusterv1beta2.ManagedClusterSet{ObjectMeta: named("", "set-"+name)}, addOn(name))
}

func (w *world) enrol(t *testing.T) {
	deploytest.InstallOCM(t, fleettest.Config(t, w.Fleet, fleet.Hub))
	definition := &addonv1alpha1.ClusterManagementAddOn{ObjectMeta: named("", "atoll")}
	definition.Spec.InstallStrategy.Type = addonv1alpha1.AddonInstallStrategyPlacements
	for _, name := range []string{"atoll-members", "atoll"} {
		w.create(t, &clusterv1beta1.Placement{ObjectMeta: named(deploy.Namespace, name)})
		strategy := addonv1alpha1.PlacementStrategy{PlacementRef: addonv1alpha1.PlacementRef{Namespace: deploy.Namespace, Name: name}}
		strategy.RolloutStrategy.Type = "All"
		definition.Spec.InstallStrategy.Placements = append(definition.Spec.InstallStrategy.Placements, strategy)
	}
	w.create(t, definition)
	w.decide(t, deploy.Namespace, "atoll", "1", one, two, "joined")
	for _, name := range w.Members() {
		w.register(t, name)
		eventually(t, name+" is a Member", func() bool { return exists(t, w.hub, member(name)) && exists(t, w.hub, grant(name)) && w.held(t, name) })
	}
	deploytest.Patch(t, w.hub, cluster(one), `{"metadata": {"labels": {"zone": "a", "atoll.dev/member": "member-2"}}}`)
	m := member(one)
	eventually(t, "the label is copied", func() bool { return exists(t, w.hub, m) && m.Labels["zone"] == "a" })
	if m.Labels[atoll.LabelMember] != one {
		t.Errorf("a cluster labelled itself as %s", m.Labels[atoll.LabelMember])
	}
}

func (w *world) refuseJoinedName(t *testing.T) {
	_, err := w.Atoll(t.Context(), fleet.Hub, "join", "joined")
	check(t, err)
	w.register(t, "joined")
	eventually(t, "the add-on is told why", func() bool {
		var events eventsv1.EventList
		check(t, w.hub.List(t.Context(), &events, client.InNamespace("joined")))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool {
			return e.Reason == "MemberRefused" && strings.Contains(e.Note, "atoll join")
		})
	})
	if exists(t, w.hub, grant("joined")) {
		t.Error("the cluster was granted the joined member's namespace")
	}
}

func (w *world) bindSets(t *testing.T) {
	bind := func(set string) *clusterv1beta2.ManagedClusterSetBinding {
		return &clusterv1beta2.ManagedClusterSetBinding{ObjectMeta: named("team", set), Spec: clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: set}}
	}
	eventually(t, "the Pool names the remedy", func() bool {
		return exists(t, w.hub, w.pool) && slices.ContainsFunc(w.pool.Status.Conditions, func(c metav1.Condition) bool {
			return c.Type == atoll.ConditionPlaced && strings.Contains(c.Message, "create a ManagedClusterSetBinding")
		})
	})
	w.create(t, bind("set-"+one))
	w.awaitPods(t, 4, 0)
	var shards work.PoolShardList
	check(t, w.hub.List(t.Context(), &shards, client.InNamespace(two)))
	if len(shards.Items) > 0 {
		t.Error("a cluster whose set is not bound was shown the Pool")
	}
	w.create(t, bind("set-"+two))
	w.awaitPods(t, 2, 2)
}

func (w *world) changeLeader(t *testing.T) {
	hub, err := client.NewWithWatch(fleettest.Config(t, w.Fleet, fleet.Hub), client.Options{Scheme: w.hub.Scheme()})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	changes, err := hub.Watch(ctx, &atoll.PoolList{}, client.InNamespace(w.pool.Namespace))
	check(t, err)
	check(t, w.Kill(ctx, fleet.Hub))
	// Only the next leader can observe this generation.
	deploytest.Patch(t, w.hub, w.pool, `{"spec": {"failover": {"memberGracePeriod": "2h"}}}`)
	w.restartHub(t, "1h")
	for change := range changes.ResultChan() {
		if pool, ok := change.Object.(*atoll.Pool); ok && pool.Status.ObservedGeneration == w.pool.Generation {
			if slices.ContainsFunc(pool.Status.Members, func(m atoll.PoolMember) bool { return m.Reason == atoll.ReasonNotSelected }) {
				t.Errorf("the new leader's first status has %+v", pool.Status.Members)
			}
			return
		}
	}
	t.Fatal("the new leader wrote no status")
}

func (w *world) movePages(t *testing.T) {
	w.create(t, &clusterv1beta1.Placement{ObjectMeta: named("team", "web")})
	w.decide(t, "team", "web", "1", one, two)
	deploytest.Patch(t, w.hub, w.pool, `{"spec": {"placement": {"ocmPlacement": "web"}}}`)
	w.awaitPods(t, 2, 2)
	before := deploytest.Pods(t, w.members[two], w.pool)

	w.decide(t, deploy.Namespace, "atoll", "1", one)
	w.decide(t, "team", "web", "1", one)
	eventually(t, "the hub has seen the gap", func() bool {
		return exists(t, w.hub, w.pool) && slices.ContainsFunc(w.pool.Status.Members, func(m atoll.PoolMember) bool {
			return m.Name == two && strings.Contains(m.Message, "does not select")
		})
	})
	// Meanwhile the member keeps what it has, and gets no more.
	deploytest.Patch(t, w.hub, w.pool, `{"spec": {"replicas": 6}}`)
	w.awaitPods(t, 4, 2)
	w.decide(t, deploy.Namespace, "atoll", "2", two)
	w.decide(t, "team", "web", "2", two)
	deploytest.Patch(t, w.hub, w.pool, `{"spec": {"replicas": 4}}`)
	w.awaitPods(t, 2, 2)
	m := member(two)
	if after := deploytest.Pods(t, w.members[two], w.pool); !slices.Equal(before, after) || !exists(t, w.hub, m) || m.DeletionTimestamp != nil || !w.held(t, two) {
		t.Errorf("the move disturbed the member: its pods were %v and are %v", before, after)
	}
}

func (w *world) reject(t *testing.T) {
	deploytest.Patch(t, w.hub, cluster(one), `{"spec": {"hubAcceptsClient": false}}`)
	eventually(t, "the grant is gone", func() bool { return !exists(t, w.hub, grant(one)) })
	deploytest.Patch(t, w.hub, cluster(one), `{"spec": {"hubAcceptsClient": true}}`)
	eventually(t, "the grant is back", func() bool { return exists(t, w.hub, grant(one)) })
	w.awaitPods(t, 2, 2)
}

func (w *world) deselect(t *testing.T) {
	check(t, w.Pause(t.Context(), two))
	w.decide(t, deploy.Namespace, "atoll", "2")
	w.restartHub(t, "1s")
	m := member(two)
	eventually(t, "the Member is being deleted", func() bool { return exists(t, w.hub, m) && m.DeletionTimestamp != nil })
	if !w.held(t, two) || !exists(t, w.hub, grant(two)) {
		t.Error("the agent was let go before it had removed its pods")
	}
	// The grant outlasts the Member, so that the agent makes its Lease anew.
	deploytest.Patch(t, w.hub, grant(two), `{"metadata": {"finalizers": ["example.com/slow"]}}`)
	lease := &coordinationv1.Lease{ObjectMeta: named(two, work.AgentObjectName)}
	check(t, w.hub.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	first := lease.UID
	check(t, w.Resume(t.Context(), two))
	w.awaitPods(t, 4, 0)
	eventually(t, "the agent has made a new Lease", func() bool { return exists(t, w.hub, lease) && lease.UID != first })
	deploytest.Patch(t, w.hub, grant(two), `{"metadata": {"finalizers": null}}`)
	w.awaitDetached(t, two)
}

func (w *world) unregister(t *testing.T) {
	check(t, w.Kill(t.Context(), one))
	deploytest.Patch(t, w.hub, w.pool, `{"spec": {"failover": {"memberGracePeriod": "2s", "claimGracePeriod": "2s"}}}`)
	check(t, w.hub.Delete(t.Context(), cluster(one)))
	check(t, w.hub.Delete(t.Context(), addOn(one)))
	w.awaitDetached(t, one)
	check(t, w.hub.Delete(t.Context(), w.pool))
	eventually(t, "the Pool is gone", func() bool { return !exists(t, w.hub, w.pool) })
}

func (w *world) awaitDetached(t *testing.T, name string) {
	t.Helper()
	eventually(t, "nothing of "+name+" is left on the hub", func() bool {
		var shards work.PoolShardList
		check(t, w.hub.List(t.Context(), &shards, client.InNamespace(name)))
		own := named(name, work.AgentObjectName)
		return len(shards.Items) == 0 && !w.held(t, name) && !slices.ContainsFunc(
			[]client.Object{member(name), grant(name), &work.MemberReport{ObjectMeta: own}, &coordinationv1.Lease{ObjectMeta: own}},
			func(o client.Object) bool { return exists(t, w.hub, o) })
	})
}
