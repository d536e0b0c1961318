package scenarios

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/atoll-dev/atoll/e2e/demo"
	"github.com/atoll-dev/atoll/e2e/fleet"
	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestDemoShowsBothRecoveries(t *testing.T) {
	e := h.Exclusive(t)
	f := e.Local()
	t.Cleanup(func() {
		_, err := f.RestoreNodes(e.Ctx, fleet.Member(2), fleet.All)
		e.Must(err)
	})
	var out strings.Builder
	err := (&demo.Demo{Fleet: f, Namespace: e.Namespace, Out: &out, Patience: h.Patience}).Run(e.Ctx)
	t.Log(out.String())
	e.Must(err)
	e.Must(mentionsAll(out.String(), "NodesNotReady", "Recovery took", "3 of 3 bound, 1 lost", "whole again", "Hello from sandboxes-"))
}

func TestDemoFailsWhenNothingHappens(t *testing.T) {
	e := h.Exclusive(t)
	f := e.Local()
	e.Break(h.Paused, e.Hub)
	err := (&demo.Demo{Fleet: f, Namespace: e.Namespace, Out: t.Output(), Patience: time.Second}).Run(e.Ctx)
	e.Must(mentionsAll(fmt.Sprint(err), "step 1 of the demo did not finish"))
}
