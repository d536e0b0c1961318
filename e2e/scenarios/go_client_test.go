package scenarios

import (
	"context"
	"errors"
	"testing"
	"time"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/internal/harness"
	"github.com/atoll-dev/atoll/pkg/client"
)

func TestTheGoClientFollowsAClaimThroughItsLife(t *testing.T) {
	for _, side := range []string{"hub", "member"} {
		t.Run(side, func(t *testing.T) {
			e := harness.Shared(t)
			m := e.Members[0]
			c := map[string]*harness.Cluster{"hub": e.Hub, "member": m}[side]
			e.CreatePool("warm", 1, harness.On(m))
			e.WaitPoolReady("warm")
			ctx, cancel := context.WithTimeout(e.Ctx, 2*harness.Patience)
			defer cancel()
			is := func(err, want error) {
				t.Helper()
				if !errors.Is(err, want) {
					e.Fatalf("got %v, want %v", err, want)
				}
			}
			claims, err := client.New(c.Config, e.Namespace)
			e.Must(err)

			claim, err := claims.Acquire(ctx, client.Request{Spec: atoll.ClaimSpec{Pool: "warm", TTL: harness.Duration(time.Hour)}})
			e.Must(err)
			before := claim.Object().Status
			e.Must(claim.Extend(ctx, time.Hour))
			e.Must(harness.Equal(claim.Object().Status.ExpiresAt.Sub(before.ExpiresAt.Time), time.Hour))

			_, pod := e.PodOf(before.Replicas[0])
			e.Must(m.Delete(ctx, pod))
			is(claim.Watch(ctx), client.ErrLost)
			e.Must(claim.Wait(ctx))
			_, successor := e.PodOf(claim.Object().Status.Replicas[0])
			e.Must(harness.Equal(claim.Addresses(), []string{successor.Status.PodIP}))

			patient, giveUp := context.WithCancel(ctx)
			defer giveUp()
			_, err = claims.Acquire(patient, client.Request{Spec: atoll.ClaimSpec{Pool: "warm"}, Progress: func(s atoll.ClaimStatus) {
				if s.Conditions[0].Reason == atoll.ReasonPoolExhausted {
					giveUp()
				}
			}})
			is(err, client.ErrExhausted)

			urgent, err := claims.Acquire(ctx, client.Request{Spec: atoll.ClaimSpec{Pool: "warm", Priority: 1, PreemptionPolicy: atoll.PreemptLowerPriority}})
			e.Must(err)
			is(claim.Watch(ctx), client.ErrPreempted)
			e.Must(urgent.Release(ctx))
			e.Must(claim.Wait(ctx))
			e.Must(claim.Release(ctx))
			is(claim.Watch(ctx), client.ErrReleased)
		})
	}
}
