package spoke

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/spoke/internal/suspicion"
)

const (
	// askAgain is how often the agent checks whether it may read the nodes' Leases, and askSoon how often while it gets no answer.
	askAgain = 30 * time.Second
	askSoon  = time.Second
)

// watchNodeLeases returns a member's Leases, and keeps them current until ctx ends.
func watchNodeLeases(ctx context.Context, member *process.Connection) *suspicion.Leases {
	leases := suspicion.NewLeases(clock.RealClock{})
	go feedWhileAllowed(ctx, member, leases, func(ctx context.Context) { member.Feed(ctx, []control.Feed{leases.Table}) })
	return leases
}

// feedWhileAllowed runs feed for as long as the agent has the right to read the Leases. The right is optional, and the member's
// administrator may give it or take it away at any time, so nothing waits for it and no flag announces it.
func feedWhileAllowed(ctx context.Context, member client.Reader, leases *suspicion.Leases, feed func(context.Context)) {
	var stop func()
	for refused := false; ; {
		_, kind, options := leases.Table.Watches()
		pause := askAgain
		switch err := list(ctx, member, kind, options...); {
		case err == nil && stop == nil:
			stop, refused = start(ctx, feed), false
		case apierrors.IsForbidden(err) && !refused:
			log.FromContext(ctx).Info("Dead nodes are seen only once they are NotReady, since the agent may not read their Leases: " +
				"give --node-leases to atoll join or atoll install --member, or set agent.nodeLeases in the chart")
			if refused = true; stop != nil {
				stop()
				leases.Forget()
				stop = nil
			}
		case stop == nil && !refused:
			pause = askSoon
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// start runs a function in the background. The function that it returns cancels it, and waits until it has returned.
func start(ctx context.Context, run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() { cancel(); running.Wait() }
}
