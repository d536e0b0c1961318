// Package reach measures the gateway, beside a client that talks straight to the member's API server.
package reach

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
	claims "github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

const namespace, pool = "reach", "sandboxes"

// Fleet is the fleet that a Bench needs.
var Fleet = fleet.Options{Members: 1, Nodes: 1, Gateway: true, RunCommands: true}

// Bench is a fleet with one held pod.
type Bench struct {
	fleet  *fleet.Fleet
	rounds int
	out    *report.Report

	hubConfig, memberConfig *rest.Config
	hub                     client.Client
	member                  *kubernetes.Clientset
	claim                   *claims.Claim
}

// New makes a Pool of one pod, and claims it.
func New(ctx context.Context, f *fleet.Fleet, rounds int, out *report.Report) (*Bench, error) {
	b := &Bench{fleet: f, rounds: rounds, out: out}
	clusters, err := kube.OfFleet(ctx, f, namespace)
	if err != nil {
		return nil, err
	}
	if b.hubConfig, err = f.Config(fleet.Hub); err != nil {
		return nil, err
	}
	if b.memberConfig, err = f.Config(fleet.Member(1)); err != nil {
		return nil, err
	}
	if b.member, err = kubernetes.NewForConfig(b.memberConfig); err != nil {
		return nil, err
	}
	if b.hub, err = client.New(b.hubConfig, client.Options{Scheme: scheme.New()}); err != nil {
		return nil, err
	}
	warm := kube.NewPool(pool, 1, "10m")
	warm.Spec.Access = &atoll.Access{Exec: true, Ports: []atoll.PortRange{{Port: 1, EndPort: 65535}}}
	if err := clusters[0].Pools(namespace).Fill(ctx, warm); err != nil {
		return nil, err
	}
	if err := b.putOnLoopback(ctx, clusters[1].Pods(namespace)); err != nil {
		return nil, err
	}
	user, err := claims.New(b.hubConfig, namespace)
	if err == nil {
		b.claim, err = user.Acquire(ctx, claims.Request{Spec: atoll.ClaimSpec{Pool: pool}})
	}
	return b, err
}

// putOnLoopback gives the pod an address that an agent can dial.
func (b *Bench) putOnLoopback(ctx context.Context, pods kube.Collection[corev1.Pod]) error {
	all, err := pods.List(ctx)
	if err != nil {
		return err
	}
	return b.member.CoreV1().RESTClient().Patch(types.MergePatchType).Namespace(namespace).Resource("pods").Name(all[0].Name).SubResource("status").
		Body([]byte(`{"status":{"podIP":"127.0.0.1","podIPs":[{"ip":"127.0.0.1"}]}}`)).Do(ctx).Error()
}

// straight returns a request for a subresource of the held pod, to the member's API server.
func (b *Bench) straight(subresource string) *rest.Request {
	pod := b.claim.Object().Status.Replicas[0].Pods[0].Name
	return b.member.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource(subresource)
}

// inTurn times each piece of work so many times, in an order that rotates, and returns the milliseconds of each.
func inTurn(times int, work ...func() error) ([]report.Samples, error) {
	samples := make([]report.Samples, len(work))
	for round := range times {
		for i := range work {
			which, start := (round+i)%len(work), time.Now()
			if err := work[which](); err != nil {
				return nil, err
			}
			samples[which] = append(samples[which], report.Millis(time.Since(start)))
		}
	}
	return samples, nil
}
