package scale

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/internal/scrape"
)

// traffic counts the bytes that connections carry, both ways and with TLS.
type traffic struct{ atomic.Int64 }

func (t *traffic) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return counted{conn, t}, nil
}

type counted struct {
	net.Conn
	*traffic
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.Add(int64(n))
	return n, err
}

func (c counted) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return c.Conn.Write(p)
}

// consumption is what the hub's cluster has used.
type consumption struct {
	seconds, hubCPU, serverCPU, bytes float64
	// hubWrites are the hub's own, and writes are everybody's. Both leave out the renewals of the leader's Lease.
	hubWrites, writes float64
}

// meter returns what is used while do runs.
func (h *hubRun) meter(ctx context.Context, do func() error) (used consumption, err error) {
	read := func(sign float64) error {
		hub, hubErr := usage.Of(ctx, h.Fleet, fleet.Hub)
		server, serverErr := usage.Of(ctx, h.Fleet, fleet.Component(fleet.Hub, fleet.APIServer))
		etcd, err := usage.Of(ctx, h.Fleet, fleet.Component(fleet.Hub, "etcd"))
		used.hubCPU += sign * hub.CPU
		used.serverCPU += sign * (server.CPU + etcd.CPU)
		used.bytes += sign * float64(h.traffic.Load())
		return errors.Join(hubErr, serverErr, err)
	}
	start := time.Now()
	if err := errors.Join(read(-1), do(), read(1)); err != nil {
		return used, err
	}
	end := time.Now()
	used.seconds = end.Sub(start).Seconds()

	all, err := h.WritesBetween(fleet.Hub, start, end)
	for write, count := range all {
		if write.User == fleet.HubUser && write.Resource == "leases" {
			continue
		}
		if used.writes += float64(count); write.User == fleet.HubUser {
			used.hubWrites += float64(count)
		}
	}
	return used, err
}

// passes returns how many passes of placement the hub has made since it started.
func (h *hubRun) passes(ctx context.Context) (float64, error) {
	metrics, err := scrape.Process(ctx, h.Fleet, fleet.Hub)
	return metrics.Sum("controller_runtime_reconcile_total", "controller", "placement"), err
}
