package fleet

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// The components of a cluster.
const (
	APIServer         = "apiserver"
	etcd              = "etcd"
	controllerManager = "controller-manager"
	scheduler         = "scheduler"
	kwok              = "kwok"
)

// Component names the process of one of a cluster's components.
func Component(cluster, component string) string { return cluster + "." + component }

//go:embed stages.yaml
var stages []byte

var controllers = []string{
	"namespace-controller", "garbage-collector-controller", "serviceaccount-controller", "serviceaccount-token-controller",
	"resourcequota-controller", "node-lifecycle-controller", "taint-eviction-controller", "pod-garbage-collector-controller",
	"endpointslice-controller", "clusterrole-aggregation-controller", "disruption-controller",
	"certificatesigningrequest-signing-controller", "certificatesigningrequest-approving-controller",
	"root-ca-certificate-publisher-controller", "horizontal-pod-autoscaler-controller", "persistentvolumeclaim-protection-controller",
}

// clusterStart is the start of one cluster.
type clusterStart struct {
	*Fleet
	name     string
	programs map[string]string
}

func (f *Fleet) startCluster(ctx context.Context, name string, programs map[string]string) error {
	c := clusterStart{Fleet: f, name: name, programs: programs}
	if err := os.MkdirAll(c.file(""), 0o700); err != nil {
		return err
	}
	etcdAddress, err := c.startEtcd(ctx)
	if err != nil {
		return err
	}
	if err := c.startAPIServer(ctx, etcdAddress); err != nil {
		return err
	}
	nodes := f.state.Options.Nodes
	if name == Hub {
		nodes = f.state.Options.HubNodes
	}
	if f.state.Options.APIServerOnly {
		return nil
	}
	if err := c.startControllerManager(ctx); err != nil {
		return err
	}
	if f.runsPods(name) {
		if err := c.startPodRunners(ctx); err != nil {
			return err
		}
		if _, err := f.AddNodes(ctx, name, nodes, f.state.Options.Node); err != nil {
			return err
		}
	}
	if f.runsPods(name) && f.state.Options.NodeLeases {
		if err := f.StartNodeLeases(ctx, name); err != nil {
			return err
		}
	}
	client, err := f.Clientset(name)
	if err != nil {
		return err
	}
	return f.wait(ctx, "the default ServiceAccount", func(ctx context.Context) error {
		_, err := client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	}, components(name)...)
}

func (f *Fleet) runsPods(cluster string) bool {
	return !f.state.Options.APIServerOnly && (cluster != Hub || f.state.Options.HubNodes > 0)
}

// components names the processes that a cluster may have.
func components(cluster string) []string {
	var names []string
	for _, component := range []string{etcd, APIServer, controllerManager, scheduler, kwok} {
		names = append(names, Component(cluster, component))
	}
	return names
}

func (c clusterStart) file(name string) string { return c.private(c.name, name) }

func (c clusterStart) run(ctx context.Context, component, program string, args ...string) error {
	name := Component(c.name, component)
	return c.supervisor.Start(ctx, supervisor.Spec{
		Name: name, Command: append([]string{c.programs[program]}, args...), Log: c.Log(name),
		// kwok would otherwise add the stages in the user's own configuration.
		Env: []string{"KWOK_WORKDIR=" + c.file("kwok")},
	})
}

