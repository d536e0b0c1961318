package reach

import (
	"context"
	"io"
	"net/http"
	"time"

	"k8s.io/client-go/tools/remotecommand"

	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	claims "github.com/atoll-dev/atoll/pkg/client"
)

const execs = 100

var nothing = claims.Command{Args: []string{"true"}}

// Exec times the command true: straight, through the gateway, and through it while another stream's reader is stalled.
func (b *Bench) Exec(ctx context.Context) error {
	through := func() error { return b.claim.Exec(ctx, nothing) }
	times, err := inTurn(b.rounds*execs, func() error { return b.execStraight(ctx) }, through, func() error { return b.execAfresh(ctx) })
	if err != nil {
		return err
	}
	straight := times[0].Percentile(50)
	row := func(subject string, times report.Samples) report.Row {
		return report.Row{Measure: "The command true, p50", Subject: subject, Value: times.Percentile(50), Unit: "ms"}
	}
	b.out.Add(row("straight", times[0]), row("gateway", times[1]).Per("straight", straight).AtMost(1.5),
		row("gateway, a new client's first", times[2]).Per("straight", straight))

	var alone, beside report.Samples
	for range 2 * b.rounds {
		free, err := inTurn(execs/2, through)
		if err != nil {
			return err
		}
		stop := b.stall(ctx)
		stalled, err := inTurn(execs/2, through)
		if stop(); err != nil {
			return err
		}
		alone, beside = append(alone, free[0]...), append(beside, stalled[0]...)
	}
	b.out.Add(row("gateway, alone", alone), row("gateway, beside a stalled reader", beside).Per("alone", alone.Percentile(50)).AtMost(1.2))
	return nil
}

func (b *Bench) execStraight(ctx context.Context) error {
	url := b.straight("exec").Param("command", "true").Param("stdout", "true").Param("stderr", "true").URL()
	executor, err := remotecommand.NewWebSocketExecutor(b.memberConfig, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard, Stderr: io.Discard})
}

// execAfresh also reads the Claim, finds the gateway and opens a session with it.
func (b *Bench) execAfresh(ctx context.Context) error {
	user, err := claims.New(b.hubConfig, namespace)
	if err != nil {
		return err
	}
	claim, err := user.Get(ctx, b.claim.Name())
	if err != nil {
		return err
	}
	return claim.Exec(ctx, nothing)
}

// stall starts a command with endless output that nobody reads, in the session that the timed commands use.
func (b *Bench) stall(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	unread, output := io.Pipe()
	go b.claim.Exec(ctx, claims.Command{Args: []string{"cat", "/dev/zero"}, Stdout: output}) //nolint:errcheck // It ends by being stopped.
	_, _ = unread.Read(make([]byte, 1))
	time.Sleep(300 * time.Millisecond) // Every buffer on the way fills.
	return func() {
		cancel()
		_ = unread.Close()
		time.Sleep(300 * time.Millisecond)
	}
}
