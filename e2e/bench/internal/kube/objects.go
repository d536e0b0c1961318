package kube

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/atoll-dev/atoll/e2e/fleet"
)

// Pods returns the pods in a namespace.
func (c *Cluster) Pods(namespace string) Collection[corev1.Pod] {
	return In[corev1.Pod](c, "v1", namespace, "pods")
}

// CreateNamespace creates a namespace.
func (c *Cluster) CreateNamespace(ctx context.Context, name string) error {
	return In[corev1.Namespace](c, "v1", "", "namespaces").Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// Template is the pod that every benchmark runs.
func Template(cpu string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "main", Image: "busybox:1.37", Command: []string{"sleep", "infinity"},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse("64Mi"),
		}},
	}}}}
}

// Ready reports whether a pod is Ready and not being deleted.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Each calls do for 0 to n-1, at most limit at once, until one fails.
func Each(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// OfFleet connects to a fleet's hub and then its members, and creates a namespace on each.
func OfFleet(ctx context.Context, f *fleet.Fleet, namespace string) (clusters []*Cluster, err error) {
	for _, name := range f.Clusters() {
		config, err := f.Config(name)
		if err != nil {
			return nil, err
		}
		cluster, err := Connect(config)
		if err != nil {
			return nil, err
		}
		if err := cluster.CreateNamespace(ctx, namespace); err != nil {
			return nil, err
		}
		clusters = append(clusters, cluster)
	}
	return clusters, nil
}
