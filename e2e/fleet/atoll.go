package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

const secondSuffix = "-second"

// Second names a second hub or agent process for a cluster, with an identity of its own. Start starts it.
func Second(cluster string) string { return cluster + secondSuffix }

// Start runs the hub, an agent or a replica of the gateway, for the first time or again, with the same identity and addresses each time. The flags
// follow those in Options, for this run only. It returns when the process answers /healthz.
func (f *Fleet) Start(ctx context.Context, process string, flags ...string) error {
	if slices.Contains(f.Gateways(), process) {
		return f.startGateway(ctx, process, flags)
	}
	cluster := strings.TrimSuffix(process, secondSuffix)
	if err := f.checkCluster(cluster); err != nil {
		return err
	}
	account, args := "atoll-hub", append([]string{"hub"}, f.state.Options.HubFlags...)
	if cluster != Hub {
		account, args = "atoll-agent", append([]string{
			"agent", "--member=" + cluster, "--hub-kubeconfig=" + f.AgentHubKubeconfig(cluster), "--admit-namespaces=*",
		}, f.state.Options.AgentFlags...)
	}
	if cluster != Hub && f.state.Options.Gateway {
		args = append(args, "--gateway", "--dial-pods=false") // The pods' addresses are made up.
	}
	kubeconfig, err := f.accountKubeconfig(ctx, cluster, account)
	if err != nil {
		return err
	}
	return f.Run(ctx, process, slices.Concat(args[:1], f.deliveryFlags(ctx, cluster), args[1:], []string{"--kubeconfig=" + kubeconfig}, flags)...)
}

// accountKubeconfig returns the kubeconfig of one of Atoll's accounts. A restart must work while the API server is down,
// so it then keeps the token that it has.
func (f *Fleet) accountKubeconfig(ctx context.Context, cluster, account string) (string, error) {
	kubeconfig := f.serviceAccountFile(cluster, systemNamespace, account)
	if _, err := f.ServiceAccountKubeconfig(ctx, cluster, systemNamespace, account); err != nil {
		if _, missing := loadConfig(kubeconfig); missing != nil {
			return "", fmt.Errorf("is Atoll installed on %s? %w", cluster, err)
		}
	}
	return kubeconfig, nil
}

// Run runs any long-lived atoll command, such as a hosted agent, as a process of the fleet. It sets POD_NAME to the
// process's name and adds the flags for metrics, health and pprof. It returns when the process answers /healthz.
func (f *Fleet) Run(ctx context.Context, process string, args ...string) error {
	atoll, err := f.atollOf(strings.TrimSuffix(process, secondSuffix))
	if err != nil {
		return err
	}
	status, err := f.Status(ctx)
	if err != nil {
		return err
	}
	metrics, health := status.Processes[process].MetricsAddress, status.Processes[process].HealthAddress
	if metrics == "" {
		if metrics, err = f.supervisor.Reserve(ctx); err != nil {
			return err
		}
		if health, err = f.supervisor.Reserve(ctx); err != nil {
			return err
		}
	}
	err = f.supervisor.Start(ctx, supervisor.Spec{
		Name: process, Log: f.Log(process), MetricsAddress: metrics, HealthAddress: health,
		Command: slices.Concat([]string{atoll}, args, []string{"--metrics-address=" + metrics, "--health-address=" + health, "--pprof"}),
		Env:     []string{"POD_NAME=" + process, "POD_NAMESPACE=" + systemNamespace},
	})
	if err != nil {
		return err
	}
	return f.wait(ctx, process+" to be healthy", answers(health, "/healthz"), process)
}

// waitServing waits until Atoll's process on a cluster is ready and, for a member, the hub has heard from it.
func (f *Fleet) waitServing(ctx context.Context, cluster string) error {
	process, err := f.Process(ctx, cluster)
	if err != nil {
		return err
	}
	if err := f.wait(ctx, cluster+" to be ready", answers(process.HealthAddress, "/readyz"), cluster); err != nil || cluster == Hub {
		return err
	}
	hub, err := f.Clientset(Hub)
	if err != nil {
		return err
	}
	return f.wait(ctx, cluster+" to connect", func(ctx context.Context) error {
		data, err := hub.Discovery().RESTClient().Get().AbsPath("/apis/atoll.dev/v1alpha1/members", cluster).DoRaw(ctx)
		if err != nil {
			return err
		}
		var member struct {
			Status struct{ Conditions []metav1.Condition }
		}
		if err := json.Unmarshal(data, &member); err != nil {
			return err
		}
		if !meta.IsStatusConditionTrue(member.Status.Conditions, "Connected") {
			return errors.New("its Member is not Connected")
		}
		if meta.IsStatusConditionPresentAndEqual(member.Status.Conditions, "NodesReady", metav1.ConditionUnknown) {
			return errors.New("its agent has not reported its nodes")
		}
		return nil
	}, Hub, cluster)
}
