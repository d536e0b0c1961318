package ledger_test

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/sim/apiserver"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
)

func TestOnlyRecentFailuresDelayAnOpening(t *testing.T) {
	for quiet, atOnce := range map[time.Duration]bool{time.Second: false, time.Minute: true} {
		clock, env, failing := clocktesting.NewFakeClock(time.Now()), control.RealEnv(nil), true
		env.Clock = clock
		server := apiserver.New(clock.Now, uuid.NewUUID)
		s := ledger.NewStore(env, apiserver.NewClient(func(_ context.Context, r apiserver.Request) (client.Object, error) {
			if failing {
				return nil, errors.New("the API server is away")
			}
			return r.Serve(server)
		}), &work.Share{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "s", UID: "u"}}, func(context.Context, []ledger.Change) {})
		opens := func(after time.Duration, fails bool) bool {
			clock.Step(after)
			failing = fails
			s.Doubt(0)
			_, err := s.Open(t.Context())
			return err == nil
		}

		for range 12 {
			opens(5*time.Second, true)
		}
		if !opens(5*time.Second, false) || opens(quiet, true) {
			t.Fatal("an opening did not follow the API server")
		}
		if got := opens(0, false); got != atOnce {
			t.Errorf("after %v without a failure, the next was retried at once: %t", quiet, got)
		}
	}
}
