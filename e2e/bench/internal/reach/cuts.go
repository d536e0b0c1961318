package reach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
	claims "github.com/atoll-dev/atoll/pkg/client"
)

// Cuts times how long a stream outlasts its Claim's hold on a pod, and how long new streams fail after a process is killed.
func (b *Bench) Cuts(ctx context.Context) error {
	const brief = "brief"
	spare := kube.NewPool(brief, 1, "10m")
	spare.Namespace, spare.Spec.Access = namespace, &atoll.Access{Exec: true}
	user, err := claims.New(b.hubConfig, namespace)
	if err := errors.Join(err, b.hub.Create(ctx, spare)); err != nil {
		return err
	}
	urgent := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "urgent"}, Spec: atoll.ClaimSpec{
		Pool: brief, Priority: 1, PreemptionPolicy: atoll.PreemptLowerPriority,
	}}
	for _, cause := range []struct {
		name string
		do   func(*claims.Claim) error
	}{
		{"release", func(c *claims.Claim) error { return c.Release(ctx) }},
		{"loss", func(c *claims.Claim) error {
			return b.member.CoreV1().Pods(namespace).Delete(ctx, c.Object().Status.Replicas[0].Pods[0].Name, metav1.DeleteOptions{})
		}},
		{"preemption", func(*claims.Claim) error { return b.hub.Create(ctx, urgent.DeepCopy()) }},
	} {
		var times report.Samples
		for range b.rounds {
			claim, err := user.Acquire(ctx, claims.Request{Spec: atoll.ClaimSpec{Pool: brief}})
			if err != nil {
				return err
			}
			took, err := timeCut(ctx, claim, cause.do)
			if err := errors.Join(err, claim.Release(ctx), client.IgnoreNotFound(b.hub.Delete(ctx, urgent))); err != nil {
				return fmt.Errorf("%s: %w", cause.name, err)
			}
			times = append(times, took)
		}
		b.out.Add(report.Row{Measure: "Until an open stream ends, slowest", Subject: cause.name, Value: times.Percentile(100), Unit: "ms"}.AtMost(1000))
	}
	return b.kills(ctx)
}

func timeCut(ctx context.Context, claim *claims.Claim, cause func(*claims.Claim) error) (float64, error) {
	started, output := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- claim.Exec(ctx, claims.Command{Args: []string{"sh", "-c", "echo; exec sleep 60"}, Stdout: output})
		_ = output.Close()
	}()
	_, _ = started.Read(make([]byte, 1))
	start := time.Now()
	if err := cause(claim); err != nil {
		return 0, err
	}
	if err := <-ended; !errors.Is(err, claims.ErrCut) {
		return 0, errors.Join(errors.New("the stream was not cut"), err)
	}
	return report.Millis(time.Since(start)), nil
}

// kills kills each process in turn, so that one of the gateway's replicas is the one that the client uses. Only the agent,
// which has no standby here, is started again before the time is taken.
func (b *Bench) kills(ctx context.Context) error {
	for _, process := range append(b.fleet.Gateways(), fleet.Hub, fleet.Member(1)) {
		var times report.Samples
		for range b.rounds {
			start, agent := time.Now(), process == fleet.Member(1)
			err := b.fleet.Kill(ctx, process)
			if err == nil && agent {
				err = b.fleet.Start(ctx, process)
			}
			if err == nil {
				err = kube.Poll(ctx, "a command to run", 10*time.Millisecond, func() (bool, error) { return b.claim.Exec(ctx, nothing) == nil, nil })
			}
			if times = append(times, report.Millis(time.Since(start))); err == nil && !agent {
				err = b.fleet.Start(ctx, process)
			}
			if err != nil {
				return err
			}
		}
		b.out.Add(report.Row{Measure: "From a kill until a new stream works, slowest", Subject: process, Value: times.Percentile(100), Unit: "ms"}.AtMost(5000))
	}
	return nil
}
