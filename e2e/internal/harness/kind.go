package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// SystemNamespace is where Atoll runs.
const SystemNamespace = "atoll-system"

// kindPatience allows for the node controller, which takes about a minute to notice a dead node.
const kindPatience = 5 * time.Minute

// kindDriver breaks kind clusters, in which a node is a container of the same name and Atoll runs as Deployments.
type kindDriver struct {
	dir, engine string
	// replicas is what each cluster's Deployment had before it was stopped.
	replicas map[string]int32
}

func openKind(dir string) (Driver, error) {
	engine, err := exec.LookPath(cmp.Or(os.Getenv("KIND_EXPERIMENTAL_PROVIDER"), "docker"))
	if err != nil {
		return nil, fmt.Errorf("the kind driver needs kind's container engine, named in KIND_EXPERIMENTAL_PROVIDER: %w", err)
	}
	Patience = kindPatience
	return kindDriver{dir: dir, engine: engine, replicas: map[string]int32{}}, nil
}

func (kindDriver) Can(fault Fault) bool {
	return slices.Contains([]Fault{NodesDown, NodesSilent, NodesKilled, Killed, Stopped}, fault)
}

func (d kindDriver) Inject(ctx context.Context, fault Fault, cluster string, nodes []string) error {
	c, err := newCluster(d.dir, cluster)
	if err != nil {
		return err
	}
	switch fault {
	case NodesDown:
		return d.setNodes(ctx, c, nodes, false)
	case NodesKilled:
		return d.switchNodes(ctx, nodes, false)
	case NodesSilent:
		return d.signalKubelets(ctx, nodes, "SIGSTOP")
	default:
		return d.stopAtoll(ctx, c, fault == Killed)
	}
}

func (d kindDriver) Undo(ctx context.Context, fault Fault, cluster string, nodes []string) error {
	c, err := newCluster(d.dir, cluster)
	if err != nil {
		return err
	}
	if fault == NodesSilent {
		return d.signalKubelets(ctx, nodes, "SIGCONT")
	}
	if fault == NodesDown || fault == NodesKilled {
		return d.setNodes(ctx, c, nodes, true)
	}
	if err := patchReplicas(ctx, c, d.replicas[cluster]); err != nil {
		return err
	}
	return awaitAtoll(ctx, c)
}

func (d kindDriver) signalKubelets(ctx context.Context, nodes []string, signal string) error {
	for _, node := range nodes {
		if err := d.run(ctx, "exec", node, "systemctl", "kill", "--kill-who=main", "--signal="+signal, "kubelet"); err != nil {
			return err
		}
	}
	return nil
}

// switchNodes kills or starts workers. Of a control plane only the kubelet stops, so that the API server stays.
func (d kindDriver) switchNodes(ctx context.Context, nodes []string, up bool) error {
	container, kubelet := "kill", "stop"
	if up {
		container, kubelet = "start", "start"
	}
	for _, node := range nodes {
		args := []string{container, node}
		if strings.HasSuffix(node, "-control-plane") {
			args = []string{"exec", node, "systemctl", kubelet, "kubelet"}
		}
		if err := d.run(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

// setNodes is switchNodes that waits until the nodes show it.
func (d kindDriver) setNodes(ctx context.Context, c *Cluster, nodes []string, up bool) error {
	if err := d.switchNodes(ctx, nodes, up); err != nil {
		return err
	}
	err := await(ctx, fmt.Sprintf("%v to show Ready=%t", nodes, up), func(ctx context.Context) bool {
		return !slices.ContainsFunc(nodes, func(name string) bool {
			var node corev1.Node
			return c.Get(ctx, client.ObjectKey{Name: name}, &node) != nil || fleet.NodeReady(node) != up
		})
	})
	if err != nil || !up {
		return err
	}
	return awaitAtoll(ctx, c)
}

// stopAtoll scales Atoll's Deployment to nothing. For a kill its containers are frozen first, so that they neither see
// the kubelet's SIGTERM nor are restarted.
func (d kindDriver) stopAtoll(ctx context.Context, c *Cluster, kill bool) error {
	deployment, pods, err := readAtoll(ctx, c)
	if err != nil {
		return err
	}
	d.replicas[c.Name] = *deployment.Spec.Replicas
	if kill {
		if err := d.signal(ctx, pods, "SIGSTOP"); err != nil {
			return err
		}
	}
	if err := patchReplicas(ctx, c, 0); err != nil {
		return err
	}
	if kill {
		if err := d.signal(ctx, pods, "SIGKILL"); err != nil {
			return err
		}
	}
	return awaitAtoll(ctx, c)
}

func (d kindDriver) signal(ctx context.Context, pods []corev1.Pod, signal string) error {
	for _, pod := range pods {
		if !Ready(&pod) {
			continue
		}
		id := strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://")
		if err := d.run(ctx, "exec", pod.Spec.NodeName, "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal="+signal, id); err != nil {
			return err
		}
	}
	return nil
}

func (d kindDriver) run(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, kindPatience)
	defer cancel()
	if out, err := exec.CommandContext(ctx, d.engine, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %s", d.engine, strings.Join(args, " "), err, out)
	}
	return nil
}

func atollDeployment(c *Cluster) *appsv1.Deployment {
	deployment := &appsv1.Deployment{}
	deployment.Namespace, deployment.Name = SystemNamespace, "atoll-agent"
	if c.Name == fleet.Hub {
		deployment.Name = "atoll-hub"
	}
	return deployment
}

func readAtoll(ctx context.Context, c *Cluster) (*appsv1.Deployment, []corev1.Pod, error) {
	deployment := atollDeployment(c)
	if err := c.Get(ctx, client.ObjectKeyFromObject(deployment), deployment); err != nil {
		return nil, nil, err
	}
	var pods corev1.PodList
	err := c.List(ctx, &pods, client.InNamespace(SystemNamespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	return deployment, pods.Items, err
}

func patchReplicas(ctx context.Context, c *Cluster, replicas int32) error {
	return c.Patch(ctx, atollDeployment(c), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)))
}

// awaitAtoll waits until Atoll's Deployment has just the pods that it asks for, all Ready.
func awaitAtoll(ctx context.Context, c *Cluster) error {
	return await(ctx, "Atoll's pods on "+c.Name, func(ctx context.Context) bool {
		deployment, pods, err := readAtoll(ctx, c)
		return err == nil && len(pods) == int(*deployment.Spec.Replicas) && !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return !Ready(&p) })
	})
}

func await(ctx context.Context, what string, holds func(context.Context) bool) error {
	err := wait.PollUntilContextTimeout(ctx, longestPoll, kindPatience, true, func(ctx context.Context) (bool, error) { return holds(ctx), nil })
	if err != nil {
		return fmt.Errorf("waited %s for %s: %w", kindPatience, what, err)
	}
	return nil
}
