package tunnel

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/wire"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica/replicatest"
)

func reasonOf(err error) wire.Reason {
	if err == nil {
		return ""
	}
	return wire.AsError(err).Reason
}

func TestOnlyTheHolderGetsIn(t *testing.T) {
	type change func(*snapshot, *work.Replica)
	state := func(to work.ReplicaState) change { return func(_ *snapshot, r *work.Replica) { r.State = to } }
	unheld := func(to work.ReplicaState) change {
		return func(_ *snapshot, r *work.Replica) { r.State, r.Holder = to, nil }
	}
	for name, test := range map[string]struct {
		change change
		// The reasons with which the Claim's stream is refused, and the Pool's.
		claim, pool wire.Reason
	}{
		"held":                      {state(work.Held), "", wire.NotHeld},
		"idle":                      {unheld(work.Idle), wire.NotHeld, ""},
		"to be reused":              {unheld(work.Cleaning), wire.NotHeld, ""},
		"given up by a shrink":      {state(work.Released), wire.NotHeld, wire.NotHeld},
		"completed":                 {state(work.Completed), wire.Ended, wire.NotHeld},
		"lost":                      {state(work.Lost), wire.Lost, wire.NotHeld},
		"preempted":                 {func(_ *snapshot, r *work.Replica) { r.State, r.Reservation = work.Evicting, &work.Reservation{} }, wire.Preempted, wire.NotHeld},
		"replaced in its group":     {func(_ *snapshot, r *work.Replica) { r.Pods[0] = work.Pod{Attempt: 1} }, wire.Lost, wire.NotHeld},
		"a pod of the same name":    {func(s *snapshot, _ *work.Replica) { s.pod.UID = "other" }, wire.Lost, wire.NotHeld},
		"another Claim's":           {func(s *snapshot, _ *work.Replica) { s.route.Spec.Claim.UID = "other" }, wire.NotHeld, wire.NotHeld},
		"a route of the same name":  {func(s *snapshot, _ *work.Replica) { s.route.UID = "other" }, wire.NotHeld, wire.NotHeld},
		"a route that is withdrawn": {func(s *snapshot, _ *work.Replica) { s.route = nil }, wire.NotHeld, wire.NotHeld},
		"a local Claim's":           {func(_ *snapshot, r *work.Replica) { r.Holder.Routed = false }, wire.NotHeld, wire.NotHeld},
		"on a page that was lost":   {func(s *snapshot, _ *work.Replica) { s.book = ledger.NewBook(nil, 1, true) }, wire.NotHeld, wire.NotHeld},
		"removed, and stopping":     {func(s *snapshot, _ *work.Replica) { s.book.Pages[0].Spec.Replicas = nil }, wire.NotHeld, ""},
		"with no Ledger":            {func(s *snapshot, _ *work.Replica) { s.book = nil }, wire.NotHeld, wire.NotHeld},
		"not Atoll's":               {func(s *snapshot, _ *work.Replica) { s.share = nil }, wire.NotHeld, wire.NotHeld},
		"idle, of an earlier Pool":  {func(s *snapshot, r *work.Replica) { r.Holder, s.share.Spec.Pool.UID = nil, "other" }, wire.NotHeld, wire.NotHeld},
		"with no access":            {func(s *snapshot, _ *work.Replica) { s.share.Spec.Access = nil }, wire.NoAccess, wire.NoAccess},
		"no longer admitted":        {func(s *snapshot, _ *work.Replica) { s.obstacle = &work.Obstacle{} }, wire.NoAccess, wire.NoAccess},
	} {
		share := replicatest.New(replicatest.Group(), 1)
		record := share.Add(1)
		replicatest.Hold("route", 0, record)
		record.Holder.Routed, share.Share.Spec.Pool.UID, share.Share.Spec.Access = true, "pool", &atoll.Access{Logs: true}
		s := snapshot{pod: share.Pods[record.Serial][0], share: share.Share, book: share.Book(), route: &work.ClaimRoute{}}
		s.route.UID, s.route.Spec.Claim.UID = "route", "claim"
		test.change(&s, s.book.Find(record.Serial))
		claim, pool := judge(&wire.Request{Kind: wire.Logs, Claim: "job", UID: "claim"}, s), judge(&wire.Request{Kind: wire.Logs, Pool: "pool", UID: "pool"}, s)
		if reasonOf(claim) != test.claim || reasonOf(pool) != test.pool {
			t.Errorf("%s: the Claim got %v and the Pool %v, want %q and %q", name, claim, pool, test.claim, test.pool)
		}
	}
}

func TestNoBytePassesAfterAReleaseOrATakeover(t *testing.T) {
	for _, cause := range []wire.Reason{"", wire.Released, wire.NotConnected} {
		ctx, cancel := context.WithCancelCause(t.Context())
		if cause == wire.Released {
			cancel(wire.Errorf(cause, "released"))
		}
		var output bytes.Buffer
		g := gate{ctx: ctx, leading: func() bool { return cause != wire.NotConnected }, r: strings.NewReader("in"), w: &output}
		input, readErr := io.ReadAll(g)
		_, writeErr := io.WriteString(g, "out")
		if passed := string(input) + output.String(); reasonOf(readErr) != cause || reasonOf(writeErr) != cause || (passed == "inout") != (cause == "") || cause != "" && passed != "" {
			t.Errorf("%q: %q passed, with %v and %v", cause, passed, readErr, writeErr)
		}
		cancel(nil)
	}
}

func TestStreamsAreLimitedForEachClaimAndMember(t *testing.T) {
	s := &Server{member: &cluster.Member{}, streams: map[types.UID]int{}}
	for claim := range wire.MaxMemberStreams/wire.MaxClaimStreams + 1 {
		opened := 0
		for r := (&wire.Request{UID: types.UID(fmt.Sprint(claim))}); s.count(t.Context(), r) == nil; {
			opened++
		}
		if want := min(wire.MaxClaimStreams, wire.MaxMemberStreams-claim*wire.MaxClaimStreams); opened != want {
			t.Errorf("Claim %d opened %d streams, want %d", claim, opened, want)
		}
	}
}

func TestOnlyTheKubeletsWordIsAnExitCode(t *testing.T) {
	const failure = `{"status":"Failure","reason":"NonZeroExitCode","details":{"causes":[{"reason":"ExitCode","message":"%s"}]}}`
	for status, want := range map[string]string{
		`{"status":"Success"}`: "0 ", fmt.Sprintf(failure, "137"): "137 ", fmt.Sprintf(failure, "0"): "0 Failed", fmt.Sprintf(failure, "256"): "0 Failed",
		`{"status":"Failure","message":"no such file"}`: "0 Failed", `{}`: "0 Failed", `{"status":"Succ`: "0 Cut", "": "0 Cut",
	} {
		for _, muchInput := range []bool{false, true} {
			code, err := exitCode([]byte(status), muchInput)
			if fmt.Sprint(code, " ", reasonOf(err)) != want {
				t.Errorf("%s: got %d and %v, want %s", status, code, err, want)
			}
			if blamed := strings.Contains(fmt.Sprint(err), "input unread"); blamed != (muchInput && want == "0 Cut") {
				t.Errorf("%s with much input %t: got %v", status, muchInput, err)
			}
		}
	}
}
