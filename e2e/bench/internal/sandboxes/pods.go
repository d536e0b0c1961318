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
	err := kube.Each(ctx, count, count, func(ctx context.Context, i int) error {
		m, name := where(i)
		pod := &corev1.Pod{Spec: *b.template.Spec.DeepCopy()}
		pod.Name, pod.Spec.Containers[0].Env = name, []corev1.EnvVar{{Name: "TASK", Value: "42"}}
		start, output := time.Now(), &firstWrite{}
		if err := m.pods.Create(ctx, pod); err != nil {
			return err
		}
		if err := m.view.Await(ctx, "a pod to run", 1, func(p *corev1.Pod) bool { return p.Name == name && p.Status.Phase == corev1.PodRunning }); err != nil {
			return err
		}
		url := fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s/exec?stdout=true&stderr=true&command=sh&command=-l&command=-c&command=echo+$TASK", m.config.Host, b.namespace, name)
		executor, err := remotecommand.NewWebSocketExecutor(m.config, http.MethodGet, url)
		if err == nil {
			err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: output, Stderr: io.Discard})
		}
		if times[i] = report.Millis(output.at.Sub(start)); err == nil && output.at.IsZero() {
			return errors.New("the command in a plain pod printed nothing")
		}
		return err
	})
	return times, errors.Join(err, kube.Each(ctx, count, count, func(ctx context.Context, i int) error {
		m, name := where(i)
		return m.pods.Delete(ctx, name)
	}))
}

type firstWrite struct{ at time.Time }

func (f *firstWrite) Write(p []byte) (int, error) {
	if f.at.IsZero() && len(p) > 0 {
		f.at = time.Now()
	}
	return len(p), nil
}
