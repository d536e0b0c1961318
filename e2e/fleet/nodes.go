package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
)

// Keys that steer a pod. They are not under atoll.dev, which a Pool's template may not use.
const (
	// StartLabel, with the value "never", keeps a scheduled pod Pending.
	StartLabel = "atoll-fleet.test/start"
	// StartDelayAnnotation delays a pod's start by a duration such as "3s".
	StartDelayAnnotation = "atoll-fleet.test/start-delay"
	// StopDelayAnnotation keeps a deleted pod Terminating for such a duration.
	StopDelayAnnotation = "atoll-fleet.test/stop-delay"
)

// kubeletLabel is "running" on the nodes that kwok serves.
const kubeletLabel = "fleet.atoll.dev/kubelet"

// parallelWrites is how many nodes or pods are written at once.
const parallelWrites = 16

// NodeSpec describes nodes. The zero value has 8 CPUs and 32 GiB, and takes 110 pods.
type NodeSpec struct {
	// CPU and Memory are quantities, such as "500m" and "4Gi".
	CPU, Memory string
	Pods        int
	// Resources are further resources, such as GPUs.
	Resources corev1.ResourceList
	Labels    map[string]string
	Taints    []corev1.Taint
	// Joining nodes register NotReady, and stay so until SetNodesReady.
	Joining bool
}

func (s NodeSpec) resources() (corev1.ResourceList, error) {
	list := corev1.ResourceList{}
	for name, text := range map[corev1.ResourceName]string{
		corev1.ResourceCPU:              cmp.Or(s.CPU, "8"),
		corev1.ResourceMemory:           cmp.Or(s.Memory, "32Gi"),
		corev1.ResourcePods:             fmt.Sprint(cmp.Or(s.Pods, 110)),
		corev1.ResourceEphemeralStorage: "1Ti",
	} {
		quantity, err := resource.ParseQuantity(text)
		if err != nil || quantity.Sign() < 0 {
			return nil, fmt.Errorf("a node's %s must be a quantity of zero or more, such as 8 or 32Gi, not %q", name, text)
		}
		list[name] = quantity
	}
	maps.Copy(list, s.Resources)
	return list, nil
}

func (s NodeSpec) node(name string, resources corev1.ResourceList) *corev1.Node {
	labels := map[string]string{kubeletLabel: "running", corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	maps.Copy(labels, s.Labels)
	var conditions []corev1.NodeCondition
	if s.Joining {
		conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", LastTransitionTime: metav1.Now()}}
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Spec:       corev1.NodeSpec{Taints: s.Taints},
		Status: corev1.NodeStatus{
			Capacity: resources, Allocatable: resources, Conditions: conditions,
			NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v" + binaries.KubernetesVersion, OperatingSystem: "linux", Architecture: "amd64"},
		},
	}
}

// AddNodes adds nodes named CLUSTER-node-N and returns their names once they take pods, unless they are joining.
func (f *Fleet) AddNodes(ctx context.Context, cluster string, count int, spec NodeSpec) ([]string, error) {
	client, err := f.nodeClient(cluster)
	if err != nil {
		return nil, err
	}
	resources, err := spec.resources()
	if err != nil {
		return nil, err
	}
	withKubelet, err := f.withKubelet(ctx, cluster)
	if err != nil {
		return nil, err
	}
	names, err := f.createNodes(ctx, client, cluster, count, func(name string) *corev1.Node { return withKubelet(spec.node(name, resources)) })
	if err != nil || spec.Joining {
		return names, err
	}
	return names, f.waitNodesInService(ctx, client, cluster, names)
}

func (f *Fleet) createNodes(ctx context.Context, client kubernetes.Interface, cluster string, count int, build func(string) *corev1.Node) ([]string, error) {
	f.addingNodes.Lock()
	defer f.addingNodes.Unlock()
	existing, err := listNodes(ctx, client)
	if err != nil {
		return nil, err
	}
	var names []string
	for i := 1; len(names) < count; i++ {
		name := fmt.Sprintf("%s-node-%d", cluster, i)
		if !slices.ContainsFunc(existing, func(n corev1.Node) bool { return n.Name == name }) {
			names = append(names, name)
		}
	}
	return names, each(ctx, parallelWrites, names, func(ctx context.Context, name string) error {
		_, err := client.CoreV1().Nodes().Create(ctx, build(name), metav1.CreateOptions{})
		return err
	})
}

// Nodes lists a cluster's nodes in the order of their numbers.
func (f *Fleet) Nodes(ctx context.Context, cluster string) ([]corev1.Node, error) {
	client, err := f.Clientset(cluster)
	if err != nil {
		return nil, err
	}
	return listNodes(ctx, client)
}

// NodeReady reports whether a node's Ready condition is true.
func NodeReady(node corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func listNodes(ctx context.Context, client kubernetes.Interface) ([]corev1.Node, error) {
	list, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.Node) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return list.Items, nil
}

func (f *Fleet) nodeClient(cluster string) (kubernetes.Interface, error) {
	client, err := f.Clientset(cluster)
	if err == nil && !f.runsPods(cluster) {
		err = fmt.Errorf("%s runs no scheduler and no kwok, so it has no nodes", cluster)
	}
	return client, err
}

func hasFailureTaint(node corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
	})
}

// waitNodes waits until each of the named nodes that exists is in the state that holds describes.
func (f *Fleet) waitNodes(ctx context.Context, client kubernetes.Interface, cluster string, names []string, state string, holds func(corev1.Node) bool) error {
	return f.wait(ctx, "nodes to be "+state, func(ctx context.Context) error {
		nodes, err := listNodes(ctx, client)
		for _, node := range nodes {
			if slices.Contains(names, node.Name) && !holds(node) {
				return fmt.Errorf("%s is not %s", node.Name, state)
			}
		}
		return err
	}, components(cluster)...)
}

func (f *Fleet) waitNodesInService(ctx context.Context, client kubernetes.Interface, cluster string, names []string) error {
	return f.waitNodes(ctx, client, cluster, names, "Ready and untainted", func(n corev1.Node) bool { return NodeReady(n) && !hasFailureTaint(n) })
}
