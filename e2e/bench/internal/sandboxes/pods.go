package sandboxes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/report"
)

type member struct {
	config *rest.Config
	pods   kube.Collection[corev1.Pod]
	view   *kube.View[corev1.Pod]
}

func newMember(ctx context.Context, name, namespace string) (m member, err error) {
	cluster, config, err := connect(ctx, name, namespace)
	if err != nil {
		return m, err
	}
	m.config, m.pods = config, cluster.Pods(namespace)
	m.view, err = kube.Watch(ctx, m.pods, nil)
	return m, err
}

// plainPods creates pods at once, spread over the members, and times each until a command in it has printed.
func (b *bench) plainPods(ctx context.Context, count int) (report.Samples, error) {
	times, batch := make(report.Samples, count), rand.String(5)
	where := func(i int) (member, string) { return b.members[i%len(b.members)], fmt.Sprintf("plain-%s-%d", batch, i) }
	err := kube.Each(ctx, count, count, func(ctx context.Context, i int) (err error) {
		m, name := where(i)
		pod := &corev1.Pod{Spec: *b.template.Spec.DeepCopy()}
		pod.Name, pod.Spec.Containers[0].Env = name, []corev1.EnvVar{{Name: "TASK", Value: "42"}}
		start := time.Now()
		if err := m.pods.Create(ctx, pod); err != nil {
			return err
		}
		if err := m.view.Await(ctx, "a pod to run", 1, func(p *corev1.Pod) bool { return p.Name == name && p.Status.Phase == corev1.PodRunning }); err != nil {
			return err
		}
		times[i], err = b.firstOutput(ctx, m, name, start)
		return err
	})
	return times, errors.Join(err, kube.Each(ctx, count, count, func(ctx context.Context, i int) error {
		m, name := where(i)
		return m.pods.Delete(ctx, name)
	}))
}

// bareExecs is the floor: it times the command alone, at once in that many of the Pool's pods, straight through their members.
func (b *bench) bareExecs(ctx context.Context, count int) (report.Samples, error) {
	var members []member
	var names []string
	for _, m := range b.members {
		pods, err := m.pods.List(ctx)
		if err != nil {
			return nil, err
		}
		for i := range pods {
			members, names = append(members, m), append(names, pods[i].Name)
		}
	}
	times := make(report.Samples, min(count, len(names)))
	return times, kube.Each(ctx, len(times), count, func(ctx context.Context, i int) (err error) {
		times[i], err = b.firstOutput(ctx, members[i], names[i], time.Now())
		return err
	})
}

// firstOutput runs the command in a pod, and returns the milliseconds from a start until it has printed.
func (b *bench) firstOutput(ctx context.Context, m member, pod string, start time.Time) (float64, error) {
	url := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/exec?stdout=true&stderr=true&command=sh&command=-l&command=-c&command=echo+$TASK", m.config.Host, b.namespace, pod)
	output := &firstWrite{}
	executor, err := remotecommand.NewWebSocketExecutor(m.config, http.MethodGet, url)
	if err == nil {
		err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: output, Stderr: io.Discard})
	}
	if err == nil && output.at.IsZero() {
		err = errors.New("the command printed nothing in pod " + pod)
	}
	return report.Millis(output.at.Sub(start)), err
}

type firstWrite struct{ at time.Time }

func (f *firstWrite) Write(p []byte) (int, error) {
	if f.at.IsZero() && len(p) > 0 {
		f.at = time.Now()
	}
	return len(p), nil
}
