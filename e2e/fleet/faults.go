package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/atoll-dev/atoll/e2e/fleet/link"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// Status reports every process and link of the fleet.
func (f *Fleet) Status(ctx context.Context) (supervisor.Status, error) {
	return f.supervisor.Status(ctx)
}

// Process reports one process: its PID, state, log and, for Atoll's, its metrics and health addresses.
// Processes are named Hub, Member(n), Second(cluster) or Component(cluster, component).
func (f *Fleet) Process(ctx context.Context, name string) (supervisor.Process, error) {
	status, err := f.Status(ctx)
	process, found := status.Processes[name]
	if err == nil && !found {
		err = fmt.Errorf("no process %q was started in this fleet", name)
	}
	return process, err
}

// Kill ends a process without warning, and returns when it has gone.
func (f *Fleet) Kill(ctx context.Context, process string) error {
	return f.supervisor.Signal(ctx, process, syscall.SIGKILL)
}

// Stop asks a process to shut down, and returns when it has.
func (f *Fleet) Stop(ctx context.Context, process string) error {
	return f.supervisor.Signal(ctx, process, syscall.SIGTERM)
}

// Pause freezes a process.
func (f *Fleet) Pause(ctx context.Context, process string) error {
	return f.supervisor.Signal(ctx, process, syscall.SIGSTOP)
}

// Resume lets a paused process go on.
func (f *Fleet) Resume(ctx context.Context, process string) error {
	return f.supervisor.Signal(ctx, process, syscall.SIGCONT)
}

// StopAPIServer kills a cluster's API server. Its data stays. The cluster's controller-manager, scheduler and kwok are
// paused until StartAPIServer, since their watches would back off, and come back up to two minutes after the server.
func (f *Fleet) StopAPIServer(ctx context.Context, cluster string) error {
	if err := f.checkCluster(cluster); err != nil {
		return err
	}
	if err := f.signalControllers(ctx, cluster, syscall.SIGSTOP); err != nil {
		return err
	}
	return f.Kill(ctx, Component(cluster, APIServer))
}

// StartAPIServer starts a stopped API server at its old address, and returns when it is ready.
func (f *Fleet) StartAPIServer(ctx context.Context, cluster string) error {
	if err := f.checkCluster(cluster); err != nil {
		return err
	}
	process, err := f.Process(ctx, Component(cluster, APIServer))
	if err != nil {
		return err
	}
	if err := f.supervisor.Start(ctx, process.Spec); err != nil {
		return err
	}
	if err := f.waitAPIServer(ctx, cluster); err != nil {
		return err
	}
	return f.signalControllers(ctx, cluster, syscall.SIGCONT)
}

// signalControllers signals those of a cluster's controller-manager, scheduler and kwok that it has.
func (f *Fleet) signalControllers(ctx context.Context, cluster string, signal syscall.Signal) error {
	status, err := f.Status(ctx)
	for _, component := range []string{controllerManager, scheduler, kwok} {
		name := Component(cluster, component)
		if process, found := status.Processes[name]; found && process.State != supervisor.Exited {
			err = errors.Join(err, f.supervisor.Signal(ctx, name, signal))
		}
	}
	return err
}

// Partition cuts a member's link to the hub: open connections are closed, and so are new ones.
func (f *Fleet) Partition(ctx context.Context, member string) error {
	return f.supervisor.SetLink(ctx, member, link.Cut)
}

// Hang makes a member's link to the hub accept connections and answer on none, open ones included.
func (f *Fleet) Hang(ctx context.Context, member string) error {
	return f.supervisor.SetLink(ctx, member, link.Hung)
}

// Heal undoes Partition and Hang.
func (f *Fleet) Heal(ctx context.Context, member string) error {
	return f.supervisor.SetLink(ctx, member, link.Open)
}

// Link returns a URL that reaches a cluster's API server through a link that Partition, Hang and Heal know by name.
// The link named after a member is its agent's, to the hub.
func (f *Fleet) Link(ctx context.Context, name, cluster string) (string, error) {
	config, err := f.Config(cluster)
	if err != nil {
		return "", err
	}
	address, err := f.supervisor.Listen(ctx, name, strings.TrimPrefix(config.Host, "https://"))
	return "https://" + address, err
}
