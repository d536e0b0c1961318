// Package fleettest ties local fleets to tests.
package fleettest

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"k8s.io/client-go/rest"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Up starts a fleet that ends with the test, in a temporary folder unless options name one. Unless it is bare or options
// name a binary, it runs the atoll of this checkout. If the test fails, the ends of Atoll's logs are shown.
func Up(t testing.TB, options fleet.Options) *fleet.Fleet {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	var err error
	if options.Atoll == "" && !options.Bare && !options.APIServerOnly {
		if options.Atoll, err = Atoll(); err != nil {
			t.Fatal(err)
		}
	}
	f, err := fleet.Up(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if status, err := f.Status(context.Background()); err == nil && t.Failed() {
			for _, name := range slices.Sorted(maps.Keys(status.Processes)) {
				if status.Processes[name].HealthAddress != "" {
					t.Logf("the end of the log of %s:\n%s", name, f.LogTail(name, 40))
				}
			}
		}
		if err := f.Down(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return f
}

// APIServer starts etcd and an API server alone, as fleet.Options.APIServerOnly describes, and returns its admin's configuration.
func APIServer(t testing.TB) *rest.Config {
	t.Helper()
	return Config(t, Up(t, fleet.Options{APIServerOnly: true}), fleet.Hub)
}

// Config returns the admin's configuration for a cluster.
func Config(t testing.TB, f *fleet.Fleet, cluster string) *rest.Config {
	t.Helper()
	config, err := f.Config(cluster)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// Atoll returns $ATOLL_BINARY, or else the path of an atoll that it builds from this checkout, once per test binary.
func Atoll() (string, error) {
	if path := os.Getenv("ATOLL_BINARY"); path != "" {
		return path, nil
	}
	return buildAtoll()
}

var buildAtoll = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	path := filepath.Join(root, "bin", "test", "atoll")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	build := exec.Command("go", "build", "-C", root, "-trimpath", "-o", path, "./cmd/atoll")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build atoll: %w\n%s", err, out)
	}
	return path, nil
})
