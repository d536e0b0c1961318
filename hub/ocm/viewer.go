package ocm

import (
	"context"
	"fmt"
	"time"

	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// viewedKinds are the kinds in a snapshot whose status the adapter ignores, which is all but PlacementDecision.
func viewedKinds() []client.Object {
	return []client.Object{
		&clusterv1.ManagedCluster{}, &clusterv1beta2.ManagedClusterSet{}, &clusterv1beta2.ManagedClusterSetBinding{},
		&clusterv1beta1.Placement{}, &addonv1alpha1.ManagedClusterAddOn{}, &addonv1alpha1.ClusterManagementAddOn{},
	}
}

// viewer keeps the gate's view current.
type viewer struct {
	cache client.Reader
	gate  *gate
	grace time.Duration
	wake  func(namespace string)
}

// refresh publishes a new view, calls tend for each name that it may concern, and returns when it is next due.
func (r *viewer) refresh(ctx context.Context, tend func(name string)) (time.Duration, error) {
	var s snapshot
	var members atoll.MemberList
	for _, list := range []client.ObjectList{&s.clusters, &s.sets, &s.bindings, &s.placements, &s.decisions, &s.addOns, &s.definitions} {
		if err := r.cache.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			return 0, fmt.Errorf("read the cached %T: %w", list, err)
		}
	}
	now := time.Now()
	last := r.gate.view.Load()
	next := last.next(&s, now, r.grace)
	r.gate.view.Store(next)
	for namespace := range next.changedSince(last) {
		r.wake(namespace)
	}

	if err := r.cache.List(ctx, &members, client.UnsafeDisableDeepCopy); err != nil {
		return 0, fmt.Errorf("read the cached Members: %w", err)
	}
	for i := range members.Items {
		tend(members.Items[i].Name)
	}
	for name := range next.addOns {
		tend(name)
	}
	if deadline := next.deadline(); !deadline.IsZero() {
		return deadline.Sub(now), nil
	}
	return 0, nil
}
