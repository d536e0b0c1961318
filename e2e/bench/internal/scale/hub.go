// Package scale measures the hub with many members and Pools, an agent with many pods and Claims, and the largest
// objects that Atoll writes.
package scale

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/caller"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	namespace      = "scale"
	parallelWrites = 16

	fullMembers, fullPools    = 1000, 5000
	poolReplicas, poolMembers = 200, 5
	// failures is how many members fail.
	failures = 5
	// meterFor is how long the fleet is metered at rest, and when busy.
	meterFor = 6 * beatEvery
)

// HubFleet is the fleet that Hub needs.
var HubFleet = fleet.Options{APIServerOnly: true, Audit: true, Gateway: true}

// sheet adds the figures of one size to a report.
type sheet struct {
	*report.Report
	size string
}

func (s sheet) row(measure string, value float64, unit string) report.Row {
	return report.Row{Measure: measure, Subject: s.size, Value: value, Unit: unit}
}

type hubRun struct {
	*fleet.Fleet
	sheet
	cluster *kube.Cluster
	// traffic is that of the agents alone.
	traffic *traffic
	agents  []*simulated
	pools   int
	view    *kube.View[atoll.Pool]
	// peak is the most memory that the hub had before its restart.
	peak float64
}

// Hub measures the real hub, with simulated agents, at a percentage of the full size.
func Hub(ctx context.Context, f *fleet.Fleet, percent int, out *report.Report) error {
	h := &hubRun{Fleet: f, agents: make([]*simulated, fullMembers*percent/100), pools: fullPools * percent / 100}
	h.sheet = sheet{out, fmt.Sprintf("%d members, %d Pools", len(h.agents), h.pools)}
	for _, step := range []func(context.Context) error{h.start, h.place, h.rest, h.busy, h.restart, h.fail, h.silence, h.memory} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (h *hubRun) start(ctx context.Context) error {
	if err := h.Install(ctx, fleet.Hub); err != nil {
		return err
	}
	for _, process := range append(h.Gateways(), fleet.Hub) {
		if err := h.Start(ctx, process); err != nil {
			return err
		}
	}
	clusters, err := kube.OfFleet(ctx, h.Fleet, namespace)
	if err != nil {
		return err
	}
	h.cluster, h.traffic = clusters[0], &traffic{}
	if h.view, err = kube.Watch(ctx, h.cluster.Pools(namespace).Collection, nil); err != nil {
		return err
	}
	config, err := h.Config(fleet.Hub)
	if err != nil {
		return err
	}
	points, err := caller.Points(ctx, config, len(h.Gateways()))
	if err != nil {
		return err
	}
	config.Dial = h.traffic.dial
	return kube.Each(ctx, len(h.agents), parallelWrites, func(_ context.Context, i int) (err error) {
		h.agents[i], err = join(ctx, config, fleet.Member(i+1), points)
		return err
	})
}

func whole(pool *atoll.Pool) bool {
	return pool.Status.ObservedGeneration == pool.Generation && pool.Status.ReadyReplicas == pool.Spec.GetReplicas() && pool.Status.Replicas == pool.Status.ReadyReplicas
}

func (h *hubRun) place(ctx context.Context) error {
	used, err := h.meter(ctx, func() error {
		if err := kube.Each(ctx, h.pools, parallelWrites, func(ctx context.Context, i int) error {
			var members []string
			for j := range poolMembers {
				members = append(members, h.agents[(i+j)%len(h.agents)].name)
			}
			return h.cluster.Pools(namespace).Create(ctx, kube.NewPool(fmt.Sprintf("pool-%d", i), poolReplicas, "10m", members...))
		}); err != nil {
			return err
		}
		return h.view.Await(ctx, "whole Pools", h.pools, whole)
	})
	pools := float64(h.pools)
	h.Add(
		h.row("Hub: place all Pools", used.seconds, "s"),
		h.row("Hub: CPU to place a Pool", 1000*used.hubCPU/pools, "ms"),
		h.row("Hub: its writes to place a Pool", used.hubWrites/pools, ""),
	)
	return err
}

func (h *hubRun) rest(ctx context.Context) error {
	time.Sleep(3 * beatEvery) // The last reports come, and the hub looks at them.
	used, err := h.meter(ctx, func() error { time.Sleep(meterFor); return nil })
	h.Add(h.row("Hub at rest: CPU", 100*used.hubCPU/used.seconds, "% of a core"), h.row("Hub at rest: its writes", used.hubWrites, "").AtMost(0))
	h.perMember("at rest", used, 0.25)
	return err
}

// busy has pods of others come and go on every node, every second.
func (h *hubRun) busy(ctx context.Context) error {
	for _, agent := range h.agents {
		agent.setBusy(true)
	}
	used, err := h.meter(ctx, func() error { time.Sleep(meterFor); return nil })
	for _, agent := range h.agents {
		agent.setBusy(false)
	}
	h.perMember("busy", used, 0.5)
	return err
}

func (h *hubRun) perMember(state string, used consumption, mostWrites float64) {
	per := used.seconds * float64(len(h.agents))
	title := "Per member, " + state + ": "
	h.Add(
		h.row(title+"writes", used.writes/per, "a second").AtMost(mostWrites),
		h.row(title+"traffic", used.bytes/per, "bytes a second"),
		h.row(title+"hub CPU", 1000*used.hubCPU/per, "millicores"),
		h.row(title+"API server and etcd CPU", 1000*used.serverCPU/per, "millicores"),
	)
}

// restart times the hub from its start until it has acted on a change that was made to the last Pool while it was down.
func (h *hubRun) restart(ctx context.Context) error {
	time.Sleep(2 * beatEvery) // The members that were busy report where their room has come to rest.
	before, err := usage.Of(ctx, h.Fleet, fleet.Hub)
	if h.peak = before.Peak; err != nil {
		return err
	}
	last := fmt.Sprintf("pool-%d", h.pools-1)
	if err := errors.Join(h.Kill(ctx, fleet.Hub), h.cluster.Pools(namespace).Patch(ctx, last, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, poolReplicas+poolMembers))); err != nil {
		return err
	}
	start := time.Now()
	if err := h.Start(ctx, fleet.Hub); err != nil {
		return err
	}
	if err := h.view.Await(ctx, "resized Pool", 1, func(p *atoll.Pool) bool { return p.Status.DesiredReplicas > poolReplicas }); err != nil {
		return err
	}
	h.Add(h.row("Hub: at work again after a restart", time.Since(start).Seconds(), "s").AtMost(20))
	return h.settle(ctx)
}

