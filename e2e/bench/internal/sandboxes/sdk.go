package sandboxes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

// sdk is the program e2e/sdk/first-output.mjs.
type sdk struct {
	node    *exec.Cmd
	orders  io.WriteCloser
	answers *json.Decoder
}

func startSDK(ctx context.Context, namespace string) (*sdk, error) {
	node := exec.CommandContext(ctx, "sh", "-c", `set -e; variables=$("$ATOLL_BINARY" e2b env --address "$ATOLL_E2E_GATEWAY" "$@"); eval "$variables"
		exec node e2e/sdk/first-output.mjs`, "sh", "--namespace", namespace, "--kubeconfig", filepath.Join(os.Getenv("ATOLL_E2E_KUBECONFIGS"), fleet.Hub+".kubeconfig"))
	node.Stderr = os.Stderr
	orders, badIn := node.StdinPipe()
	answers, badOut := node.StdoutPipe()
	return &sdk{node, orders, json.NewDecoder(answers)}, errors.Join(badIn, badOut, node.Start())
}

func (s *sdk) firstOutputs(pool string, count int, envs bool) (times report.Samples, err error) {
	if _, err = fmt.Fprintln(s.orders, pool, count, envs); err == nil {
		err = s.answers.Decode(&times)
	}
	return times, err
}

func (s *sdk) stop() { _, _ = s.orders.Close(), s.node.Wait() }
