package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/atoll-dev/atoll/e2e/fleet/binaries"
)

// NoNodes as Options.Nodes starts members without nodes, for AddNodes to fill.
const NoNodes = -1

// maxMembers is how many pod ranges fit in 10.0.0.0/8 beside the hub's.
const maxMembers = 127

// Options describes a fleet. Only Dir is required.
type Options struct {
	// Dir holds the kubeconfigs, logs and data. It must be new or empty, or hold a fleet that is down.
	Dir string
	// Members is the number of members. With none, the fleet is the hub's cluster alone.
	Members int
	// Nodes is the number of nodes in each member, 4 by default.
	Nodes int
	// HubNodes is the number of nodes in the hub's cluster. With none, it runs no scheduler and no kwok.
	HubNodes int
	// Node describes those nodes.
	Node NodeSpec
	// NodeLeases has nodes renew Leases, every second, so that agents can suspect those that SilenceNodes stops.
	NodeLeases bool
	// Bare leaves Atoll out. Install and Start add it later.
	Bare bool
	// APIServerOnly makes every cluster just etcd and kube-apiserver, and implies Bare. Nothing then schedules or runs
	// pods, collects garbage, finishes deleting a namespace, or fills in ServiceAccounts and their token Secrets.
	APIServerOnly bool
	// Gateway runs two replicas of the gateway, and has the agents serve it.
	Gateway bool
	// NoDelivery leaves delivery off. It is also off in a Bare fleet, whose user installs the rights, and on a cluster whose atoll has none.
	NoDelivery bool
	// RunCommands makes exec, logs and ports work. Whoever may exec in a pod then runs programs on this machine as the
	// fleet's user, starting in the folder pods/CLUSTER/NAMESPACE/POD. A pod's ports are those of 127.0.0.1, and a
	// container's log is the file CONTAINER.log in that folder.
	RunCommands bool
	// Audit records API writes, for Writes.
	Audit bool
	// Atoll is the path of the atoll binary. The default is $ATOLL_BINARY, else the one beside the running program.
	Atoll string
	// HubFlags and AgentFlags are added to the command lines of the hub and of every agent.
	HubFlags, AgentFlags []string
	// Binaries says where Kubernetes, etcd and kwok come from.
	Binaries binaries.Source `json:"-"`
	// Progress receives a line for each stage of Up. The default is silence.
	Progress io.Writer `json:"-"`
}

func (o Options) withDefaults() (Options, error) {
	switch {
	case o.Dir == "":
		return o, errors.New("a fleet needs a folder")
	case o.Members < 0 || o.Members > maxMembers:
		return o, fmt.Errorf("a fleet has 0 to %d members, not %d", maxMembers, o.Members)
	case o.Nodes < NoNodes || o.HubNodes < 0:
		return o, errors.New("the number of nodes cannot be negative")
	}
	if _, err := o.Node.resources(); err != nil {
		return o, err
	}
	o.Nodes = max(cmp.Or(o.Nodes, 4), 0)
	o.Bare = o.Bare || o.APIServerOnly
	if o.Progress == nil {
		o.Progress = io.Discard
	}
	var err error
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return o, err
	}
	if atoll, err := findAtoll(o.Atoll); err == nil {
		o.Atoll = atoll
	} else if !o.Bare {
		return o, err
	}
	return o, nil
}

func (o Options) programs() []string {
	programs := []string{binaries.APIServer, binaries.ControllerManager, binaries.Scheduler, binaries.Kubectl, binaries.Etcd}
	if !o.APIServerOnly && o.Members+o.HubNodes > 0 {
		programs = append(programs, binaries.Kwok)
	}
	return programs
}
