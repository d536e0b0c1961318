package scenarios

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestKubeletsStoppedWorkersMoveReplicasToOtherMembers(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	e.Need(h.NodesDown)
	failing := e.Members[1]
	replicas := len(e.Members) * (len(e.Members) - 1) * 2
	e.CreatePool("web", int32(replicas), quickOnNodes, failbackAfter(0))
	e.WaitSpread("web", evenSpread(e, replicas)...)
	spare := e.Members[slices.IndexFunc(e.Members, func(m *h.Cluster) bool { return m != failing })]
	createRunners(e, failing, spare)
	e.WaitPoolReady("runners")
	e.Must(hasCopies(e, spare))
	var nodes corev1.NodeList
	e.Must(failing.List(e.Ctx, &nodes))
	workers := sets.New[string]()
	for _, node := range nodes.Items {
		if _, isControlPlane := node.Labels["node-role.kubernetes.io/control-plane"]; !isControlPlane {
			workers.Insert(node.Name)
		}
	}

	start := e.Break(h.NodesDown, failing, sets.List(workers)...)
	e.WaitSpread("web", evenSpread(e, replicas, failing)...)
	e.Must(h.Equal(shareOn(e.WaitPoolReady("web"), failing).Ready, 0))
	// What the runners need was only on the hub, and their new member has never run them.
	for _, pod := range e.WaitLivePods(spare, "runners", 2) {
		expectAnswer(e, spare, pod.Name, `echo $setting $token; ls /var/run/secrets/kubernetes.io/serviceaccount/token`, "one first\n/var/run/secrets/kubernetes.io/serviceaccount/token")
	}
	// The control plane's node is still Ready, and tainted.
	waitShareReason(e, "web", failing, atoll.ReasonNodesNotReady, sets.List(workers)[0])

	start()
	e.WaitSpread("web", evenSpread(e, replicas)...)
}

func TestKubeletsClaimedPodsOutliveTheirAgent(t *testing.T) {
	h.NeedKubelets(t)
	e := h.Exclusive(t)
	m := e.Members[0]
	e.CreatePool("sandboxes", 2, h.On(m), h.Pod(runningScript("exec sleep 1d")))
	claim := holdOn(e, m, "sandboxes", 1)
	e.WaitSpread("sandboxes", 2)
	held := claim.Status.Replicas[0].Pods[0].Name
	expectAnswer(e, m, held, "echo work >/tmp/kept", "")

	for _, test := range []struct {
		name    string
		disrupt func(*h.Env)
	}{
		{"killed", func(e *h.Env) { e.Restart(m) }},
		{"stopped", func(e *h.Env) { e.Break(h.Stopped, m)() }},
		{"reinstalled", func(e *h.Env) { reinstallAgent(e, m) }},
	} {
		step(e, test.name, func(e *h.Env) {
			history := recordPool(e, "sandboxes")
			test.disrupt(e)
			// Only a new agent that has reached the hub can serve this, and it must know which replica is taken.
			next := e.CreateClaim(e.Hub, test.name, "sandboxes", 1)
			if got := e.WaitPhase(e.Hub, next.Name, atoll.ClaimBound).Status.Replicas[0].Pods[0].Name; got == held {
				e.Fatalf("%s was bound twice", held)
			}
			expectUntouched(e, history, claim)
			expectAnswer(e, m, held, "cat /tmp/kept", "work")
			e.Must(e.Hub.Delete(e.Ctx, next))
			e.WaitGone(e.Hub, next)
			e.WaitPoolReady("sandboxes")
		})
	}
}

// reinstallAgent deletes the agent's namespace and rights, and joins the member again with the settings that it had.
func reinstallAgent(e *h.Env, m *h.Cluster) {
	e.T.Helper()
	if h.ClusterSet() != "" {
		e.T.Skip("needs an agent from `atoll join`")
	}
	var agent appsv1.Deployment
	var secret corev1.Secret
	e.Must(m.Get(e.Ctx, client.ObjectKey{Namespace: h.SystemNamespace, Name: "atoll-agent"}, &agent))
	e.Must(m.Get(e.Ctx, client.ObjectKey{Namespace: h.SystemNamespace, Name: "atoll-hub-kubeconfig"}, &secret))
	hub, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
	e.Must(err)
	manifests, err := e.Atoll(e.Hub, "join", m.Name, "--hub-server", hub.Host, "--image", agent.Spec.Template.Spec.Containers[0].Image, "--admit-namespaces", "*", "--delivery")
	e.Must(err)

	_, err = e.Kubectl(m, "", "delete", "namespace/"+h.SystemNamespace, "clusterrolebinding/atoll-agent", "clusterrole/atoll-agent")
	e.Must(err)
	_, err = e.Kubectl(m, manifests, "apply", "--filename", "-")
	e.Must(err)
}
