package members_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
)

var check, eventually, named = deploytest.Check, deploytest.Eventually, deploytest.Named

const one, two = "member-1", "member-2"

// world is a hub with a hosted agent under the shipped RBAC, which reaches each member through a link named "to-" and its name.
type world struct {
	*fleet.Fleet
	t       *testing.T
	hub     client.Client
	members map[string]client.Client
}

func newWorld(t *testing.T) *world {
	binary, err := fleettest.Atoll()
	check(t, err)
	f := fleettest.Up(t, fleet.Options{Members: 2, Nodes: 1, Bare: true, Gateway: true, RunCommands: true, Atoll: binary})
	w := &world{Fleet: f, t: t, hub: deploytest.Connect(t, fleettest.Config(t, f, fleet.Hub)), members: map[string]client.Client{}}
	for _, name := range f.Members() {
		w.members[name] = deploytest.Connect(t, fleettest.Config(t, f, name))
	}
	check(t, f.Install(t.Context(), fleet.Hub))
	check(t, f.Start(t.Context(), fleet.Hub))
	kubeconfig, err := f.ServiceAccountKubeconfig(t.Context(), fleet.Hub, deploy.Namespace, deploy.HostedAccount)
	check(t, err)
	check(t, f.Run(t.Context(), "hosted", "agent", "--hosted", "--kubeconfig="+kubeconfig, "--admit-namespaces=default", "--gateway"))
	check(t, f.Start(t.Context(), f.Gateways()[0]))
	return w
}

func (w *world) link(member string) string {
	server, err := w.Link(w.t.Context(), "to-"+member, member)
	check(w.t, err)
	return server
}

func (w *world) join(member, server string) {
	_, err := w.Atoll(w.t.Context(), fleet.Hub, "join", member, "--hosted", "--gateway", "--member-kubeconfig="+w.Kubeconfig(member), "--member-server="+server)
	check(w.t, err)
}

func (w *world) secret(member string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: named(deploy.Namespace, member)}
	check(w.t, w.hub.Get(w.t.Context(), client.ObjectKeyFromObject(secret), secret))
	return secret
}

func (w *world) setUser(member string, user *clientcmdapi.AuthInfo) {
	secret := w.secret(member)
	config, err := clientcmd.Load(secret.Data[atoll.KubeconfigKey])
	check(w.t, err)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = user
	secret.Data[atoll.KubeconfigKey], err = clientcmd.Write(*config)
	check(w.t, err)
	check(w.t, w.hub.Update(w.t.Context(), secret))
}

// awaitEvent waits for an Event about the Secret as it is now.
func (w *world) awaitEvent(member, reason string) {
	w.t.Helper()
	version := w.secret(member).ResourceVersion
	eventually(w.t, "the Secret of "+member+" has the Event "+reason, func() bool {
		var events eventsv1.EventList
		check(w.t, w.hub.List(w.t.Context(), &events, client.InNamespace(deploy.Namespace)))
		return slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == reason && e.Regarding.ResourceVersion == version })
	})
}

// serve makes a Pool on one member, and returns once its replicas are Ready.
func (w *world) serve(member, name string) *atoll.Pool {
	w.t.Helper()
	pool := deploytest.NewPool("default", name, 2)
	pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchLabels: map[string]string{atoll.LabelMember: member}}
	pool.Spec.Access = &atoll.Access{Exec: true}
	check(w.t, w.hub.Create(w.t.Context(), pool))
	eventually(w.t, name+" is Ready", func() bool { return deploytest.Ready(w.t, w.hub, pool) && len(w.pods(member, pool)) == 2 })
	return pool
}

// reach runs a command in a Claim's pod, through the gateway.
func (w *world) reach(claim *atoll.Claim) {
	w.t.Helper()
	out, err := w.Atoll(w.t.Context(), fleet.Hub, "exec", claim.Name, "--", "printenv", "HOSTNAME")
	if want := claim.Status.Replicas[0].Pods[0].Name + "\n"; err != nil || string(out) != want {
		w.t.Errorf("got %q and %v, want %q", out, err, want)
	}
}

func (w *world) pods(member string, pool *atoll.Pool) []types.UID {
	return deploytest.Pods(w.t, w.members[member], pool)
}

func TestMembersAreAddedChangedAndRemovedWhileTheAgentRuns(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	toOne, toTwo := w.link(one), w.link(two)

	t.Log("A member that hangs from the start delays no other.")
	check(t, w.Hang(ctx, "to-"+one))
	w.join(one, toOne)
	w.join(two, toTwo)
	first := w.serve(two, "first")
	claim := &atoll.Claim{ObjectMeta: named("default", "held"), Spec: atoll.ClaimSpec{Pool: first.Name}}
	check(t, w.hub.Create(ctx, claim))
	eventually(t, "the Claim is Bound", func() bool { return deploytest.Exists(t, w.hub, claim) && claim.Status.Phase == atoll.ClaimBound })
	pods := w.pods(two, first)
	w.reach(claim)
	if deploytest.Connected(t, w.hub, one) {
		t.Error("a member that has never answered is Connected")
	}
	check(t, w.Heal(ctx, "to-"+one))
	busy := w.serve(one, "busy")

	t.Log("Nor does one that hangs with work in hand.")
	check(t, w.Hang(ctx, "to-"+one))
	deploytest.Patch(t, w.hub, busy, `{"spec": {"replicas": 50, "failover": {"memberGracePeriod": "2s"}}}`)
	w.serve(two, "beside-a-hung-one")
	eventually(t, "the hung member is silent", func() bool { return !deploytest.Connected(t, w.hub, one) })
	check(t, w.Heal(ctx, "to-"+one))
	eventually(t, "it catches up", func() bool { return deploytest.Ready(t, w.hub, busy) })

	t.Log("A bad new credential does not drop a working member.")
	w.setUser(two, &clientcmdapi.AuthInfo{Token: "expired"})
	w.awaitEvent(two, "ConnectionFailed")
	w.serve(two, "after-a-bad-token")
	w.setUser(two, &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{Command: "cloud-auth", APIVersion: "client.authentication.k8s.io/v1"}})
	w.awaitEvent(two, "KubeconfigRefused")
	w.serve(two, "after-a-plugin")

	t.Log("A good one takes over, and replaces no pod.")
	w.join(two, fleettest.Config(t, w.Fleet, two).Host)
	w.awaitEvent(two, "Serving")
	check(t, w.Partition(ctx, "to-"+two))
	w.serve(two, "after-a-new-token")
	w.reach(claim)

	t.Log("Without its Secret a member falls silent, and keeps its pods.")
	deploytest.Patch(t, w.hub, first, `{"spec": {"failover": {"memberGracePeriod": "2s", "disabled": true}}}`)
	check(t, w.hub.Delete(ctx, w.secret(two)))
	eventually(t, "the member is silent", func() bool { return !deploytest.Connected(t, w.hub, two) })
	w.join(two, fleettest.Config(t, w.Fleet, two).Host)
	w.serve(two, "after-its-return")
	if now := w.pods(two, first); !slices.Equal(pods, now) || !deploytest.Exists(t, w.hub, claim) || claim.Status.LostReplicas > 0 {
		t.Errorf("the pods were %v and are %v, and the Claim lost %d", pods, now, claim.Status.LostReplicas)
	}
}
