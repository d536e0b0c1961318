package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/wire"
)

const (
	// The members are asked for their pods, so many at once, and those that have not answered in this time are left out.
	askedAtOnce = 64
	askPatience = 3 * time.Second
)

func (g *gateway) listPods(ctx context.Context, r wire.Request) ([]byte, error) {
	pods, err := g.unheld(ctx, &r)
	if err != nil {
		return nil, err
	}
	return wire.Encode(pods)
}

func (g *gateway) locateUnheld(ctx context.Context, r *wire.Request) (place, error) {
	pods, err := g.unheld(ctx, r)
	if err != nil {
		return place{}, err
	}
	return place{pods[0].Member, pods[0].Name}, nil
}

// unheld returns at least one of a Pool's pods that nobody holds, the troubled first, and fills in the request's UID.
// The hub knows no such pod, so the agents are asked.
func (g *gateway) unheld(ctx context.Context, r *wire.Request) ([]wire.Pod, error) {
	pool, err := read(ctx, g.pools, control.Key{Namespace: r.Namespace, Name: r.Pool}, true)
	if err := cmp.Or(err, admitPool(r, pool)); err != nil {
		return nil, err
	}
	r.UID = pool.UID
	question := wire.Request{Kind: wire.Pods, Namespace: r.Namespace, Pool: r.Pool, UID: r.UID, Replica: r.Replica, Pod: r.Pod}
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	answers := make([][]wire.Pod, len(pool.Status.Members))
	var asking errgroup.Group
	asking.SetLimit(askedAtOnce)
	for i, member := range pool.Status.Members {
		if member.Desired+member.Ready+member.Starting > 0 {
			asking.Go(func() (err error) {
				answers[i], err = g.askForPods(ctx, member.Name, question)
				return err
			})
		}
	}
	err = asking.Wait()
	pods := slices.Concat(answers...)
	if len(pods) == 0 {
		return nil, cmp.Or(err, wire.Errorf(wire.NotFound, "Pool %s has no such pod that nobody holds: a held pod's log is read through its Claim", r.Pool))
	}
	return wire.FirstPods(pods), nil
}

func (g *gateway) askForPods(ctx context.Context, member string, question wire.Request) ([]wire.Pod, error) {
	agent, err := g.agents.await(ctx, member)
	if err != nil {
		return nil, err
	}
	answer, err := wire.Open(ctx, agent, question, http.NoBody)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Close() }()
	pods, err := wire.Decode[[]wire.Pod](answer)
	for i := range pods {
		pods[i].Member = member // A member speaks only for itself.
	}
	return wire.FirstPods(pods), control.Wrap(err, "list the pods on %s", member)
}
