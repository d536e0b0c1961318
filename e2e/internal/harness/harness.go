// Package harness runs scenarios against one shared fleet.
//
// By default that is a new local fleet: a hub, and three members with four nodes each. The environment can change it:
//
//	ATOLL_E2E_KUBECONFIGS  a folder with hub.kubeconfig and member-N.kubeconfig, for a fleet that runs already
//	ATOLL_E2E_DRIVER       what breaks that fleet: local (the default in a folder of atoll-fleet's), kind or none
//	ATOLL_E2E_IMAGE        an image that runs until it is told to stop; BusyBox, for the scenarios that need real kubelets
//	ATOLL_E2E_CLUSTER_SET  in a fleet of OCM's, the ManagedClusterSet that holds the members
//
// A scenario starts with [Shared] if it harms no other, and else with [Exclusive]. It is skipped if it needs what the
// fleet or its driver lacks.
package harness

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/e2e/fleet/fleettest"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Cluster is the hub's cluster or a member, with an administrator's client.
type Cluster struct {
	client.WithWatch
	Name       string
	Kubeconfig string
	Config     *rest.Config
}

// suite is what all scenarios share.
var suite struct {
	hub     *Cluster
	members []*Cluster
	driver  Driver
	local   *fleet.Fleet
}

// Main runs the scenarios, and returns the exit code.
func Main(m *testing.M) int {
	return run(m, fleettest.Atoll, fleet.Options{Gateway: true, RunCommands: true})
}

// MainWith is Main for a new fleet that starts with another atoll than this checkout's, and has no gateway and no delivery.
// find returns its path.
func MainWith(m *testing.M, find func() (string, error)) int {
	return run(m, find, fleet.Options{NoDelivery: true})
}

func run(m *testing.M, find func() (string, error), options fleet.Options) int {
	// Scenarios mostly wait, so more can run at once than there are cores. The command line overrides this.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	flag.Parse()
	log.SetLogger(logr.Discard())
	code, err := runOnFleet(m, find, options)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}

func runOnFleet(m *testing.M, find func() (string, error), options fleet.Options) (code int, err error) {
	dir := os.Getenv("ATOLL_E2E_KUBECONFIGS")
	if dir == "" {
		if dir, err = os.MkdirTemp("", "atoll-e2e-"); err != nil {
			return 0, err
		}
		options.Dir, options.Members, options.Audit = dir, 3, true
		if options.Atoll, err = find(); err != nil {
			return 0, err
		}
		f, err := fleet.Up(context.Background(), options)
		if err != nil {
			return 0, err
		}
		defer func() {
			if err := f.Down(context.Background()); err != nil || code != 0 {
				fmt.Fprintln(os.Stderr, "The fleet's logs are in", filepath.Join(dir, "logs"))
				return
			}
			_ = os.RemoveAll(dir)
		}()
	}
	if err := connect(dir); err != nil {
		return 0, err
	}
	return m.Run(), nil
}

func connect(dir string) (err error) {
	if suite.hub, err = newCluster(dir, fleet.Hub); err != nil {
		return err
	}
	for n := 1; n == 1 || exists(dir, fleet.Member(n)+".kubeconfig"); n++ {
		member, err := newCluster(dir, fleet.Member(n))
		if err != nil {
			return err
		}
		suite.members = append(suite.members, member)
	}
	name := "none"
	if exists(dir, "fleet.json") {
		name = "local"
	}
	name = cmp.Or(os.Getenv("ATOLL_E2E_DRIVER"), name)
	open, known := drivers[name]
	if !known {
		return fmt.Errorf("ATOLL_E2E_DRIVER must be local, kind or none, not %q", name)
	}
	if suite.driver, err = open(dir); err != nil {
		return err
	}
	if driver, ok := suite.driver.(localDriver); ok {
		suite.local = driver.fleet
	}
	return nil
}

func exists(dir, file string) bool {
	_, err := os.Stat(filepath.Join(dir, file))
	return err == nil
}

func newCluster(dir, name string) (*Cluster, error) {
	kubeconfig := filepath.Join(dir, name+".kubeconfig")
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig of %s: %w", name, err)
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme.New()})
	return &Cluster{WithWatch: c, Name: name, Kubeconfig: kubeconfig, Config: config}, err
}
