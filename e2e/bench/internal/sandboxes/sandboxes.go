// Package sandboxes measures how soon E2B's SDK has a command's output from a new sandbox, beside a plain pod. It needs
// real kubelets, and finds them by the variables that e2e/kind/suite.sh sets.
package sandboxes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
	"github.com/atoll-dev/atoll/e2e/fleet"
)

const (
	crowd = 20
	// singles is how many sandboxes and pods are timed alone in each round.
	singles = 5
	// The Pool fixed keeps its size, and refilled starts a pod for each that is claimed.
	fixed, refilled = "fixed", "refilled"
)

type bench struct {
	namespace string
	template  corev1.PodTemplateSpec
	pools     kube.Pools
	members   []member
	sdk       *sdk
}

func connect(ctx context.Context, name, namespace string) (*kube.Cluster, *rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(os.Getenv("ATOLL_E2E_KUBECONFIGS"), name+".kubeconfig"))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: run this part with `make bench KIND=1`", err)
	}
	cluster, err := kube.Connect(config)
	if err == nil {
		err = cluster.CreateNamespace(ctx, namespace)
	}
	return cluster, config, err
}

// Measure times sandboxes of both Pools and plain pods, alone and in a crowd.
func Measure(ctx context.Context, rounds int, out *report.Report) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	b := &bench{namespace: "bench-" + rand.String(5), template: kube.Template("10m")}
	b.template.Spec.Containers[0].Image, b.template.Spec.Containers[0].Command = os.Getenv("ATOLL_E2E_IMAGE"), nil
	hub, _, err := connect(ctx, fleet.Hub, b.namespace)
	if err != nil {
		return err
	}
	b.pools = hub.Pools(b.namespace)
	for _, name := range []string{fleet.Member(1), fleet.Member(2)} {
		m, err := newMember(ctx, name, b.namespace)
		if err != nil {
			return err
		}
		b.members = append(b.members, m)
	}
	if b.sdk, err = startSDK(ctx, b.namespace); err != nil {
		return err
	}
	defer b.sdk.stop()
	for _, pool := range []string{refilled, fixed} {
		if err := b.measure(ctx, pool, rounds, out); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measure(ctx context.Context, name string, rounds int, out *report.Report) (err error) {
	pool := kube.NewPool(name, crowd, "10m")
	pool.Spec.Access = &atoll.Access{Exec: true}
	if name == refilled {
		pool.Spec.MaxReplicas, pool.Spec.Buffer = new(int32(2*crowd)), &atoll.Buffer{Min: crowd, ScaleDownDelay: &metav1.Duration{}}
	}
	if pool.Spec.Template.Raw, err = json.Marshal(b.template); err != nil {
		return err
	}
	if err := b.pools.Fill(ctx, pool); err != nil {
		return err
	}
	for _, series := range []struct{ atOnce, times int }{{1, rounds * singles}, {crowd, rounds}} {
		subjects := []func() (report.Samples, error){
			func() (report.Samples, error) { return b.plainPods(ctx, series.atOnce) },
			func() (report.Samples, error) { return b.bareExecs(ctx, series.atOnce) },
			func() (report.Samples, error) { return b.sdk.firstOutputs(name, series.atOnce, false) },
			func() (report.Samples, error) { return b.sdk.firstOutputs(name, series.atOnce, true) },
		}
		times := make([]report.Samples, len(subjects))
		for turn := range series.times * len(subjects) {
			samples, err := b.atRest(ctx, name, subjects[turn%len(subjects)])
			if err != nil {
				return err
			}
			times[turn%len(subjects)] = append(times[turn%len(subjects)], samples...)
		}
		for i, subject := range []string{"plain pod", "floor", "sandbox", "sandbox with envs"} {
			row := report.Row{Measure: fmt.Sprintf("First output, Pool %s, %d at once, p50", name, series.atOnce), Subject: subject, Value: times[i].Percentile(50), Unit: "ms"}
			if i > 0 {
				row = row.Per("plain pod", times[0].Percentile(50))
			}
			if i > 1 {
				row = row.AtMost(0.2)
			}
			out.Add(row)
		}
	}
	return b.pools.Remove(ctx, name)
}

// atRest does some work once the Pool is full, and no other pod is left.
func (b *bench) atRest(ctx context.Context, name string, work func() (report.Samples, error)) (report.Samples, error) {
	if err := kube.Poll(ctx, "the Pool to be at rest", 250*time.Millisecond, func() (bool, error) {
		var all, idle int
		for _, m := range b.members {
			all += m.view.Count(func(*corev1.Pod) bool { return true })
			idle += m.view.Count(func(pod *corev1.Pod) bool { return kube.Ready(pod) && pod.Labels[atoll.LabelClaim] == "" })
		}
		pool, err := b.pools.Get(ctx, name)
		return err == nil && !slices.ContainsFunc([]int{all, idle, int(pool.Status.AvailableReplicas)}, func(n int) bool { return n != crowd }), err
	}); err != nil {
		return nil, err
	}
	return work()
}
