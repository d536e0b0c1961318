package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
)

// All as a count of nodes means every node that is not yet in the wanted state.
const All = 0

// FailNodes makes count of a cluster's Ready nodes NotReady, lowest numbers first, and returns their names.
func (f *Fleet) FailNodes(ctx context.Context, cluster string, count int) ([]string, error) {
	names, err := f.pickNodes(ctx, cluster, count, "Ready", func(ready, _ bool) bool { return ready })
	if err != nil {
		return nil, err
	}
	return names, f.SetNodesReady(ctx, cluster, false, names...)
}

// RestoreNodes makes count of a cluster's NotReady or silent nodes well again, lowest numbers first, and returns their names.
func (f *Fleet) RestoreNodes(ctx context.Context, cluster string, count int) ([]string, error) {
	names, err := f.pickNodes(ctx, cluster, count, "NotReady or silent", func(ready, silent bool) bool { return !ready || silent })
	if err != nil {
		return nil, err
	}
	return names, f.SetNodesReady(ctx, cluster, true, names...)
}

func (f *Fleet) pickNodes(ctx context.Context, cluster string, count int, state string, inState func(ready, silent bool) bool) ([]string, error) {
	client, err := f.Clientset(cluster)
	if err != nil {
		return nil, err
	}
	nodes, nodesErr := listNodes(ctx, client)
	silent, leasesErr := silentNodes(ctx, client)
	if err := errors.Join(nodesErr, leasesErr); err != nil {
		return nil, err
	}
	var names []string
	for _, node := range nodes {
		if inState(NodeReady(node), silent.Has(node.Name)) {
			names = append(names, node.Name)
		}
	}
	if count < 0 || count > len(names) {
		return nil, fmt.Errorf("cannot change %d nodes: %s has %d that are %s", count, cluster, len(names), state)
	}
	if count == All {
		return names, nil
	}
	return names[:count], nil
}

// SetNodesReady fails or restores the named nodes, and returns when they and their pods show it.
//
// A failed node is as if its kubelet had died and the node controller had just noticed: Ready is Unknown, it is tainted,
// its pods are not Ready, and those that are deleted stay Terminating. A restored one is not silent either.
func (f *Fleet) SetNodesReady(ctx context.Context, cluster string, ready bool, names ...string) error {
	client, err := f.nodeClient(cluster)
	if err != nil {
		return err
	}
	if ready {
		silent, err := silentNodes(ctx, client)
		if err := errors.Join(err, f.SetNodesSilent(ctx, cluster, false, sets.List(silent.Intersection(sets.New(names...)))...)); err != nil {
			return err
		}
	}
	if err := each(ctx, parallelWrites, names, func(ctx context.Context, name string) error { return patchNode(ctx, client, name, ready) }); err != nil {
		return err
	}
	if ready {
		err = f.waitNodesInService(ctx, client, cluster, names)
	} else if err = f.waitPodsFollow(ctx, client, cluster, names, false); err == nil {
		// Pods are marked first, since Atoll acts on the node's condition however long the taint takes.
		err = f.waitNodes(ctx, client, cluster, names, "tainted", hasFailureTaint)
	}
	if err != nil {
		return err
	}
	return f.waitPodsFollow(ctx, client, cluster, names, ready)
}

// waitPodsFollow waits until the running pods of the named nodes are as ready as their nodes, and marks those of failed ones.
func (f *Fleet) waitPodsFollow(ctx context.Context, client kubernetes.Interface, cluster string, names []string, ready bool) error {
	return f.wait(ctx, "pods to follow their nodes", func(ctx context.Context) error {
		pods, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if err != nil {
			return err
		}
		behind := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return !slices.Contains(names, pod.Spec.NodeName) || !lagsNode(pod, ready)
		})
		if len(behind) == 0 {
			return nil
		}
		if !ready {
			err = each(ctx, parallelWrites, behind, func(ctx context.Context, pod corev1.Pod) error { return markNotReady(ctx, client, pod) })
		}
		return errors.Join(fmt.Errorf("%d pods have not", len(behind)), err)
	}, components(cluster)...)
}

// patchNode starts or stops a node's kubelet and writes its condition, in one write.
func patchNode(ctx context.Context, client kubernetes.Interface, name string, ready bool) error {
	kubelet, status, reason, message := "stopped", corev1.ConditionUnknown, "NodeStatusUnknown", "Kubelet stopped posting node status."
	if ready {
		kubelet, status, reason, message = "running", corev1.ConditionTrue, "KubeletReady", "kubelet is posting ready status"
	}
	_, err := client.CoreV1().Nodes().PatchStatus(ctx, name, fmt.Appendf(nil,
		`{"metadata":{"labels":{%q:%q}},"status":{"conditions":[{"type":"Ready","status":%q,"reason":%q,"message":%q,"lastTransitionTime":%q}]}}`,
		kubeletLabel, kubelet, status, reason, message, time.Now().UTC().Format(time.RFC3339)))
	return err
}

// nodeControllerManager is the field manager of the node controller. The stage pod-recover undoes only its writes.
const nodeControllerManager = "kube-controller-manager"

// markNotReady does what the node controller does for the failures that it detects itself.
func markNotReady(ctx context.Context, client kubernetes.Interface, pod corev1.Pod) error {
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"False","lastTransitionTime":%q}]}}`, time.Now().UTC().Format(time.RFC3339))
	_, err := client.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, patch,
		metav1.PatchOptions{FieldManager: nodeControllerManager}, "status")
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// lagsNode reports whether a running pod's readiness has yet to follow its node's.
func lagsNode(pod corev1.Pod, nodeReady bool) bool {
	is := func(condition corev1.PodConditionType) bool {
		return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == condition && c.Status == corev1.ConditionTrue
		})
	}
	if !nodeReady {
		return is(corev1.PodReady)
	}
	marked := slices.ContainsFunc(pod.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager == nodeControllerManager && m.Subresource == "status"
	})
	return marked && pod.DeletionTimestamp == nil && is(corev1.ContainersReady) && !is(corev1.PodReady)
}