func (c clusterStart) startEtcd(ctx context.Context) (string, error) {
	address, err := c.supervisor.Reserve(ctx)
	if err != nil {
		return "", err
	}
	peer, err := c.supervisor.Reserve(ctx)
	if err != nil {
		return "", err
	}
	err = c.run(ctx, etcd, binaries.Etcd, "--data-dir="+c.file("etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls=http://"+address, "--advertise-client-urls=http://"+address,
		"--listen-peer-urls=http://"+peer, "--initial-advertise-peer-urls=http://"+peer, "--initial-cluster=default=http://"+peer,
		"--quota-backend-bytes=8589934592", "--election-timeout=500", "--watch-progress-notify-interval=5s")
	if err != nil {
		return "", err
	}
	return address, c.wait(ctx, etcd, answers(address, "/version"), Component(c.name, etcd))
}

func (c clusterStart) startAPIServer(ctx context.Context, etcdAddress string) error {
	address, err := c.supervisor.Reserve(ctx)
	if err != nil {
		return err
	}
	if err := c.writeCredentials(c.name, address); err != nil {
		return err
	}
	host, port, _ := strings.Cut(address, ":")
	args := []string{
		"--etcd-servers=http://" + etcdAddress, "--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=" + c.file("serving.crt"), "--tls-private-key-file=" + c.file("serving.key"),
		"--client-ca-file=" + c.file("ca.crt"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file("serving.key"), "--service-account-signing-key-file=" + c.file("serving.key"),
		"--service-cluster-ip-range=172.30.0.0/16", "--endpoint-reconciler-type=none", "--allow-privileged",
	}
	if c.state.Options.APIServerOnly {
		// These wait for controllers that do not run.
		args = append(args, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	if c.state.Options.RunCommands {
		args = append(args, "--kubelet-certificate-authority="+c.file("ca.crt"),
			"--kubelet-client-certificate="+c.file("serving.crt"), "--kubelet-client-key="+c.file("serving.key"))
	}
	if c.state.Options.Audit {
		if err := os.WriteFile(c.file("audit.yaml"), []byte(auditPolicy), 0o600); err != nil {
			return err
		}
		args = append(args, "--audit-policy-file="+c.file("audit.yaml"), "--audit-log-path="+c.auditLog(c.name), "--audit-log-maxsize=100000")
	}
	if err := c.run(ctx, APIServer, binaries.APIServer, args...); err != nil {
		return err
	}
	return c.waitAPIServer(ctx, c.name)
}

func (f *Fleet) waitAPIServer(ctx context.Context, cluster string) error {
	client, err := f.Clientset(cluster)
	if err != nil {
		return err
	}
	return f.wait(ctx, "the API server", func(ctx context.Context) error {
		if err := client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		_, err := client.CoreV1().Namespaces().Get(ctx, "default", metav1.GetOptions{})
		return err
	}, Component(cluster, etcd), Component(cluster, APIServer))
}

// clientFlags are common to the controller-manager and the scheduler.
func (c clusterStart) clientFlags(component string) []string {
	return []string{
		"--kubeconfig=" + c.file(component+".kubeconfig"), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
	}
}

func (c clusterStart) startControllerManager(ctx context.Context) error {
	return c.run(ctx, controllerManager, binaries.ControllerManager, append(c.clientFlags(controllerManager),
		"--controllers="+strings.Join(controllers, ","),
		"--root-ca-file="+c.file("ca.crt"), "--service-account-private-key-file="+c.file("serving.key"),
		"--cluster-signing-cert-file="+c.file("ca.crt"), "--cluster-signing-key-file="+c.file("ca.key"),
		// A node fails only when told to: not when it is silent, the machine is busy or the API server stopped.
		"--node-monitor-grace-period=8760h", "--node-startup-grace-period=8760h",
		"--horizontal-pod-autoscaler-sync-period=1s", "--node-monitor-period=1s", "--node-eviction-rate=100")...)
}

func (c clusterStart) startPodRunners(ctx context.Context) error {
	if err := c.run(ctx, scheduler, binaries.Scheduler, c.clientFlags(scheduler)...); err != nil {
		return err
	}
	if c.state.Options.RunCommands {
		if err := c.StartKubelet(ctx, c.name); err != nil {
			return err
		}
	}
	if err := c.addVolume(ctx); err != nil {
		return err
	}
	if err := os.WriteFile(c.file("stages.yaml"), stages, 0o600); err != nil {
		return err
	}
	return c.run(ctx, kwok, binaries.Kwok, "--kubeconfig="+c.file(kwok+".kubeconfig"), "--config="+c.file("stages.yaml"),
		"--manage-nodes-with-label-selector="+kubeletLabel+"=running", "--node-lease-duration-seconds=0", "--v=WARN",
		fmt.Sprintf("--cidr=10.%d.0.0/15", 2*slices.Index(c.Clusters(), c.name)))
}
