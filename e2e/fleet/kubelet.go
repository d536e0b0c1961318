package fleet

import (
	"context"
	"net"
	"net/netip"
	"os"

	corev1 "k8s.io/api/core/v1"

	"github.com/atoll-dev/atoll/e2e/fleet/internal/kubelet"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// Kubelet is the component that runs a cluster's commands, with Options.RunCommands.
const Kubelet = "kubelet"

// StartKubelet runs the server of a cluster's exec, logs and ports, for the first time or again.
func (f *Fleet) StartKubelet(ctx context.Context, cluster string) error {
	c, name := clusterStart{Fleet: f, name: cluster}, Component(cluster, Kubelet)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config := kubelet.Config{
		Folder: c.path("pods", c.name), Kubeconfig: c.file(kwok + ".kubeconfig"),
		Certificate: c.file("serving.crt"), Key: c.file("serving.key"), Authority: c.file("ca.crt"),
	}
	if config.Address, err = c.listens(ctx, name); err != nil {
		return err
	}
	// The argument is only for listens and for whoever lists the processes.
	spec := supervisor.Spec{Name: name, Command: []string{self, listenFlag + config.Address}, Env: []string{config.Env()}, Log: c.Log(name)}
	if err := c.supervisor.Start(ctx, spec); err != nil {
		return err
	}
	return f.wait(ctx, "the kubelet", func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", config.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	}, name)
}

// withKubelet returns a function that gives a node the address of its cluster's kubelet, if there is one.
func (f *Fleet) withKubelet(ctx context.Context, cluster string) (func(*corev1.Node) *corev1.Node, error) {
	if !f.state.Options.RunCommands {
		return func(node *corev1.Node) *corev1.Node { return node }, nil
	}
	text, err := f.listens(ctx, Component(cluster, Kubelet))
	if err != nil {
		return nil, err
	}
	address, err := netip.ParseAddrPort(text)
	return func(node *corev1.Node) *corev1.Node {
		node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}}
		node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(address.Port())
		return node
	}, err
}
