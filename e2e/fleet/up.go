package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// Up starts a fleet and returns when it is ready. If it fails, or ctx ends first, it leaves no process behind.
// Once it has returned, ctx no longer matters.
func Up(ctx context.Context, options Options) (*Fleet, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(options.Dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(options.Dir, flock.SetFlag(os.O_RDONLY))
	defer func() { _ = lock.Close() }()
	if locked, err := lock.TryLock(); !locked {
		return nil, errors.Join(fmt.Errorf("another fleet is starting in %s", options.Dir), err)
	}
	if err := clearDir(ctx, options.Dir); err != nil {
		return nil, err
	}
	programs, err := options.Binaries.Get(ctx, options.programs()...)
	if err != nil {
		return nil, err
	}
	f := &Fleet{state: state{Options: options}}
	if err := f.launch(ctx); err != nil {
		return nil, err
	}
	if err := f.up(ctx, programs); err != nil {
		return nil, errors.Join(err, f.Down(ctx))
	}
	return f, nil
}

// clearDir removes what an earlier fleet left in dir, and nothing else.
func clearDir(ctx context.Context, dir string) error {
	if entries, err := os.ReadDir(dir); err != nil || len(entries) == 0 {
		return err
	}
	old, err := load(dir)
	if err != nil {
		return fmt.Errorf("%s is not empty and holds no fleet: use a new or empty folder", dir)
	}
	if _, err := old.Status(ctx); !errors.Is(err, supervisor.ErrGone) {
		return errors.Join(fmt.Errorf("a fleet is running in %s: end it with `atoll-fleet down`, or use another folder", dir), err)
	}
	names := []string{"clusters", "logs", "pods", "bin/kubectl"}
	for _, cluster := range old.Clusters() {
		names = append(names, cluster+".kubeconfig")
	}
	for _, name := range names {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// launch starts the supervisor and records it.
func (f *Fleet) launch(ctx context.Context) error {
	if err := errors.Join(os.MkdirAll(f.path("logs"), 0o755), os.MkdirAll(f.path("bin"), 0o755)); err != nil {
		return err
	}
	log, err := os.Create(f.Log("supervisor"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	if f.supervisor, err = supervisor.Launch(context.WithoutCancel(ctx), log); err != nil {
		return err
	}
	f.state.Socket = f.supervisor.Socket
	data, err := json.MarshalIndent(f.state, "", "  ")
	if err == nil {
		err = os.WriteFile(f.path(stateFile), data, 0o644)
	}
	if err != nil {
		return errors.Join(err, f.Down(ctx))
	}
	return nil
}

func (f *Fleet) up(ctx context.Context, programs map[string]string) error {
	if err := os.Symlink(programs[binaries.Kubectl], f.path("bin", "kubectl")); err != nil {
		return err
	}
	err := f.stage(ctx, "Starting Kubernetes", f.Clusters(), func(ctx context.Context, cluster string) error {
		return f.startCluster(ctx, cluster, programs)
	})
	if err != nil || f.state.Options.Bare {
		return err
	}
	add := func(ctx context.Context, cluster string) error {
		if err := f.Install(ctx, cluster); err != nil {
			return err
		}
		if err := f.Start(ctx, cluster); err != nil {
			return err
		}
		return f.waitServing(ctx, cluster)
	}
	if err := f.stage(ctx, "Starting the hub", []string{Hub}, add); err != nil {
		return err
	}
	if err := f.stage(ctx, "Joining the members", f.Members(), add); err != nil {
		return err
	}
	return f.stage(ctx, "Starting the gateway", f.Gateways(), func(ctx context.Context, process string) error {
		if err := f.Start(ctx, process); err != nil {
			return err
		}
		return f.waitAgents(ctx, process)
	})
}

// stage does one thing to several clusters at once.
func (f *Fleet) stage(ctx context.Context, title string, clusters []string, do func(context.Context, string) error) error {
	if len(clusters) == 0 {
		return nil
	}
	start := time.Now()
	_, _ = fmt.Fprintf(f.state.Options.Progress, "%s ... ", title)
	// More at once would starve the API servers, which give up if their own start takes too long.
	err := each(ctx, 4, clusters, func(ctx context.Context, cluster string) error {
		if err := do(ctx, cluster); err != nil {
			return fmt.Errorf("%s: %w", cluster, err)
		}
		return nil
	})
	outcome := time.Since(start).Round(100 * time.Millisecond).String()
	if err != nil {
		outcome = "failed"
	}
	_, _ = fmt.Fprintln(f.state.Options.Progress, outcome)
	return err
}

// each calls do for every item, limit at a time, until one fails.
func each[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
