package fleet_test

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

func TestSimulatedKubelets(t *testing.T) {
	f := up(t, fleet.Options{Members: 1, Nodes: 2, HubNodes: 1, Bare: true, Audit: true})
	member, hub := on(t, f, fleet.Member(1)), on(t, f, fleet.Hub)
	for name, test := range map[string]func(cluster){
		"a pod starts with container statuses":        startsWithContainerStatuses,
		"labels, annotations and images steer a pod":  podsAreSteered,
		"a status written by a test stays":            writtenStatusStays,
		"a deleted pod waits only for finalizers":     deletedPodsGo,
		"added nodes have what was asked for":         addedNodesMatch,
		"writes are counted by user and resource":     writesAreCounted,
		"failed nodes strand their pods until back":   nodesFailAndReturn,
		"pods fail with a node that has no taint yet": podsFailBeforeTheTaint,
		"controllers sit out a stopped API server":    controllersSitOutAnOutage,
	} {
		t.Run(name, func(t *testing.T) { test(on(t, f, member.name)) })
	}
	t.Run("pod addresses are unique across clusters", func(t *testing.T) {
		seen := map[netip.Addr]bool{}
		for _, c := range []cluster{on(t, f, member.name), on(t, f, hub.name)} {
			for i := range 3 {
				ip := netip.MustParseAddr(c.start(fmt.Sprint("address-", i)).Status.PodIP)
				if seen[ip] {
					t.Errorf("%s was given twice", ip)
				}
				seen[ip] = true
			}
		}
	})
}

func startsWithContainerStatuses(c cluster) {
	pod := c.start("plain", func(p *corev1.Pod) {
		p.Spec.InitContainers = []corev1.Container{
			{Name: "init", Image: "app"},
			{Name: "sidecar", Image: "app", RestartPolicy: new(corev1.ContainerRestartPolicyAlways)},
		}
	})
	app, inits := pod.Status.ContainerStatuses[0], pod.Status.InitContainerStatuses
	if !app.Ready || !*app.Started || app.State.Running == nil || inits[0].State.Terminated == nil || inits[1].State.Running == nil {
		c.t.Errorf("status is not a kubelet's: %s", &pod.Status)
	}
}

func podsAreSteered(c cluster) {
	waitingFor := func(reason string) func(*corev1.Pod) bool {
		return func(p *corev1.Pod) bool {
			all := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
			return p.Status.Phase == corev1.PodPending && !ready(p) && len(all) > 0 && all[0].State.Waiting != nil && all[0].State.Waiting.Reason == reason
		}
	}
	c.create("never", func(p *corev1.Pod) { p.Labels = map[string]string{fleet.StartLabel: "never"} })
	c.create("no-image", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "missing:1" })
	c.create("no-init-image", func(p *corev1.Pod) { p.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "missing"}} })
	created := time.Now()
	c.start("slow", func(p *corev1.Pod) { p.Annotations = map[string]string{fleet.StartDelayAnnotation: "1s"} })
	if took := time.Since(created); took < time.Second {
		c.t.Errorf("a pod delayed by 1s started in %s", took)
	}
	c.await("never", waitingFor("ContainerCreating"))
	c.await("no-image", waitingFor("ImagePullBackOff"))
	c.await("no-init-image", waitingFor("ImagePullBackOff"))
}

func writtenStatusStays(c cluster) {
	written := map[string]*corev1.Pod{}
	for name, status := range map[string]string{
		"failed":    `{"phase":"Failed"}`,
		"succeeded": `{"phase":"Succeeded"}`,
		"pending":   `{"phase":"Pending"}`,
		"unready":   `{"conditions":[{"type":"Ready","status":"False"}]}`,
		"restarted": `{"containerStatuses":[{"name":"app","image":"app","restartCount":3}]}`,
	} {
		c.start(name)
		written[name] = c.patch(name, `{"status":`+status+`}`, "status")
	}
	// kwok takes pods in order, so it has seen the others when it has started this one.
	c.start("witness")
	for name, want := range written {
		if got := c.await(name, exists); got.ResourceVersion != want.ResourceVersion {
			c.t.Errorf("%s was changed to %s", name, &got.Status)
		}
	}
}

func deletedPodsGo(c cluster) {
	c.start("held", func(p *corev1.Pod) { p.Finalizers = []string{"example.com/hold"} })
	c.start("free")
	c.delete("held")
	c.delete("free")
	c.awaitGone("free")
	c.await("held", func(p *corev1.Pod) bool { return *p.DeletionGracePeriodSeconds == 0 })
	c.patch("held", `{"metadata":{"finalizers":null}}`)
	c.awaitGone("held")
}

