package process

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"
)

// leaseDuration is how long a standby waits, from the last renewal that it saw, before it takes over.
const leaseDuration = 15 * time.Second

var errNotLeading = errors.New("this process may no longer be the leader")

// fence is a leader's lock that knows until when no other process can have taken it. Leader election alone would let a
// leader that was paused work on for ten seconds, from caches as old as the pause.
type fence struct {
	resourcelock.Interface
	clock clock.PassiveClock
	until atomic.Pointer[time.Time]
}

// Create implements resourcelock.Interface.
func (f *fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(record, func() error { return f.Interface.Create(ctx, record) })
}

// Update implements resourcelock.Interface.
func (f *fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(record, func() error { return f.Interface.Update(ctx, record) })
}

func (f *fence) renew(record resourcelock.LeaderElectionRecord, write func() error) error {
	if record.HolderIdentity == "" {
		// The leader is giving its Lease up, so a standby may take over at once.
		f.until.Store(nil)
		return write()
	}
	until := f.clock.Now().Add(leaseDuration)
	err := write()
	if err == nil {
		f.until.Store(&until)
	}
	return err
}

func (f *fence) open() bool {
	until := f.until.Load()
	return until != nil && f.clock.Now().Before(*until)
}

// leaderTransport is under every client of a process but that of its Lease, and keeps two leaders' work apart:
//
//  1. A write is refused unless the fence is open.
//  2. A list is consistent. Where lists cannot be streamed, client-go's Reflector asks for resourceVersion 0, and an API
//     server that lags may then answer with a state from before the former leader's last write.
type leaderTransport struct {
	next http.RoundTripper
	// fence is nil without leader election.
	fence *fence
}

// RoundTrip implements http.RoundTripper.
func (t leaderTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && t.fence != nil && !t.fence.open() {
		if r.Body != nil {
			_ = r.Body.Close()
		}
		return nil, errNotLeading
	}
	if query := r.URL.Query(); query.Has("resourceVersion") && !query.Has("resourceVersionMatch") && !query.Has("watch") {
		query.Del("resourceVersion")
		r = r.Clone(r.Context())
		r.URL.RawQuery = query.Encode()
	}
	return t.next.RoundTrip(r)
}
