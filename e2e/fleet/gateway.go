package fleet

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Gateways names the processes of the gateway's replicas. There are none without Options.Gateway.
func (f *Fleet) Gateways() []string {
	if !f.state.Options.Gateway {
		return nil
	}
	return []string{"gateway-1", "gateway-2"}
}

// startGateway runs a replica of the gateway, at the address that it had before if there is one. An API server proxies
// to no loopback address, so each replica has an address of its own.
func (f *Fleet) startGateway(ctx context.Context, process string, flags []string) error {
	address, err := f.listens(ctx, process)
	if err != nil {
		return err
	}
	kubeconfig, err := f.accountKubeconfig(ctx, Hub, "atoll-gateway")
	if err != nil {
		return err
	}
	return f.Run(ctx, process, append([]string{
		"gateway", listenFlag + address, "--address=http://" + address, "--service=", "--kubeconfig=" + kubeconfig,
		"--e2b-domain=" + strings.Replace(address, "127.0.0.1", "sandboxes.localhost", 1),
	}, flags...)...)
}

const listenFlag = "--listen="

// listens returns the address that a process was last started with, or else a new one.
func (f *Fleet) listens(ctx context.Context, process string) (string, error) {
	status, err := f.Status(ctx)
	if err != nil {
		return "", err
	}
	for _, arg := range status.Processes[process].Command {
		if address, ok := strings.CutPrefix(arg, listenFlag); ok {
			return address, nil
		}
	}
	return f.supervisor.Reserve(ctx)
}

// waitAgents waits until every member's agent is connected to a replica of the gateway.
func (f *Fleet) waitAgents(ctx context.Context, gateway string) error {
	process, err := f.Process(ctx, gateway)
	if err != nil {
		return err
	}
	return f.wait(ctx, "the agents to connect", func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+process.MetricsAddress+"/metrics", nil)
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(resp.Body)
		for _, metric := range families["atoll_gateway_agents"].GetMetric() {
			if int(metric.GetGauge().GetValue()) >= len(f.Members()) {
				return nil
			}
		}
		return errors.Join(errors.New("some are not connected"), err)
	}, gateway)
}