func addedNodesMatch(c cluster) {
	gpu := corev1.ResourceList{"example.com/gpu": quantity("1")}
	names, err := c.fleet.AddNodes(c.t.Context(), c.name, 1, fleet.NodeSpec{
		Resources: gpu, Labels: map[string]string{"kind": "gpu"}, Taints: []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}},
	})
	must(c.t, err)
	pod := c.start("gpu", func(p *corev1.Pod) {
		p.Spec.NodeSelector = map[string]string{"kind": "gpu"}
		p.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
		p.Spec.Containers[0].Resources.Limits = gpu
	})
	if want := "member-1-node-3"; pod.Spec.NodeName != want || names[0] != want {
		c.t.Errorf("added %v and the pod runs on %s, want %s", names, pod.Spec.NodeName, want)
	}
}

func writesAreCounted(c cluster) {
	since := time.Now()
	c.start("counted-1")
	c.start("counted-2")
	eventually(c.t, func() error {
		writes, err := c.fleet.Writes(c.name, since)
		if err != nil || writes[fleet.Write{User: "scheduler", Verb: "create", Resource: "pods/binding"}] < 2 ||
			writes[fleet.Write{User: "admin", Verb: "create", Resource: "pods"}] != 2 {
			return fmt.Errorf("counted %v, error %w", writes, err)
		}
		return nil
	})
}

func nodesFailAndReturn(c cluster) {
	const node = "member-1-node-1"
	onNode := func(p *corev1.Pod) { p.Spec.NodeName = node }
	before := c.start("survivor", onNode)
	c.start("doomed", onNode)
	c.start("evicted", onNode, func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{
			Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(0)),
		}}
	})
	failed, err := c.fleet.FailNodes(c.t.Context(), c.name, 1)
	must(c.t, err)
	got, err := c.client.CoreV1().Nodes().Get(c.t.Context(), node, metav1.GetOptions{})
	must(c.t, err)
	if !slices.Equal(failed, []string{node}) || fleet.NodeReady(*got) || ready(c.await("survivor", exists)) {
		c.t.Fatalf("failed %v; want %s and its pods not Ready", failed, node)
	}
	c.delete("doomed")
	c.await("evicted", func(p *corev1.Pod) bool { return p.DeletionTimestamp != nil })
	if elsewhere := c.start("elsewhere"); elsewhere.Spec.NodeName == node {
		c.t.Error("a pod was scheduled to a failed node")
	}
	c.await("doomed", exists)
	if _, err := c.fleet.RestoreNodes(c.t.Context(), c.name, 2); err == nil {
		c.t.Error("restored two nodes when one had failed")
	}

	_, err = c.fleet.RestoreNodes(c.t.Context(), c.name, fleet.All)
	must(c.t, err)
	if after := c.await("survivor", exists); !ready(after) || after.Status.PodIP != before.Status.PodIP {
		c.t.Errorf("the surviving pod did not come back as it was: %s", &after.Status)
	}
	c.awaitGone("doomed")
	c.awaitGone("evicted")
}

func podsFailBeforeTheTaint(c cluster) {
	ctx, controllers := c.t.Context(), fleet.Component(c.name, "controller-manager")
	node := c.start("marked").Spec.NodeName
	must(c.t, c.fleet.Pause(ctx, controllers))
	failed := make(chan error, 1)
	go func() { failed <- c.fleet.SetNodesReady(ctx, c.name, false, node) }()
	c.await("marked", func(p *corev1.Pod) bool { return !ready(p) })
	must(c.t, errors.Join(c.fleet.Resume(ctx, controllers), <-failed, c.fleet.SetNodesReady(ctx, c.name, true, node)))
}

func controllersSitOutAnOutage(c cluster) {
	expect := func(want supervisor.State) {
		for _, component := range []string{"controller-manager", "scheduler", "kwok"} {
			if got, err := c.fleet.Process(c.t.Context(), fleet.Component(c.name, component)); err != nil || got.State != want {
				c.t.Errorf("%s is %s, %v; want %s", component, got.State, err, want)
			}
		}
	}
	must(c.t, c.fleet.StopAPIServer(c.t.Context(), c.name))
	expect(supervisor.Paused)
	must(c.t, c.fleet.StartAPIServer(c.t.Context(), c.name))
	expect(supervisor.Running)
	c.start("after-the-outage")
}
