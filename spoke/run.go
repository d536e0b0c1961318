// Package spoke is the agent: what runs for each member, in it or beside the hub. It is not part of Atoll's Go API.
package spoke

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/spoke/provider"
)

// Options configure an agent.
type Options struct {
	// Config reaches the cluster that the agent runs in: its member, or the hub if it is hosted.
	Config  *rest.Config
	Process process.Options
	// Admit holds patterns of namespaces that are admitted without a label.
	Admit []string

	// Member and HubKubeconfig are for an agent in its member.
	Member, HubKubeconfig string
	// Members makes the agent hosted. It adds to the manager whatever sets and removes members.
	Members func(manager.Manager, *provider.Provider) error
}

// hostedMembers is how many members of a hosted agent can hang with every worker taken before another is delayed.
const hostedMembers = 32

// Run runs an agent until ctx ends.
func Run(ctx context.Context, o Options) error {
	return o.Process.Run(ctx, o.Config, "atoll-agent-leader", func(local manager.Manager) (func(context.Context) error, error) {
		members := provider.New(o.dial)
		mgr, err := mcmanager.WithMultiCluster(local, members)
		if err != nil {
			return nil, err
		}
		scale := 1
		if o.Members != nil {
			scale, err = hostedMembers, o.Members(local, members)
		} else {
			members.Set(o.Member, provider.Connection{Config: o.Config})
		}
		if err != nil {
			return nil, err
		}
		for i, loop := range New(Config{}, control.RealEnv(nil), nil).All {
			if err := addController(mgr, i, loop.Name, loop.Workers*scale); err != nil {
				return nil, fmt.Errorf("add controller %s: %w", loop.Name, err)
			}
		}
		return mgr.Start, process.ReadyWhen(local, func() bool {
			_, err := members.Get(ctx, multicluster.ClusterName(o.Member))
			return o.Members != nil || err == nil
		})
	})
}

// addController adds the controller that runs one of the loops for every member.
func addController(mgr mcmanager.Manager, index int, name string, workers int) error {
	c, err := mccontroller.New(name, mgr, process.ControllerOptions(name, workers, func(ctx context.Context, req mcreconcile.Request) error {
		cl, _ := mgr.GetCluster(ctx, req.ClusterName)
		member, engaged := cl.(*engagedMember)
		if !engaged {
			return nil // Engaging a member wakes everything that it has.
		}
		ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", req.ClusterName.String()))
		return member.run(process.WithKey(ctx, req.NamespacedName), index, req.NamespacedName)
	}))
	if err != nil {
		return err
	}
	return c.MultiClusterWatch(loopSource(index))
}

// loopSource feeds a controller with the wake-ups of the loop at this index, for each member that is engaged.
type loopSource int

// ForCluster implements multicluster-runtime's Source.
func (index loopSource) ForCluster(name multicluster.ClusterName, cl cluster.Cluster) (source.TypedSource[mcreconcile.Request], bool, error) {
	member, ok := cl.(*engagedMember)
	return source.TypedFunc[mcreconcile.Request](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[mcreconcile.Request]) error {
		member.agent.All[index].Attach(process.Queue[mcreconcile.Request]{Requests: queue, Request: func(key control.Key) (req mcreconcile.Request) {
			req.NamespacedName, req.ClusterName = key, name
			return req
		}})
		return nil
	}), ok, nil
}
