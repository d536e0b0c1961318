// Package spoke is the agent: what runs for each member, in it or beside the hub. It is not part of Atoll's Go API.
package spoke

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/metrics"
	"github.com/atoll-dev/atoll/pkg/process"
	"github.com/atoll-dev/atoll/pkg/version"
	"github.com/atoll-dev/atoll/spoke/internal/members"
	"github.com/atoll-dev/atoll/spoke/internal/suspicion"
)

// Options configure an agent.
type Options struct {
	// Config reaches the cluster that the agent runs in: its member, or the hub if it is hosted.
	Config  *rest.Config
	Process process.Options
	// Admit holds patterns of namespaces that are admitted without a label.
	Admit []string

	// Member and HubKubeconfig are for an agent in its member. Without a Member the agent is hosted.
	Member, HubKubeconfig string
	// HubCABundle names a file of further certificates to trust on the way to the hub, such as a proxy's.
	HubCABundle string
	// AllowedPlugins are the commands that a hosted agent's kubeconfigs may name as exec plugins.
	AllowedPlugins []string
	// Gateway has the agent serve the gateway's streams. With DialPods it reaches ports by the pod's address.
	Gateway, DialPods bool
	// Delivery has the agent make dependencies, Secrets of Claim data and volumes.
	Delivery bool
}

// Run runs an agent until ctx ends.
func Run(ctx context.Context, o Options) error {
	source := members.Source{Member: o.Member, Namespace: o.Process.Namespace, AllowedPlugins: o.AllowedPlugins}
	return o.Process.Run(ctx, o.Config, "atoll-agent-leader", func(ctx context.Context, local process.Manager) error {
		leasesOf := watchNodeLeases
		if o.Member != "" {
			// The node that dies may be the leader's own, so an agent times the Leases while it stands by.
			member, err := local.Connect(ctx, o.Config)
			if err != nil {
				return err
			}
			leases := watchNodeLeases(ctx, member)
			leasesOf = func(context.Context, *process.Connection) *suspicion.Leases { return leases }
		}
		_, err := members.NewManager(local, source, func(ctx context.Context, m *members.Member) ([]*control.Loop, error) {
			return o.serve(ctx, local, m, leasesOf(ctx, m.Connection))
		})
		return err
	})
}

// serve builds a member's Agent, and returns its loops once the member's tables are synced. It does not wait for the hub.
func (o Options) serve(ctx context.Context, local process.Manager, m *members.Member, leases *suspicion.Leases) ([]*control.Loop, error) {
	// A hosted agent has one flag for all its members, so the role that each has given it says whether it wants delivery.
	if o.Delivery && o.Member == "" && apierrors.IsForbidden(list(ctx, m.Connection, &corev1.PersistentVolumeClaimList{})) {
		log.FromContext(ctx).Info("Delivery is off for this member, which has not joined with --delivery")
		o.Delivery = false
	}
	cfg := Config{Name: m.Name, OwnNamespace: o.Process.Namespace, Admit: o.Admit, Version: version.String(), Delivery: o.Delivery}
	agent := newAgent(cfg, control.RealEnv(m.GetEventRecorder("atoll.dev/agent")), m.Connection, leases)
	if err := check(ctx, m.Connection, agent.MemberFeeds); err != nil {
		return nil, err
	}
	followGateway := func(context.Context, *process.Connection, *rest.Config) {}
	if o.Gateway {
		link, err := agent.addTunnel(m.Connection.Config, o.DialPods, local.Leading)
		if err != nil {
			return nil, fmt.Errorf("set up the tunnel to the gateway: %w", err)
		}
		go link.Run(ctx)
		followGateway = link.Follow
	}
	followParcels := func(context.Context, *process.Connection) {}
	if o.Delivery {
		var err error
		if followParcels, err = agent.addDelivery(ctx, m.Connection); err != nil {
			return nil, fmt.Errorf("set up delivery: %w", err)
		}
	}
	var hub atomic.Pointer[process.Connection]
	agent.OnHang(m.Connection.Reset, func() { hub.Load().Reset() })
	go m.Connection.Feed(ctx, agent.MemberFeeds)
	if err := process.WaitForSync(ctx, agent.MemberFeeds); err != nil {
		return nil, fmt.Errorf("wait for the member's tables: %w", err)
	}
	// A new leader judges the Leases before its first bind. If that fails, the loop tries again and logs why.
	_, _ = agent.watcher.Pass(ctx)
	metrics.Serve(ctx, m.Name, agent.Metrics)

	disconnect := func() {}
	useHub := func(cfg *rest.Config) error {
		ctx, cancel := context.WithCancel(ctx)
		conn, err := local.Connect(ctx, cfg)
		if err != nil {
			cancel()
			return err
		}
		disconnect()
		hub.Store(conn)
		agent.ConnectHub(conn)
		var feeding sync.WaitGroup
		feeding.Go(func() { conn.Feed(ctx, agent.HubFeeds) })
		feeding.Go(func() { followGateway(ctx, conn, cfg) })
		feeding.Go(func() { followParcels(ctx, conn) })
		disconnect = func() { cancel(); feeding.Wait() }
		return nil
	}
	if o.Member == "" {
		return agent.All, useHub(o.Config)
	}
	go followKubeconfig(ctx, o.HubKubeconfig, o.HubCABundle, useHub)
	return agent.All, nil
}

// check lists each kind once, so that a bad credential or a missing CRD is an error with a cause, not a wait.
func check(ctx context.Context, member client.Reader, feeds []control.Feed) error {
	for _, feed := range feeds {
		_, kind, options := feed.Watches()
		if err := list(ctx, member, kind, options...); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return fmt.Errorf("%w: run `atoll install --member` on the member, with --delivery if the agent has that, and use the credential of its ServiceAccount", err)
		} else if err != nil {
			return fmt.Errorf("read from the member: %w", err)
		}
	}
	return nil
}

func list(ctx context.Context, member client.Reader, kind client.ObjectList, options ...client.ListOption) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	return member.List(ctx, kind, append([]client.ListOption{client.Limit(1)}, options...)...)
}
