package scenarios

import (
	"fmt"
	"testing"

	h "github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestDoctorSeesTheGatewaysAgentsAndAHubThatHasStopped(t *testing.T) {
	e := h.Exclusive(t)
	f, m := e.Local(), e.Members[0]
	connected := func(want bool) {
		e.Eventually(fmt.Sprint("every replica of the gateway to say that the agent is connected: ", want), func() error {
			for _, point := range e.AccessPoints() {
				if point.Spec.Agents.Has(m.Name) != want {
					return fmt.Errorf("%s does not", point.Name)
				}
			}
			return nil
		})
	}
	connected(true)

	// With the hub stopped, the Member still looks Connected after its agent has gone.
	e.Must(f.Stop(e.Ctx, e.Hub.Name))
	defer func() { e.Must(f.Start(e.Ctx, e.Hub.Name)) }()
	mend := e.Break(h.Killed, m)
	defer mend()
	connected(false)
	runCommand(e, e.Hub, "atoll doctor", 4, "the hub has decided nothing since", m.Name+" (0 of ", "1 check failed")
}
