package source

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NamespaceLabels returns a function that gives a namespace's labels, or nil if they cannot be read at once.
// It remembers each answer for a while, so that a page may ask every second.
func (c *Cluster) NamespaceLabels(ctx context.Context) func(name string) labels.Set {
	const patience, memory = time.Second, 15 * time.Second
	known := cache.NewExpiring()
	return func(name string) labels.Set {
		entry, _ := known.Get(name)
		if set, ok := entry.(labels.Set); ok {
			return set
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		// Without the labels, the planner says that they are unknown where they matter.
		var namespace corev1.Namespace
		_ = c.Get(ctx, client.ObjectKey{Name: name}, &namespace)
		known.Set(name, labels.Set(namespace.Labels), memory)
		return namespace.Labels
	}
}
