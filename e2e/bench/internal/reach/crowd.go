package reach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/caller"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
	claims "github.com/atoll-dev/atoll/pkg/client"
)

const (
	agents, streamsEach = 200, 5
	// Each stream carries so much in each direction, so many times over, while all are open.
	echoed, echoes = 64 << 10, 5
	atOnce         = 16
)

// Crowd measures the memory of one new replica of the gateway, with simulated agents that echo what their streams send.
// Each has a Claim, and each Claim a client with a session of its own. It stops the hub, so it comes last.
func (b *Bench) Crowd(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	gateway := b.fleet.Gateways()[0]
	for _, process := range append(b.fleet.Gateways(), fleet.Hub) {
		if err := b.fleet.Stop(ctx, process); err != nil {
			return err
		}
	}
	if err := b.fleet.Start(ctx, gateway); err != nil {
		return err
	}
	points, err := caller.Points(ctx, b.hubConfig, 1)
	if err != nil {
		return err
	}
	conns := make([]net.Conn, agents*streamsEach)
	if err := kube.Each(ctx, agents, atOnce, func(_ context.Context, i int) error {
		name := fmt.Sprintf("crowd-%d", i)
		if err := b.simulate(ctx, name, &points[0]); err != nil {
			return err
		}
		claim, err := b.pretend(ctx, name)
		for j := 0; j < streamsEach && err == nil; j++ {
			conns[i*streamsEach+j], err = claim.Dial(ctx, claims.Target{}, 1)
		}
		return err
	}); err != nil {
		return err
	}
	if err := kube.Each(ctx, echoes*len(conns), atOnce, func(_ context.Context, i int) error {
		conn, data := conns[i%len(conns)], make([]byte, echoed)
		_, writeErr := conn.Write(data)
		_, err := io.ReadFull(conn, data)
		return errors.Join(writeErr, err)
	}); err != nil {
		return err
	}
	used, err := usage.Of(ctx, b.fleet, gateway)
	b.out.Add(report.Row{
		Measure: "The gateway's peak memory", Subject: fmt.Sprintf("%d agents, %d streams", agents, len(conns)), Value: used.Peak, Unit: "MiB",
	}.AtMost(200))
	return err
}

// simulate connects an agent of a new member.
func (b *Bench) simulate(ctx context.Context, member string, point *work.AccessPoint) error {
	agent, err := caller.New(member)
	if err != nil {
		return err
	}
	if err := errors.Join(b.hub.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: member}}), b.hub.Create(ctx, agent.Lease())); err != nil {
		return err
	}
	return agent.Dial(ctx, b.hubConfig, point)
}

// pretend makes a Claim that shows a pod on the member of its own name, and a new client for it.
func (b *Bench) pretend(ctx context.Context, name string) (*claims.Claim, error) {
	object := &atoll.Claim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: atoll.ClaimSpec{Pool: pool}}
	if err := b.hub.Create(ctx, object); err != nil {
		return nil, err
	}
	object.Status = b.claim.Object().Status
	object.Status.Replicas[0].Member = name
	user, err := claims.New(b.hubConfig, namespace)
	if err := errors.Join(err, b.hub.Status().Update(ctx, object)); err != nil {
		return nil, err
	}
	return user.Get(ctx, name)
}
