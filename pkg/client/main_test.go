package client_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	kube "sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/deploy/deploytest"
	"github.com/atoll-dev/atoll/e2e/fleet"
	"github.com/atoll-dev/atoll/pkg/claimstatus"
	"github.com/atoll-dev/atoll/pkg/client"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// These tests run against a real API server. In place of a hub, answer gives each Claim what its Pool's name calls
// for, through the code that the hub writes statuses with. e2e/scenarios has the client against a whole fleet.
var (
	config *rest.Config
	admin  kube.WithWatch
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

func run(m *testing.M) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	dir, err := os.MkdirTemp("", "client")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	f, err := fleet.Up(ctx, fleet.Options{Dir: dir, APIServerOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = f.Down(ctx) }()
	if config, err = f.Config(fleet.Hub); err != nil {
		return err
	}
	if err := deploytest.Install(ctx, config, deploy.Hub()); err != nil {
		return err
	}
	if admin, err = kube.NewWithWatch(config, kube.Options{Scheme: scheme.New()}); err != nil {
		return err
	}
	go answer(ctx)
	m.Run()
	return nil
}

func answer(ctx context.Context) {
	for ctx.Err() == nil {
		events, err := admin.Watch(ctx, &atoll.ClaimList{})
		if err != nil {
			continue
		}
		for event := range events.ResultChan() {
			claim, ok := event.Object.(*atoll.Claim)
			if !ok || event.Type == watch.Deleted || claim.Status.ObservedGeneration == claim.Generation {
				continue
			}
			switch claim.Spec.Pool {
			case "sandboxes":
				_ = hold(ctx, claim.Name, claimstatus.Holding{Replicas: replicas(0, claim.Spec.GetReplicas())}, 0)
			case "full":
				_ = hold(ctx, claim.Name, exhausted, 0)
			}
		}
	}
}

var exhausted = claimstatus.Holding{Short: claimstatus.Why{Reason: atoll.ReasonPoolExhausted, Message: "no replica is idle"}}

// hold writes the status of a Claim that holds h, as of a time that far ahead.
func hold(ctx context.Context, name string, h claimstatus.Holding, ahead time.Duration) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var claim atoll.Claim
		if err := admin.Get(ctx, kube.ObjectKey{Namespace: "default", Name: name}, &claim); err != nil {
			return err
		}
		claim.Status = claimstatus.Next(&claim, h, nil, time.Now().Add(ahead))
		return admin.Status().Update(ctx, &claim)
	})
}

func replicas(subnet int, n int32) (all []atoll.BoundReplica) {
	for i := range n {
		name := fmt.Sprintf("replica-%d-%d", subnet, i)
		pod := atoll.BoundPod{Name: name, Role: atoll.DefaultRole, IP: fmt.Sprintf("10.0.%d.%d", subnet, i+1)}
		all = append(all, atoll.BoundReplica{Name: name, Member: "east", Pods: []atoll.BoundPod{pod}})
	}
	return all
}

func acquire(ctx context.Context, pool string) *client.Claim {
	claims := must(client.New(config, "default"))
	return must(claims.Acquire(ctx, client.Request{Spec: atoll.ClaimSpec{Pool: pool, TTL: &metav1.Duration{Duration: time.Hour}}}))
}

func preempt(ctx context.Context, claim *client.Claim) {
	loss := claimstatus.NewLoss(atoll.ReasonPreempted, "taken by Claim urgent")
	must(0, hold(ctx, claim.Name(), claimstatus.Holding{Replicas: replicas(1, 1), Loss: loss}, 0))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
