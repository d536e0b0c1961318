package setup_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/cmd/atoll/internal/cli"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

var check, eventually = deploytest.Check, deploytest.Eventually

type cluster struct {
	client.Client
	kubeconfig string
}

func connectAs(t *testing.T, kubeconfig []byte) client.Client {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	check(t, err)
	return deploytest.Connect(t, config)
}

func (c cluster) try(t *testing.T, args ...string) ([]byte, error) {
	var out bytes.Buffer
	root := cli.NewRoot()
	root.SetArgs(append(args, "--kubeconfig="+c.kubeconfig))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err := root.ExecuteContext(t.Context())
	return out.Bytes(), err
}

func (c cluster) atoll(t *testing.T, args ...string) []byte {
	t.Helper()
	out, err := c.try(t, args...)
	check(t, err)
	return out
}

func (c cluster) refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	if out, err := c.try(t, args...); err == nil || !strings.Contains(err.Error(), want) || len(out) > 0 {
		t.Errorf("atoll %q: got %q and %v, want only an error that says %q", args, out, err, want)
	}
}

func TestSetup(t *testing.T) {
	// Only the hub needs a garbage collector.
	f, g := fleettest.Up(t, fleet.Options{Bare: true}), fleettest.Up(t, fleet.Options{APIServerOnly: true})
	hub := cluster{deploytest.Connect(t, fleettest.Config(t, f, fleet.Hub)), f.Kubeconfig(fleet.Hub)}
	member := cluster{deploytest.Connect(t, fleettest.Config(t, g, fleet.Hub)), g.Kubeconfig(fleet.Hub)}

	hub.refuses(t, "not a hub", "join", "east")
	for range 2 {
		hub.atoll(t, "install")
		check(t, hub.List(t.Context(), &work.MemberReportList{}))
		member.atoll(t, "install", "--member")
		check(t, member.List(t.Context(), &work.LedgerList{}))
	}
	hub.refuses(t, "cannot also be a member", "install", "--member")
	member.refuses(t, "cannot also be a hub", "install")

	t.Run("a refused join makes nothing", func(t *testing.T) { testRefusals(t, hub, member) })
	t.Run("the manifests apply and reach the hub", func(t *testing.T) { testManifests(t, hub, member) })
	t.Run("a later join changes only what it names", func(t *testing.T) { testSettings(t, hub, member) })
	t.Run("a join says when it cannot know the earlier flags", func(t *testing.T) { testUnknownSettings(t, hub) })
	t.Run("a hosted member's stored credential is only the agent's", func(t *testing.T) { testHosted(t, hub, member) })
	t.Run("a cluster that caps tokens still gives a lasting one", func(t *testing.T) { testCappedTokens(t, fleettest.Config(t, f, fleet.Hub), hub) })
	t.Run("editors may claim and not make Pools", func(t *testing.T) { testUserRoles(t, hub) })
	t.Run("the gateway is off until it is turned on, and then stays on", func(t *testing.T) { testGateway(t, hub, member) })
	t.Run("a new member may read node Leases, and an upgraded one may not until it is let", func(t *testing.T) { testNodeLeases(t, hub, member) })
	t.Run("deleting the Member revokes the credential", func(t *testing.T) { testRevocation(t, hub) })
}

func testRefusals(t *testing.T, hub, member cluster) {
	check(t, hub.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "taken"}}))
	check(t, hub.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: "registry"}}))
	for _, name := range []string{"default", "kube-system", "kube-east", "atoll-system", "open-cluster-management-hub"} {
		hub.refuses(t, "reserved", "join", name)
	}
	for _, name := range []string{"", "East", "east.example", strings.Repeat("e", 64)} {
		hub.refuses(t, "lower-case", "join", name)
	}
	hub.refuses(t, "did not make", "join", "taken")
	hub.refuses(t, "one member", "join")
	hub.refuses(t, "no --namespace", "install", "--namespace=fleet")
	hub.refuses(t, "yaml or kubeconfig", "join", "east", "-o", "json")
	hub.refuses(t, "--hub-server", "join", "east", "--hub-server=hub:6443")
	hub.refuses(t, "--admit-namespaces", "join", "east", "--admit-namespaces=[")
	for _, flag := range []string{
		"--image=", "--pull-secrets=My_Secret", "--requests=cpu", "--requests=gpu=1", "--requests=cpu=-1", "--limits=memory=1GB",
		"--limits=memory=1Mi", "--node-selector=pool", "--tolerations=dedicated:Never", "--tolerations=:NoSchedule",
	} {
		name, _, _ := strings.Cut(flag, "=")
		hub.refuses(t, name, "join", "east", flag)
		hub.refuses(t, "leave it or --hosted out", "join", "east", "--hosted", flag)
	}
	hub.refuses(t, "needs --member-kubeconfig", "join", "east", "--hosted")
	hub.refuses(t, "needs --hosted", "join", "east", "--member-kubeconfig="+member.kubeconfig)
	hub.refuses(t, "names a hub", "join", "east", "--hosted", "--member-kubeconfig="+hub.kubeconfig)
	hub.refuses(t, "no hosted agent", "join", "east", "--hosted", "--member-kubeconfig="+member.kubeconfig, "--hosted-namespace=taken")
	hub.refuses(t, "not a member's kubeconfig", "join", "registry", "--hosted", "--member-kubeconfig="+member.kubeconfig)
	var members atoll.MemberList
	check(t, hub.List(t.Context(), &members))
	if len(members.Items) > 0 {
		t.Errorf("refused joins made %d Members", len(members.Items))
	}
}

