package scale

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	fullPods, fullNodes, fullClaims = 10_000, 200, 2000
	// The small Pool has as many replicas as are claimed from it.
	timedClaims = 100
	claimPace   = 50 * time.Millisecond
)

// AgentFleet is the fleet that Agent needs.
var AgentFleet = fleet.Options{Members: 1, Nodes: fleet.NoNodes}

type agentRun struct {
	*fleet.Fleet
	sheet
	pools       kube.Pools
	hub, member *kube.Cluster
}

// Agent measures a real agent at a percentage of the full size.
func Agent(ctx context.Context, f *fleet.Fleet, percent int, out *report.Report) error {
	pods, nodes, claims := fullPods*percent/100, fullNodes*percent/100, fullClaims*percent/100
	clusters, err := kube.OfFleet(ctx, f, namespace)
	if err != nil {
		return err
	}
	a := agentRun{f, sheet{out, fmt.Sprintf("%d pods, %d Claims", pods, claims)}, clusters[0].Pools(namespace), clusters[0], clusters[1]}
	if err := a.addNodes(ctx, nodes); err != nil {
		return err
	}
	if err := a.pools.Fill(ctx, kube.NewPool("small", timedClaims, "10m")); err != nil {
		return err
	}
	small, err := a.time(ctx, "small")
	if err != nil {
		return err
	}

	if err := a.cpuEach(ctx, "Agent: CPU to start a pod", pods, func() error { return a.pools.Fill(ctx, kube.NewPool("large", pods, "10m")) }); err != nil {
		return err
	}
	if err := a.cpuEach(ctx, "Agent: CPU to serve a Claim", claims, func() error {
		return errors.Join(a.hold(ctx, a.member, claims/2), a.hold(ctx, a.hub, claims/2), a.pools.AwaitAvailable(ctx, "large", pods-claims), a.awaitIdle(ctx))
	}); err != nil {
		return err
	}
	large, err := a.time(ctx, "large")
	if err != nil {
		return err
	}
	for i, site := range []string{"local", "hub"} {
		a.Add(a.row("Agent: one "+site+" Claim, p50", large[i].Percentile(50), "ms").Per("a small Pool", small[i].Percentile(50)).AtMost(2))
		a.Add(a.row("Agent: one "+site+" Claim, slowest", large[i].Percentile(100), "ms").Per("a small Pool", small[i].Percentile(100)))
	}
	used, err := usage.Of(ctx, f, fleet.Member(1))
	a.Add(a.row("Agent: peak memory", used.Peak, "MiB").AtMost(250))
	return err
}

// addNodes adds nodes, and has pods put on them in turn as they are created, which spares the scheduler's two writes.
func (a agentRun) addNodes(ctx context.Context, count int) error {
	nodes, err := a.AddNodes(ctx, fleet.Member(1), count, fleet.NodeSpec{})
	if err != nil {
		return err
	}
	var next atomic.Int64
	if err := a.member.InterceptPods(ctx, namespace, func(admissionv1.Operation) []byte {
		return fmt.Appendf(nil, `[{"op":"add","path":"/spec/nodeName","value":%q}]`, nodes[int(next.Add(1))%count])
	}, registration.Create); err != nil {
		return err
	}
	if err := kube.Poll(ctx, "the webhook to be called", 100*time.Millisecond, func() (bool, error) {
		template := kube.Template("10m")
		template.GenerateName = "probe-"
		_ = a.member.Pods(namespace).Create(ctx, &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}) // The namespace may be too new.
		return next.Load() > 0, nil
	}); err != nil {
		return err
	}
	return a.Kill(ctx, fleet.Component(fleet.Member(1), "scheduler"))
}

// time returns the times of local Claims and of hub Claims on a Pool.
func (a agentRun) time(ctx context.Context, pool string) (times [2]report.Samples, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for i, cluster := range []*kube.Cluster{a.member, a.hub} {
		d, err := desk.Atoll(ctx, cluster, namespace, pool)
		if err != nil {
			return times, err
		}
		if times[i], err = d.Series(ctx, timedClaims/2, claimPace); err != nil {
			return times, err
		}
	}
	return times, nil
}

// hold makes Claims on the large Pool, and leaves them.
func (a agentRun) hold(ctx context.Context, cluster *kube.Cluster, claims int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d, err := desk.Atoll(ctx, cluster, namespace, "large")
	if err != nil {
		return err
	}
	return kube.Each(ctx, claims, 4*parallelWrites, func(ctx context.Context, _ int) error {
		_, _, err := d.Claim(ctx, 1)
		return err
	})
}

// awaitIdle returns once the agent has used no more than a tick of CPU in a second.
func (a agentRun) awaitIdle(ctx context.Context) error {
	last := -1.0
	return kube.Poll(ctx, "the agent to be idle", time.Second, func() (bool, error) {
		used, err := usage.Of(ctx, a.Fleet, fleet.Member(1))
		idle := used.CPU-last < 0.015
		last = used.CPU
		return idle, err
	})
}

func (a agentRun) cpuEach(ctx context.Context, measure string, count int, do func() error) error {
	before, err := usage.Of(ctx, a.Fleet, fleet.Member(1))
	if err = errors.Join(err, do()); err != nil {
		return err
	}
	after, err := usage.Of(ctx, a.Fleet, fleet.Member(1))
	a.Add(a.row(measure, 1000*(after.CPU-before.CPU)/float64(count), "ms"))
	return err
}
