// Package heartbeat renews the Leases of a cluster's nodes, as their kubelets would.
//
// kwok can do that too, but cannot stop for one node while it goes on running that node's pods.
// Like the supervisor, the process is a second copy of the calling program, which this package takes over.
package heartbeat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/atoll-dev/atoll/e2e/fleet/internal/takeover"
)

// configEnv makes a program run as the process whose Config it holds.
const configEnv takeover.Variable[Config] = "ATOLL_FLEET_HEARTBEAT"

// SilentLabel is on a Lease that is not to be renewed. A renewal is conditional, so none follows the write that sets it.
const SilentLabel = "fleet.atoll.dev/silent"

const (
	// interval is a tenth of a kubelet's, so that a test can use a short nodeSuspicionPeriod.
	interval = time.Second
	// leaseSeconds is a kubelet's.
	leaseSeconds = 40
	callTimeout  = 10 * time.Second
)

// Config says whose Leases to renew.
type Config struct {
	// Kubeconfig reaches the cluster, and Selector picks the nodes whose kubelets run.
	Kubeconfig, Selector string
}

// Env returns the variable under which a copy of this program renews the Leases.
func (c Config) Env() string { return configEnv.Set(c) }

func init() { configEnv.Run(run) }

func run(c Config) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Timeout = -1, callTimeout
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for ticks := time.Tick(interval); ; <-ticks {
		if err := renewAll(context.Background(), cluster, c.Selector); err != nil {
			fmt.Fprintln(os.Stderr, "renew the nodes' Leases:", err)
		}
	}
}

func renewAll(ctx context.Context, cluster kubernetes.Interface, selector string) error {
	leases := cluster.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	stored, err := leases.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	byNode := map[string]*coordinationv1.Lease{}
	for i := range stored.Items {
		byNode[stored.Items[i].Name] = &stored.Items[i]
	}
	nodes, err := cluster.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return err
	}
	for i := range nodes.Items {
		var failure error
		if lease := byNode[nodes.Items[i].Name]; lease == nil {
			_, failure = leases.Create(ctx, leaseOf(&nodes.Items[i]), metav1.CreateOptions{})
		} else if lease.Labels[SilentLabel] == "" {
			lease.Spec.RenewTime = new(metav1.NowMicro())
			_, failure = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
		err = errors.Join(err, failure)
	}
	return err
}

func leaseOf(node *corev1.Node) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(leaseSeconds)), RenewTime: new(metav1.NowMicro())},
	}
}