func testManifests(t *testing.T, hub, member cluster) {
	east := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "east", Labels: map[string]string{"site": "eu"}}, Spec: atoll.MemberSpec{Cordon: true}}
	check(t, hub.Create(t.Context(), east))
	first := connectAs(t, hub.atoll(t, "join", "east", "-o", "kubeconfig"))
	objects, err := deploy.Decode(member.Scheme(), hub.atoll(t, "join", "east", "--image=registry.test/atoll:1", "--admit-namespaces=a,b-*"))
	check(t, err)
	for _, object := range objects {
		check(t, client.IgnoreAlreadyExists(member.Create(t.Context(), object)))
	}
	check(t, hub.Get(t.Context(), client.ObjectKeyFromObject(east), east))
	if diff := cmp.Diff(map[string]string{"site": "eu", atoll.LabelMember: "east"}, east.Labels); diff != "" || !east.Spec.Cordon {
		t.Errorf("joining changed what the administrator set: %+v\n%s", east.Spec, diff)
	}

	var agent appsv1.Deployment
	var secret corev1.Secret
	check(t, member.Get(t.Context(), client.ObjectKey{Namespace: deploy.Namespace, Name: deploy.AgentName}, &agent))
	pod := agent.Spec.Template.Spec
	check(t, member.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: "agent"}, Spec: pod}))
	check(t, member.Get(t.Context(), client.ObjectKey{Namespace: deploy.Namespace, Name: pod.Volumes[0].Secret.SecretName}, &secret))
	container, env := pod.Containers[0], map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	if diff := cmp.Diff([]string{"registry.test/atoll:1", "east", "agent", "--admit-namespaces=a,b-*"},
		append([]string{container.Image, env["CLUSTER_NAME"]}, container.Args...)); diff != "" {
		t.Error(diff)
	}
	second := connectAs(t, secret.Data[strings.TrimPrefix(env["HUB_KUBECONFIG"], container.VolumeMounts[0].MountPath+"/")])
	for _, agent := range []client.Client{first, second} {
		eventually(t, "the credential works", func() bool { return agent.List(t.Context(), &work.PoolShardList{}, client.InNamespace("east")) == nil })
		if err := agent.List(t.Context(), &work.PoolShardList{}, client.InNamespace("taken")); !apierrors.IsForbidden(err) {
			t.Errorf("listing another namespace: got %v, want Forbidden", err)
		}
	}
}

func testHosted(t *testing.T, hub, member cluster) {
	hub.atoll(t, "join", "west", "--hosted", "--member-kubeconfig="+member.kubeconfig)
	var secret corev1.Secret
	check(t, hub.Get(t.Context(), client.ObjectKey{Namespace: deploy.Namespace, Name: "west"}, &secret))
	agent := connectAs(t, secret.Data[atoll.KubeconfigKey])
	check(t, agent.List(t.Context(), &work.ShareList{}))
	if err := agent.List(t.Context(), &corev1.SecretList{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing the member's Secrets: got %v, want Forbidden", err)
	}
}

func testUserRoles(t *testing.T, hub cluster) {
	for _, role := range []string{"view", "edit", "admin", "atoll-pool-admin"} {
		check(t, hub.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: role},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role}},
		}))
	}
	may := func(user, verb, resource string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: "default", Verb: verb, Group: "atoll.dev", Resource: resource},
		}}
		check(t, hub.Create(t.Context(), review))
		return review.Status.Allowed
	}
	eventually(t, "the roles are aggregated", func() bool {
		return may("view", "list", "pools") && may("edit", "create", "claims") && may("admin", "delete", "claims") && may("atoll-pool-admin", "create", "pools")
	})
	if may("view", "create", "claims") || may("edit", "create", "pools") || may("admin", "patch", "pools") {
		t.Error("a built-in role may do too much")
	}
}

func testRevocation(t *testing.T, hub cluster) {
	agent := connectAs(t, hub.atoll(t, "join", "north", "-o", "kubeconfig"))
	list := func() error { return agent.List(t.Context(), &work.PoolShardList{}, client.InNamespace("north")) }
	eventually(t, "the credential works", func() bool { return list() == nil })
	check(t, hub.Delete(t.Context(), &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: "north"}}))
	eventually(t, "the name is free again", func() bool {
		_, err := hub.try(t, "join", "north")
		if err != nil && !strings.Contains(err.Error(), "being deleted") {
			t.Fatal(err)
		}
		return err == nil
	})
	eventually(t, "the old credential is refused", func() bool { return apierrors.IsUnauthorized(list()) })
}
