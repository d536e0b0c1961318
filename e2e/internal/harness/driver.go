package harness

import (
	"context"
	"fmt"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Fault is a way to break a cluster, or Atoll's process for it.
type Fault string

// The faults.
const (
	// NodesDown makes nodes NotReady.
	NodesDown Fault = "NodesDown"
	// NodesSilent stops nodes from renewing their Leases, and returns while they are still Ready. On kind it freezes their kubelets.
	NodesSilent Fault = "NodesSilent"
	// NodesKilled is NodesDown that returns before Kubernetes has noticed. The local fleet does not have it.
	NodesKilled Fault = "NodesKilled"
	// Killed ends the hub or an agent without warning, and keeps it from starting.
	Killed Fault = "Killed"
	// Stopped does the same with a clean shutdown.
	Stopped Fault = "Stopped"
	// Paused freezes the hub or an agent.
	Paused Fault = "Paused"
	// LinkCut closes a member's connections to the hub.
	LinkCut Fault = "LinkCut"
	// LinkHung leaves a member's connections to the hub unanswered.
	LinkHung Fault = "LinkHung"
	// APIServerDown stops a cluster's API server.
	APIServerDown Fault = "APIServerDown"
)

// Driver breaks one kind of fleet. Inject and Undo return when they have taken effect. Only the faults of nodes have nodes.
type Driver interface {
	Can(fault Fault) bool
	Inject(ctx context.Context, fault Fault, cluster string, nodes []string) error
	Undo(ctx context.Context, fault Fault, cluster string, nodes []string) error
}

// drivers opens the driver for the fleet whose kubeconfigs are in a folder.
var drivers = map[string]func(dir string) (Driver, error){
	"none": func(string) (Driver, error) { return noDriver{}, nil },
	"kind": openKind,
	"local": func(dir string) (Driver, error) {
		f, err := fleet.Open(dir)
		return localDriver{f}, err
	},
}

type noDriver struct{ Driver }

func (noDriver) Can(Fault) bool { return false }

type localDriver struct{ fleet *fleet.Fleet }

func (localDriver) Can(fault Fault) bool { return fault != NodesKilled }

func (d localDriver) Inject(ctx context.Context, fault Fault, cluster string, nodes []string) error {
	switch fault {
	case NodesDown:
		return d.fleet.SetNodesReady(ctx, cluster, false, nodes...)
	case NodesSilent:
		return d.fleet.SetNodesSilent(ctx, cluster, true, nodes...)
	case NodesKilled:
	case Killed:
		return d.fleet.Kill(ctx, cluster)
	case Stopped:
		return d.fleet.Stop(ctx, cluster)
	case Paused:
		return d.fleet.Pause(ctx, cluster)
	case LinkCut:
		return d.fleet.Partition(ctx, cluster)
	case LinkHung:
		return d.fleet.Hang(ctx, cluster)
	case APIServerDown:
		return d.fleet.StopAPIServer(ctx, cluster)
	}
	return fmt.Errorf("no fault %q", fault)
}

func (d localDriver) Undo(ctx context.Context, fault Fault, cluster string, nodes []string) error {
	switch fault {
	case NodesDown:
		return d.fleet.SetNodesReady(ctx, cluster, true, nodes...)
	case NodesSilent:
		return d.fleet.SetNodesSilent(ctx, cluster, false, nodes...)
	case NodesKilled:
	case Killed, Stopped:
		return d.fleet.Start(ctx, cluster)
	case Paused:
		return d.fleet.Resume(ctx, cluster)
	case LinkCut, LinkHung:
		return d.fleet.Heal(ctx, cluster)
	case APIServerDown:
		return d.fleet.StartAPIServer(ctx, cluster)
	}
	return fmt.Errorf("no fault %q", fault)
}
