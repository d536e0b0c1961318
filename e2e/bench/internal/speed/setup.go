// Package speed measures how fast warm pods are handed out: by the floor, by local Claims, by hub Claims and by a peer.
// The subjects take turns, in an order that rotates, so that drift hits all alike.
package speed

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	localName = "local Claim"
	hubName   = "hub Claim"
)

// Fleet is the fleet that New needs.
var Fleet = fleet.Options{Members: 1, Nodes: nodes}

// Peer says where a peer is running. The zero value is none.
type Peer struct {
	Kubeconfig string
	// PID is that of its controller, if it runs on this machine.
	PID int
}

// Bench holds the subjects.
type Bench struct {
	rounds    int
	out       *report.Report
	namespace string

	subjects []*subject
	pools    []*pool
	// peer and peerCluster are nil without a peer.
	peer        *subject
	peerCluster *kube.Cluster
	filled      bool
}

// New prepares the subjects, in a namespace of their own. Close must be called even after an error.
func New(ctx context.Context, f *fleet.Fleet, peer Peer, rounds int, out *report.Report) (*Bench, error) {
	b := &Bench{rounds: rounds, out: out, namespace: "bench-" + rand.String(5)}
	clusters, err := kube.OfFleet(ctx, f, b.namespace)
	if err != nil {
		return b, err
	}
	floor, err := floorSubject(ctx, clusters[1], b.namespace)
	if err != nil {
		return b, err
	}
	local, routed, err := atollSubjects(ctx, clusters[0], clusters[1], b.namespace)
	if err != nil {
		return b, err
	}
	local.pool.meter, err = usage.MeterOf(ctx, f, clusters...)
	local.pool.pid, b.subjects, b.pools = local.pool.meter.Processes[fleet.Member(1)], []*subject{floor, local, routed}, []*pool{local.pool}
	if err != nil || peer.Kubeconfig == "" {
		return b, err
	}
	if err := b.addPeer(ctx, peer); err != nil {
		return b, fmt.Errorf("the peer in %s: %w", peer.Kubeconfig, err)
	}
	return b, nil
}

func (b *Bench) addPeer(ctx context.Context, peer Peer) error {
	config, err := clientcmd.BuildConfigFromFlags("", peer.Kubeconfig)
	if err != nil {
		return err
	}
	cluster, err := kube.Connect(config)
	if err != nil {
		return err
	}
	if err := cluster.CreateNamespace(ctx, b.namespace); err != nil {
		return err
	}
	b.peerCluster = cluster
	if b.peer, err = peerSubject(ctx, cluster, b.namespace); err != nil {
		return err
	}
	p := b.peer.pool
	p.pid, p.meter = peer.PID, usage.Meter{Clusters: []*kube.Cluster{cluster}}
	b.subjects, b.pools = append(b.subjects, b.peer), append(b.pools, p)
	// Its CPU is known only if its cluster is a local fleet too, whose kubeconfigs are in its folder.
	if own, notLocal := fleet.Open(filepath.Dir(peer.Kubeconfig)); notLocal == nil && peer.PID != 0 {
		p.meter, err = usage.MeterOf(ctx, own, cluster)
		p.meter.Processes["controller"] = peer.PID
	}
	return err
}

// Close reports whether any address had two holders, and takes what the benchmark made off the peer's cluster.
func (b *Bench) Close(ctx context.Context) error {
	for _, s := range b.subjects {
		row := report.Row{Measure: "Addresses given to two claims", Subject: s.name, Value: float64(s.GivenTwice())}
		if s == b.peer {
			b.out.Add(row)
		} else if s.pool != nil {
			b.out.Add(row.AtMost(0))
		}
	}
	if b.peerCluster == nil {
		return nil
	}
	var err error
	if b.peer != nil && ctx.Err() == nil {
		err = errors.Join(b.peer.Release(ctx), b.peer.pool.empty(ctx))
	}
	return errors.Join(err, kube.In[corev1.Namespace](b.peerCluster, "v1", "", "namespaces").Delete(context.WithoutCancel(ctx), b.namespace))
}
