package harness

import (
	"fmt"
	"strings"
	"time"
)

// WaitOnlyHeartbeats waits for a spell in which Atoll writes nothing but heartbeats, in Leases and AccessPoints, on any cluster.
// It needs the local fleet.
func (e *Env) WaitOnlyHeartbeats() {
	e.T.Helper()
	f := e.Local()
	// The quiet spell is longer than a heartbeat's period, and starts again after any other write.
	const quiet = 6 * time.Second
	since, last := time.Now(), "none"
	e.Eventually("a spell with only heartbeats", func() error {
		now := time.Now()
		for _, c := range e.Clusters() {
			writes, err := f.Writes(c.Name, since)
			e.Must(err)
			for write := range writes {
				if strings.Contains(write.User, "atoll") && write.Resource != "leases" && write.Resource != "accesspoints" {
					since, last = now, fmt.Sprint(c.Name, write)
				}
			}
		}
		if now.Sub(since) < quiet {
			time.Sleep(quiet / 4) // Each look reads the whole audit logs.
			return fmt.Errorf("the last other write was %s", last)
		}
		return nil
	})
}
