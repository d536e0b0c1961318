// Command atoll is the hub, the agent and the user's commands.
package main

import (
	"os"

	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/cli"
)

func main() {
	os.Exit(cli.Main(signals.SetupSignalHandler(), os.Args, os.Stdin, os.Stdout, os.Stderr))
}
