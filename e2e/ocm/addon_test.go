//go:build ocm

// Package ocm installs, upgrades and uninstalls the add-on with the manual's own commands. It needs the clusters that
// e2e/kind/ocm.sh prepares, and leaves them without Atoll.
//
// It is not part of Atoll's Go API.
package ocm

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

// What the manual's commands make.
const (
	namespace = "team-a"
	pool      = "sandboxes"
	replicas  = 12
)

func TestMain(m *testing.M) { os.Exit(h.Main(m)) }

func TestAddOnInstallsDetachesAndUninstalls(t *testing.T) {
	e := h.BeforeInstall(t, namespace)
	install(e, checkout, "dev")
	startPool(e, checkout)
	shell(e, e.Hub, checkout, "kubectl wait managedclusteraddons --all --all-namespaces --for condition=Available --timeout 5m")
	expectPromptStop(e, e.Bind(e.Hub, "first", pool, 1))
	detach(e, e.Members[1])
	uninstall(e)
}

func TestAddOnUpgradeTouchesNoPod(t *testing.T) {
	releases := filepath.SplitList(os.Getenv("ATOLL_E2E_RELEASES"))
	if len(releases) == 0 {
		t.Skip("this checkout has no history that holds a release")
	}
	for _, release := range releases {
		e, version := h.BeforeInstall(t, namespace), filepath.Base(release)
		install(e, release, version)
		waitAgents(e, version)
		startPool(e, release)
		claims := map[*h.Cluster]*atoll.Claim{}
		for _, c := range e.Clusters() {
			claims[c] = e.Bind(c, "held", pool, 2)
		}
		pods := e.RecordPods(map[string]string{atoll.LabelPool: pool})

		shell(e, e.Hub, checkout, fromManual(e, "upgrade.md", "helm upgrade")+" --wait")
		waitAgents(e, currentVersion(e))
		for c, before := range claims {
			e.Bind(c, "later", pool, 1)
			after := e.WaitStanding(c, "held", h.Whole(2, 0))
			e.Must(h.Equal(after.Status.Replicas, before.Status.Replicas))
		}
		for _, change := range pods.Since() {
			if change.Type != watch.Modified || !h.Ready(change.Object) {
				t.Errorf("the upgrade from %.7s touched the pod %s on %s: %s", version, change.Object.Name, change.Cluster, change.Type)
			}
		}
		uninstall(e)
	}
}

// install follows the manual with the chart in dir, and the image of a tag.
func install(e *h.Env, dir, tag string) {
	e.T.Helper()
	shell(e, e.Hub, dir, strings.Replace(fromManual(e, "install.md", "ocm.enabled=true"), "helm install", "helm install --set image.tag="+tag, 1))
}

// startPool follows the manual with the example in dir, and waits until the Pool is spread and no pod of it is stopping.
func startPool(e *h.Env, dir string) {
	e.T.Helper()
	shell(e, e.Hub, dir, fromManual(e, "install.md", "kind: ManagedClusterSetBinding"))
	share := replicas / len(e.Members)
	e.WaitSpread(pool, slices.Repeat([]int{share}, len(e.Members))...)
	for _, m := range e.Members {
		e.Eventually("the pods that left "+m.Name+" to go", func() error { return h.Equal(len(e.Pods(m, pool)), share) })
	}
	e.WaitPoolReady(pool)
}

func currentVersion(e *h.Env) string {
	e.T.Helper()
	out, err := exec.CommandContext(e.Ctx, os.Getenv("ATOLL_BINARY"), "version", "--output=json").Output()
	var printed struct{ Version string }
	e.Must(errors.Join(err, json.Unmarshal(out, &printed)))
	return printed.Version
}

// waitAgents waits until every member's leading agent has a version, and no rollout of agents is under way.
func waitAgents(e *h.Env, version string) {
	e.T.Helper()
	for _, m := range e.Members {
		e.Eventually("the agent of "+m.Name+" to be "+version, func() error {
			var member atoll.Member
			err := e.Hub.Get(e.Ctx, client.ObjectKey{Name: m.Name}, &member)
			return errors.Join(err, h.Equal(member.Status.AgentVersion, version))
		})
		shell(e, m, checkout, "kubectl rollout status --namespace atoll-system deployment/atoll-agent")
	}
}

// expectPromptStop releases a Claim of the example Pool, whose container must end by itself and not be killed.
func expectPromptStop(e *h.Env, claim *atoll.Claim) {
	e.T.Helper()
	pods := e.RecordPods(map[string]string{atoll.LabelPool: pool})
	e.Release(e.Hub, claim.Name)
	e.WaitReplicasGone(claim.Status.Replicas...)
	const killed = 137
	for _, change := range pods.Since() {
		if change.Type != watch.Deleted {
			continue
		}
		if ended := change.Object.Status.ContainerStatuses[0].State.Terminated; ended == nil || ended.ExitCode == killed {
			e.T.Errorf("the pod %s did not end on SIGTERM: %v", change.Object.Name, ended)
		}
	}
}

// detach takes a cluster out of the add-on's selector until the test ends.
func detach(e *h.Env, m *h.Cluster) {
	e.T.Helper()
	e.T.Cleanup(func() {
		shell(e, e.Hub, checkout, fmt.Sprintf("kubectl label managedcluster %s local-cluster-", m.Name))
	})
	shell(e, e.Hub, checkout, fmt.Sprintf("kubectl label managedcluster %s local-cluster=true", m.Name))
	e.WaitGone(e.Hub, &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: m.Name}})
	waitAgentGone(e, m)
	e.WaitSpread(pool, replicas, 0)
}

func waitAgentGone(e *h.Env, m *h.Cluster) {
	e.T.Helper()
	e.WaitGone(m, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: h.SystemNamespace, Name: "atoll-agent"}})
}

// uninstall follows the manual, and requires that nothing of Atoll's is left.
func uninstall(e *h.Env) {
	e.T.Helper()
	for _, m := range e.Members {
		e.Must(m.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(namespace)))
	}
	shell(e, e.Hub, checkout, fromManual(e, "uninstall.md", "helm uninstall atoll"))
	for _, m := range e.Members {
		waitAgentGone(e, m)
		shell(e, m, checkout, fromManual(e, "uninstall.md", "kubectl delete crd shares"))
	}
	for _, c := range e.Clusters() {
		e.Eventually("no pod to be left on "+c.Name, func() error { return h.Equal(len(e.Pods(c, pool)), 0) })
		e.Must(c.Delete(e.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	}
	for _, c := range e.Clusters() {
		e.WaitGone(c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
		e.Eventually("nothing of Atoll's to be left on "+c.Name, func() error {
			all, err := e.Kubectl(c, "", "get", "crd,clusterrole,clusterrolebinding,namespace", "--output=name")
			e.Must(err)
			return h.Equal(slices.DeleteFunc(strings.Fields(all), func(name string) bool { return !strings.Contains(name, "atoll") }), nil)
		})
	}
}
