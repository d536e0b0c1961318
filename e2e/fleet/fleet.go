// Package fleet runs a hub and its members on this machine, and breaks them on request.
//
// Each cluster is real Kubernetes as plain processes on loopback, with kwok standing in for the kubelets. Atoll's hub
// and agents are separate processes under their shipped RBAC. A fleet ends with the program that started it unless it is
// detached. docs/local-fleet.md is the manual, and package fleettest ties a fleet to a test.
package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/atoll-dev/atoll/e2e/fleet/supervisor"
)

// Hub names the hub's cluster, and Atoll's process there.
const Hub = "hub"

// Member names the nth member, counting from 1, and its agent's process.
func Member(n int) string { return fmt.Sprintf("member-%d", n) }

// Fleet is a running fleet. It is safe for concurrent use.
type Fleet struct {
	state      state
	supervisor *supervisor.Client
	// addingNodes keeps concurrent calls of AddNodes from choosing the same names.
	addingNodes sync.Mutex
}

// state is what Open needs to know, kept in stateFile.
type state struct {
	Options Options
	Socket  string
}

const stateFile = "fleet.json"

// Open finds the fleet that runs in dir.
func Open(dir string) (*Fleet, error) {
	f, err := load(dir)
	if err != nil {
		return nil, err
	}
	if _, err := f.Status(context.Background()); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return f, nil
}

func load(dir string) (*Fleet, error) {
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no fleet: start one with `atoll-fleet up`", dir)
	} else if err != nil {
		return nil, err
	}
	f := &Fleet{}
	if err := json.Unmarshal(data, &f.state); err != nil || f.state.Socket == "" {
		return nil, fmt.Errorf("%s in %s was not written by atoll-fleet: use another folder", stateFile, dir)
	}
	f.supervisor = &supervisor.Client{Socket: f.state.Socket}
	return f, nil
}

// Down ends the fleet in dir, if it is running.
func Down(ctx context.Context, dir string) error {
	f, err := load(dir)
	if err != nil {
		return err
	}
	return f.Down(ctx)
}

// Down ends every process, even if ctx is done. The folder and its logs stay.
func (f *Fleet) Down(ctx context.Context) error { return f.supervisor.Stop(context.WithoutCancel(ctx)) }

// Detach lets the fleet outlive this program.
func (f *Fleet) Detach(ctx context.Context) error { return f.supervisor.Detach(ctx) }

// Dir is the fleet's folder.
func (f *Fleet) Dir() string { return f.state.Options.Dir }

// Members names the members, in order.
func (f *Fleet) Members() []string { return f.Clusters()[1:] }

// Clusters names the hub and then the members.
func (f *Fleet) Clusters() []string {
	names := []string{Hub}
	for i := range f.state.Options.Members {
		names = append(names, Member(i+1))
	}
	return names
}

// Kubeconfig is the path of a cluster's admin kubeconfig.
func (f *Fleet) Kubeconfig(cluster string) string { return f.path(cluster + ".kubeconfig") }

// Config returns a new admin configuration for a cluster, without a rate limit.
func (f *Fleet) Config(cluster string) (*rest.Config, error) {
	if err := f.checkCluster(cluster); err != nil {
		return nil, err
	}
	return loadConfig(f.Kubeconfig(cluster))
}

// Clientset returns an admin client for a cluster.
func (f *Fleet) Clientset(cluster string) (*kubernetes.Clientset, error) {
	config, err := f.Config(cluster)
	if err != nil {
		return nil, err
	}
	return kubernetes.NewForConfig(config)
}

// Log is the path of a process's log.
func (f *Fleet) Log(process string) string { return f.path("logs", process+".log") }

func loadConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

func (f *Fleet) checkCluster(cluster string) error {
	if !slices.Contains(f.Clusters(), cluster) {
		return fmt.Errorf("no cluster %q: this fleet has %s", cluster, strings.Join(f.Clusters(), ", "))
	}
	return nil
}

func (f *Fleet) path(parts ...string) string {
	return filepath.Join(f.Dir(), filepath.Join(parts...))
}

// private is the path of one of a cluster's own files.
func (f *Fleet) private(cluster, file string) string { return f.path("clusters", cluster, file) }
