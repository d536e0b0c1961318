// Command bench measures Atoll on local fleets, beside a peer if it is given one. docs/performance.md is the manual.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	r := runner{out: &report.Report{Started: time.Now(), Machine: fmt.Sprintf("%s/%s, %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())}}
	known := slices.Concat(speedParts, queueParts, repairParts, reachParts, kindParts, scaleParts)
	pflag.StringSliceVar(&r.parts, "parts", nil, "what to measure, of "+strings.Join(known, ", ")+" (default: all but the last four)")
	scale := pflag.Bool("scale", false, "measure the last three parts, unless --parts names others")
	pflag.IntVar(&r.rounds, "rounds", 3, "how often to repeat fills, bursts, batches, failovers and write counts")
	pflag.IntSliceVar(&r.percents, "percents", []int{10, 100}, "the sizes at which to run the parts hub and agent")
	pflag.StringVar(&r.peer.Kubeconfig, "peer-kubeconfig", "", "a cluster where OpenSandbox or agent-sandbox is running")
	pflag.IntVar(&r.peer.PID, "peer-pid", 0, "the peer's controller, for its memory")
	pflag.StringVar(&r.dir, "dir", "", "a folder in which to keep the fleets' logs (default: a temporary one)")
	file := pflag.String("json", "bench.json", "where to write the figures")
	strict := pflag.Bool("strict", false, "fail if a target is missed")
	pflag.Parse()
	if r.parts == nil && *scale {
		r.parts = scaleParts
	} else if r.parts == nil {
		r.parts = slices.Concat(speedParts, queueParts, repairParts, reachParts)
	}
	for _, part := range r.parts {
		if !slices.Contains(known, part) {
			return fmt.Errorf("there is no part %q: choose from %s", part, strings.Join(known, ", "))
		}
	}
	if pflag.NArg() > 0 || r.rounds < 1 || slices.ContainsFunc(r.percents, func(p int) bool { return p < 5 || p > 100 }) {
		return errors.New("bench takes only flags, --rounds must be at least 1, and --percents from 5 to 100")
	}

	// What was measured before an error is still reported.
	runErr := r.run(ctx)
	data, err := json.MarshalIndent(r.out, "", "  ")
	if err == nil {
		err = os.WriteFile(*file, append(data, '\n'), 0o644)
	}
	if err = errors.Join(runErr, err, r.out.Print(os.Stdout)); err == nil && *strict && r.out.Missed() > 0 {
		return fmt.Errorf("%d targets were missed", r.out.Missed())
	}
	return err
}
