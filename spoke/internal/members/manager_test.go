package members_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcbuilder "sigs.k8s.io/multicluster-runtime/pkg/builder"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/spoke/internal/members"
)

func field(name string) client.IndexerFunc {
	return func(o client.Object) []string { return []string{o.(*corev1.ConfigMap).Data[name]} }
}

// addCounter adds an ordinary controller. It writes into each ConfigMap that has a team how many of that team its cache
// holds, and its member's name.
func addCounter(ctx context.Context, mgr *members.Manager) error {
	count := func(ctx context.Context, req mcreconcile.Request) (done reconcile.Result, err error) {
		member, err := mgr.GetCluster(ctx, req.ClusterName)
		if err != nil {
			return done, err
		}
		var object corev1.ConfigMap
		var team corev1.ConfigMapList
		if err := member.GetClient().Get(ctx, req.NamespacedName, &object); err != nil || object.Data["team"] == "" || object.Data["count"] != "" {
			return done, client.IgnoreNotFound(err)
		}
		if err := member.GetClient().List(ctx, &team, client.MatchingFields{"team": object.Data["team"]}); err != nil {
			return done, err
		}
		object.Data["count"] = strconv.Itoa(len(team.Items)) + " on " + req.ClusterName.String()
		return done, member.GetClient().Update(ctx, &object)
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &corev1.ConfigMap{}, "team", field("team")),
		mcbuilder.ControllerManagedBy(mgr).Named("counter").For(&corev1.ConfigMap{}).
			WithOptions(mgr.ControllerOptions(mccontroller.Options{})).Complete(mcreconcile.Func(count)))
}

// run runs a process with no loops until it is stopped or the test ends.
func run(t *testing.T, cfg *rest.Config, source members.Source, add func(context.Context, *members.Manager) error) (mgr *members.Manager, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	options := process.Options{Namespace: "default", LeaderElect: true, MetricsAddress: "0", HealthAddress: "0"}
	made := make(chan *members.Manager, 1)
	var running sync.WaitGroup
	running.Go(func() {
		defer close(made)
		if err := options.Run(ctx, cfg, "leader", func(ctx context.Context, local process.Manager) error {
			mgr, err := members.NewManager(local, source, func(context.Context, *members.Member) ([]*control.Loop, error) { return nil, nil })
			if err != nil {
				return err
			}
			defer func() { made <- mgr }()
			return add(ctx, mgr)
		}); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return <-made, stop
}

func engaged(t *testing.T, mgr *members.Manager, name multicluster.ClusterName, other cluster.Cluster) (member cluster.Cluster) {
	t.Helper()
	eventually(t, name.String()+" is engaged", func() bool {
		member, _ = mgr.GetCluster(t.Context(), name)
		return member != nil && member != other
	})
	return member
}

func create(t *testing.T, c client.Client, name, team string) *corev1.ConfigMap {
	t.Helper()
	object := &corev1.ConfigMap{ObjectMeta: named("default", name), Data: map[string]string{"team": team}}
	check(t, c.Create(t.Context(), object))
	return object
}

func awaitCount(t *testing.T, c client.Client, object *corev1.ConfigMap, want string) {
	t.Helper()
	eventually(t, object.Name+" is counted", func() bool { return deploytest.Exists(t, c, object) && object.Data["count"] != "" })
	if got := object.Data["count"]; got != want {
		t.Errorf("%s has the count %q, want %q", object.Name, got, want)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func TestAnOrdinaryControllerWorksInTheAgentsOwnMember(t *testing.T) {
	cfg, ctx := fleettest.APIServer(t), t.Context()
	admin := deploytest.Connect(t, cfg)
	source := members.Source{Member: one}

	t.Log("A Cluster makes no request until a controller asks for a kind.")
	watched := rest.CopyConfig(cfg)
	watched.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) {
			if !strings.Contains(r.URL.Path, "/leases") {
				t.Errorf("an idle Cluster asks for %s", r.URL)
			}
			return next.RoundTrip(r)
		})
	})
	mgr, stop := run(t, watched, source, func(context.Context, *members.Manager) error { return nil })
	engaged(t, mgr, one, nil)
	stop()

	t.Log("A controller has its cache and its index, in each term of one process.")
	for i, name := range []string{"first", "second"} {
		before := create(t, admin, "before-the-"+name, name)
		mgr, stop = run(t, cfg, source, addCounter)
		awaitCount(t, admin, before, "1 on "+one)
		awaitCount(t, admin, create(t, admin, "in-the-"+name, name), "2 on "+one)
		if i == 0 {
			stop()
		}
	}

	t.Log("An index that is added later reaches a member that is already engaged.")
	member := engaged(t, mgr, one, nil)
	check(t, mgr.GetFieldIndexer().IndexField(ctx, &corev1.ConfigMap{}, "count", field("count")))
	eventually(t, "the new index finds two", func() bool {
		var found corev1.ConfigMapList
		check(t, member.GetClient().List(ctx, &found, client.MatchingFields{"count": "1 on " + one}))
		return len(found.Items) == 2
	})

	t.Log("A kind that has no namespace is cached too.")
	check(t, member.GetClient().Get(ctx, client.ObjectKey{Name: "default"}, &corev1.Namespace{}))

	stop()
	expectFenced(t, member)
}

