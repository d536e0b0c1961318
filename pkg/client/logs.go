package client

import (
	"context"
	"io"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// LogOptions choose a container's log, and how much of it.
type LogOptions struct {
	Target
	// Follow goes on until the container ends. Previous reads the log of its last run before this one.
	Follow, Previous bool
	// Tail is how many lines from the end to start at. Left out, all is read.
	Tail *int64
}

func (o *LogOptions) open(ctx context.Context, g *gateway, r wire.Request) (io.ReadCloser, error) {
	r.Follow, r.Previous, r.Tail = o.Follow, o.Previous, o.Tail
	s, err := g.open(ctx, r)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Logs returns the log of a pod that the Claim holds, until ctx ends. A log that is cut ends with an error, not with io.EOF.
func (c *Claim) Logs(ctx context.Context, o LogOptions) (io.ReadCloser, error) {
	return o.open(ctx, c.client.gateway, c.request(wire.Logs, o.Target))
}

// PoolLogs is Logs for a Pool's pod that nobody holds: the first of PoolPods that the options allow. The log is cut when
// the pod is bound.
func (c *Client) PoolLogs(ctx context.Context, pool string, o LogOptions) (io.ReadCloser, error) {
	return o.open(ctx, c.gateway, wire.Request{Kind: wire.Logs, Pool: pool, Replica: o.Replica, Pod: o.Pod, Container: o.Container})
}

// PoolPod is a pod that nobody holds.
type PoolPod struct {
	Name, Member string
	// Troubled is set if it is not Ready, or a container of it has restarted.
	Troubled bool
}

// PoolPods returns up to 64 of a Pool's pods that nobody holds, the troubled first, or an error if there is none.
// Members that do not answer within three seconds are left out.
func (c *Client) PoolPods(ctx context.Context, pool string) ([]PoolPod, error) {
	s, err := c.gateway.open(ctx, wire.Request{Kind: wire.Pods, Pool: pool})
	if err != nil {
		return nil, err
	}
	defer func() { _ = s.Close() }()
	listed, err := wire.Decode[[]wire.Pod](s)
	pods := make([]PoolPod, len(listed))
	for i, pod := range listed {
		pods[i] = PoolPod(pod)
	}
	return pods, err
}
