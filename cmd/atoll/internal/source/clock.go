package source

import (
	"net/http"
	"sync/atomic"
	"time"
)

// serverClock learns the API server's time from the Date of its answers, to within about a second.
type serverClock struct {
	// ahead is how many nanoseconds the API server's clock is ahead of this machine's.
	ahead atomic.Int64
}

// Now is the time on the API server's clock, as of its last answer. Before any, it is this machine's time.
func (c *serverClock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

func (c *serverClock) wrap(next http.RoundTripper) http.RoundTripper { return dateReader{next, c} }

type dateReader struct {
	next  http.RoundTripper
	clock *serverClock
}

// RoundTrip implements http.RoundTripper.
func (d dateReader) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		// A Date is cut to whole seconds, so a small difference says nothing about the clocks.
		ahead := time.Until(date)
		if ahead.Abs() < 2*time.Second {
			ahead = 0
		}
		d.clock.ahead.Store(int64(ahead))
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (d dateReader) WrappedRoundTripper() http.RoundTripper { return d.next }