func expectFenced(t *testing.T, member cluster.Cluster) {
	t.Helper()
	err := member.GetClient().Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("default", "too-late")})
	if err == nil || !strings.Contains(err.Error(), "no longer be the leader") {
		t.Errorf("a former leader's write gives %v", err)
	}
}

func TestAnOrdinaryControllerFollowsHostedMembers(t *testing.T) {
	f, ctx := fleettest.Up(t, fleet.Options{Members: 2, APIServerOnly: true}), t.Context()
	hub := deploytest.Connect(t, fleettest.Config(t, f, fleet.Hub))
	first, second := deploytest.Connect(t, fleettest.Config(t, f, one)), deploytest.Connect(t, fleettest.Config(t, f, two))
	secret := func(member, link string) *corev1.Secret {
		file, err := clientcmd.LoadFromFile(f.Kubeconfig(member))
		check(t, err)
		file.Clusters[file.Contexts[file.CurrentContext].Cluster].Server, err = f.Link(ctx, link, member)
		check(t, err)
		kubeconfig, err := clientcmd.Write(*file)
		check(t, err)
		s := &corev1.Secret{ObjectMeta: named("default", member), Data: map[string][]byte{atoll.KubeconfigKey: kubeconfig}}
		s.Labels = map[string]string{atoll.LabelKubeconfig: "true"}
		return s
	}
	mgr, stop := run(t, fleettest.Config(t, f, fleet.Hub), members.Source{Namespace: "default"}, addCounter)

	t.Log("A member that hangs while it is being engaged delays no other.")
	hung := secret(one, "to-one")
	check(t, f.Hang(ctx, "to-one"))
	check(t, hub.Create(ctx, hung))
	engaged(t, mgr, one, nil)
	check(t, hub.Create(ctx, secret(two, "old")))
	awaitCount(t, second, create(t, second, "a", "red"), "1 on "+two)
	check(t, f.Heal(ctx, "to-one"))
	awaitCount(t, first, create(t, first, "a", "red"), "1 on "+one)

	t.Log("A new kubeconfig gives a new Cluster, with the same index.")
	old := engaged(t, mgr, two, nil)
	check(t, hub.Update(ctx, secret(two, "new")))
	engaged(t, mgr, two, old)
	check(t, f.Partition(ctx, "old"))
	awaitCount(t, second, create(t, second, "b", "red"), "2 on "+two)

	t.Log("A member that is removed has its informers stopped, and catches up when it returns.")
	informer, err := engaged(t, mgr, two, nil).GetCache().GetInformer(ctx, &corev1.ConfigMap{})
	check(t, err)
	check(t, hub.Delete(ctx, &corev1.Secret{ObjectMeta: named("default", two)}))
	eventually(t, "the informer stops", informer.IsStopped)
	if _, err := mgr.GetCluster(ctx, two); !errors.Is(err, multicluster.ErrClusterNotFound) {
		t.Errorf("asking for a removed member gives %v", err)
	}
	missed := create(t, second, "c", "red")
	awaitCount(t, first, create(t, first, "b", "red"), "2 on "+one)
	check(t, hub.Create(ctx, secret(two, "back")))
	awaitCount(t, second, missed, "3 on "+two)

	member := engaged(t, mgr, one, nil)
	stop()
	expectFenced(t, member)
}
