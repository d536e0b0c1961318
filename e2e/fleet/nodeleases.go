package fleet

import (
	"context"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"github.com/atoll-dev/atoll/e2e/fleet/internal/heartbeat"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// nodeLeases is the component that renews the Leases of a cluster's nodes.
const nodeLeases = "node-leases"

// StartNodeLeases has a cluster's nodes renew Leases every second, as Options.NodeLeases does for all clusters. It returns once
// each Ready node has one.
func (f *Fleet) StartNodeLeases(ctx context.Context, cluster string) error {
	client, err := f.nodeClient(cluster)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	name := Component(cluster, nodeLeases)
	config := heartbeat.Config{Kubeconfig: f.private(cluster, kwok+".kubeconfig"), Selector: kubeletLabel + "=running"}
	// The argument is only for whoever lists the processes.
	if err := f.supervisor.Start(ctx, supervisor.Spec{Name: name, Command: []string{self, name}, Env: []string{config.Env()}, Log: f.Log(name)}); err != nil {
		return err
	}
	return f.wait(ctx, "the nodes' Leases", func(ctx context.Context) error {
		nodes, err := listNodes(ctx, client)
		if err != nil {
			return err
		}
		leased, err := leasedNodes(ctx, client, "")
		for _, node := range nodes {
			if err == nil && NodeReady(node) && !leased.Has(node.Name) {
				err = fmt.Errorf("%s has none", node.Name)
			}
		}
		return err
	}, name)
}

// StopNodeLeases undoes StartNodeLeases, and deletes the Leases.
func (f *Fleet) StopNodeLeases(ctx context.Context, cluster string) error {
	client, err := f.nodeClient(cluster)
	if err != nil {
		return err
	}
	if err := f.Kill(ctx, Component(cluster, nodeLeases)); err != nil {
		return err
	}
	return client.CoordinationV1().Leases(corev1.NamespaceNodeLease).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// SilenceNodes stops count of a cluster's Ready nodes from renewing their Leases, lowest numbers first, and returns their names.
// They stay Ready and go on running pods. RestoreNodes ends that.
func (f *Fleet) SilenceNodes(ctx context.Context, cluster string, count int) ([]string, error) {
	names, err := f.pickNodes(ctx, cluster, count, "Ready and not silent", func(ready, silent bool) bool { return ready && !silent })
	if err != nil {
		return nil, err
	}
	return names, f.SetNodesSilent(ctx, cluster, true, names...)
}

// SetNodesSilent stops or resumes the renewal of the named nodes' Leases. The call itself counts as a heartbeat.
func (f *Fleet) SetNodesSilent(ctx context.Context, cluster string, silent bool, names ...string) error {
	client, err := f.nodeClient(cluster)
	if err != nil {
		return err
	}
	value := "null"
	if silent {
		value = `"true"`
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, heartbeat.SilentLabel, value)
	return each(ctx, parallelWrites, names, func(ctx context.Context, name string) error {
		_, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%s has no Lease: start the fleet with --node-leases", name)
		}
		return err
	})
}

// leasedNodes returns the nodes that have a Lease which matches a label selector.
func leasedNodes(ctx context.Context, client kubernetes.Interface, selector string) (sets.Set[string], error) {
	leases, err := client.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, fmt.Errorf("list the nodes' Leases: %w", err)
	}
	names := sets.New[string]()
	for i := range leases.Items {
		names.Insert(leases.Items[i].Name)
	}
	return names, nil
}

func silentNodes(ctx context.Context, client kubernetes.Interface) (sets.Set[string], error) {
	return leasedNodes(ctx, client, heartbeat.SilentLabel)
}
