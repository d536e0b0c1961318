package harness

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
)

// NeedKubelets skips a scenario that runs containers or Deployments if the fleet only simulates its nodes.
func NeedKubelets(t *testing.T) {
	t.Helper()
	if suite.local != nil {
		t.Skip("needs real kubelets")
	}
}

// Kubectl runs kubectl as a cluster's administrator, and returns its standard output.
func (e *Env) Kubectl(c *Cluster, input string, args ...string) (string, error) {
	paths, err := binaries.Source{}.Get(e.Ctx, binaries.Kubectl)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(e.Ctx, Patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, paths[binaries.Kubectl], append([]string{"--kubeconfig", c.Kubeconfig}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}

// Exec runs a shell script in one of the scenario's pods, and returns its output without the last newline.
func (e *Env) Exec(c *Cluster, pod, script string) (string, error) {
	out, err := e.Kubectl(c, "", "exec", "--namespace", e.Namespace, pod, "--", "sh", "-c", script)
	return strings.TrimSuffix(out, "\n"), err
}
