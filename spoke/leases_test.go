package spoke

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/spoke/internal/suspicion"
)

// answering gives each list the next answer.
type answering struct {
	client.Reader
	answers chan error
}

func (a answering) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return <-a.answers
}

func TestNodeLeasesAreWatchedJustWhileTheAgentHasTheRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		member, leases := answering{answers: make(chan error)}, suspicion.NewLeases(clock.RealClock{})
		defer close(member.answers)
		go feedWhileAllowed(t.Context(), member, leases, func(ctx context.Context) {
			if err := leases.Table.Replace([]any{&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "node"}}}, "1"); err != nil {
				t.Error(err)
			}
			<-ctx.Done()
		})
		away, forbidden := errors.New("connection refused"), apierrors.NewForbidden(coordinationv1.Resource("leases"), "", errors.New("no right"))
		for i, step := range []struct {
			answer error
			waited time.Duration
			leases int
		}{{away, 0, 0}, {forbidden, askSoon, 0}, {nil, askAgain, 1}, {away, askAgain, 1}, {forbidden, askAgain, 0}, {nil, askAgain, 1}} {
			start := time.Now()
			member.answers <- step.answer
			synctest.Wait()
			if got := len(leases.Table.List()); got != step.leases || time.Since(start) != step.waited {
				t.Errorf("answer %d was asked for after %s and left %d Leases, want %s and %d", i, time.Since(start), got, step.waited, step.leases)
			}
		}
	})
}
