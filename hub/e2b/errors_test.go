package e2b

import (
	"net/http"
	"testing"

	"github.com/atoll-dev/atoll/pkg/wire"
)

func TestASandboxIsGoneWhoeverLearnsItFirst(t *testing.T) {
	for reason, want := range map[wire.Reason]int{
		wire.Lost: statusGone, wire.Released: statusGone, wire.NotHeld: statusGone,
		wire.Cut: http.StatusServiceUnavailable, wire.NoAccess: http.StatusForbidden,
	} {
		if got := asAPIError(wire.Errorf(reason, "refused")).Code; got != want {
			t.Errorf("%s gives %d, want %d", reason, got, want)
		}
	}
}