// settle returns once every Pool is whole, and the hub has placed none for a while.
func (h *hubRun) settle(ctx context.Context) error {
	last := -1.0
	return errors.Join(h.view.Await(ctx, "whole Pools", h.pools, whole), kube.Poll(ctx, "the hub to come to rest", beatEvery, func() (bool, error) {
		passes, err := h.passes(ctx)
		same := passes == last
		last = passes
		return same, err
	}))
}

// silence counts the passes of placement that one member's falling silent costs, and its return. Few Pools select that member.
func (h *hubRun) silence(ctx context.Context) error {
	agent, selecting := h.agents[0], h.pools*poolMembers/len(h.agents)
	unreachable := func(p *atoll.Pool) bool {
		return slices.ContainsFunc(p.Status.Members, func(m atoll.PoolMember) bool { return m.Reason == atoll.ReasonMemberUnreachable })
	}
	if err := h.settle(ctx); err != nil {
		return err
	}
	for i, what := range []string{"falls silent", "connects"} {
		before, beforeErr := h.passes(ctx)
		agent.silent.Store(i == 0)
		if err := errors.Join(beforeErr, h.view.Await(ctx, "Pools that miss the member", selecting*(1-i), unreachable), h.settle(ctx)); err != nil {
			return err
		}
		after, err := h.passes(ctx)
		if err != nil {
			return err
		}
		h.Add(h.row(fmt.Sprintf("Hub: passes when a member of %d Pools %s", selecting, what), after-before, ""))
	}
	return nil
}

func (h *hubRun) memory(ctx context.Context) error {
	hub, hubErr := usage.Of(ctx, h.Fleet, fleet.Hub)
	gateway, err := usage.Of(ctx, h.Fleet, h.Gateways()[0])
	h.Add(h.row("Hub: peak memory", max(h.peak, hub.Peak), "MiB").AtMost(600), h.row("A replica of the gateway: peak memory", gateway.Peak, "MiB"))
	return errors.Join(hubErr, err)
}

// fail has several members fail in turn, none of which share a Pool. One failure alone says little, since the API server's
// speed varies from one to the next.
func (h *hubRun) fail(ctx context.Context) error {
	var seconds report.Samples
	for i := range failures {
		took, err := h.failOne(ctx, h.agents[(failures+i)*len(h.agents)/(2*failures)])
		if err := errors.Join(err, h.settle(ctx)); err != nil {
			return err
		}
		seconds = append(seconds, took.Seconds())
	}
	const title = "Hub: a failed member's Pools divided again"
	h.Add(h.row(title, seconds.Percentile(100), "s").AtMost(2), h.row(title+", median", seconds.Percentile(50), "s"))
	return nil
}

// failOne times the hub from before a member reports that its nodes have failed until all its Pools are placed elsewhere.
func (h *hubRun) failOne(ctx context.Context, failing *simulated) (time.Duration, error) {
	start := time.Now()
	if err := failing.fail(ctx); err != nil {
		return 0, err
	}
	err := h.view.Await(ctx, "Pools that count on the failed member", 0, func(p *atoll.Pool) bool {
		return p.Status.UnplacedReplicas > 0 || slices.ContainsFunc(p.Status.Members, func(m atoll.PoolMember) bool { return m.Name == failing.name && m.Desired > 0 })
	})
	return time.Since(start), err
}
