//go:build upgrade

// Package upgrade takes a busy local fleet from a release to this checkout: first the hub, then one agent at a time.
//
// The release installs its own CRDs and RBAC, and starts work that must come through untouched. While the versions are
// mixed, other Pools are claimed from and failed over. `make test-upgrade` builds each release and runs this.
package upgrade

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

var from = flag.String("upgrade.from", "", "the path of the release's atoll")

func TestMain(m *testing.M) {
	os.Exit(h.MainWith(m, func() (string, error) {
		if *from == "" {
			return "", errors.New("name a release's atoll with -upgrade.from, or run `make test-upgrade`")
		}
		return *from, nil
	}))
}

func TestUpgradeReplacesNoPodAndServesClaimsThroughout(t *testing.T) {
	e := h.Check(h.Exclusive(t))
	e.NeedMembers(3)
	current, err := fleettest.Atoll()
	e.Must(err)
	// The drained member is upgraded second, so that the two which serve new Claims differ in version for two stages.
	first, drained, last := e.Members[0], e.Members[1], e.Members[2]
	lanes := []lane{newLane(e, "forth", first, last), newLane(e, "back", last, first)}
	work := startWork(e, drained, first, last)
	resize := holdGroup(e, last)

	for i, c := range e.Clusters() {
		stage(e, "upgrade "+c.Name, func(e *h.Checked) {
			e.Must(e.Local().Upgrade(e.Ctx, c.Name, current))
			waitAgentVersions(e, current, e.Clusters()[:i+1])
			parts := map[string]func(*h.Checked){}
			for _, l := range lanes {
				parts["claim "+l.name], parts["fail over "+l.name] = l.claimAndRelease, l.failOver
			}
			e.SideBySide(parts)
			e.WaitOnlyHeartbeats()
			work.expectUntouched(e)
		})
	}
	stage(e, "finish the rollout and the drain", work.finish)
	stage(e, "add an instance in place", resize)
}

// stage runs a subtest, and ends the test if that fails.
func stage(e *h.Checked, name string, run func(*h.Checked)) {
	e.T.Helper()
	e.SideBySide(map[string]func(*h.Checked){name: run})
}

// waitAgentVersions waits until the hub shows, for each member, the version of the atoll that the member should run.
func waitAgentVersions(e *h.Checked, current string, upgraded []*h.Cluster) {
	e.T.Helper()
	for _, m := range e.Members {
		atoll := *from
		if slices.Contains(upgraded, m) {
			atoll = current
		}
		out, err := exec.CommandContext(e.Ctx, atoll, "version", "-o", "json").Output()
		e.Must(err)
		var installed struct{ Version string }
		e.Must(json.Unmarshal(out, &installed))
		e.Eventually("the hub to show the version of "+m.Name, func() error { return h.Equal(e.GetMember(m).Status.AgentVersion, installed.Version) })
		e.T.Logf("%s runs %s", m.Name, installed.Version)
	}
}
