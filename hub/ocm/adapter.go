// Package ocm adapts Open Cluster Management to the hub. It makes a Member of each cluster that has the add-on, grants
// that cluster's agent its hub namespace, and says which Pools may use which clusters.
//
// It never reads OCM's opinion of a cluster's health: failover goes by Atoll's own report and Lease.
//
// It is not part of Atoll's Go API.
package ocm

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Names that the chart and the RBAC fix.
const (
	addOnName     = "atoll"
	holdPlacement = "atoll-members"
	bindingName   = "atoll-agent-ocm"
	memberRole    = "atoll-member"
)

// Adapter configures the adapter.
type Adapter struct {
	// Enabled runs the adapter. Without it, Members that came from OCM get nothing new, since their tenancy is unknown.
	Enabled bool
	// GracePeriod is how long a cluster must be missing, from a Placement or from the add-on, before that is believed.
	GracePeriod time.Duration
}

// Extend adds the adapter to the hub's manager. It calls wake when the Gate's answers for a namespace change, with ""
// for all of them.
func (a Adapter) Extend(mgr manager.Manager, wake func(namespace string)) (placement.Gate, error) {
	if !a.Enabled {
		return disabled{}, nil
	}
	g := &gate{grace: a.GracePeriod, wake: wake}
	return g, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = log.IntoContext(ctx, log.Log.WithName("ocm"))
		// A manager stops when a watched kind has no CRD, and the hub must run without OCM's. So the adapter has a cache
		// and a controller of its own, which it starts once the CRDs are there.
		informers, err := newCache(ctx, mgr)
		if err != nil {
			log.FromContext(ctx).Info("Waiting for Open Cluster Management's CRDs; other members are served meanwhile", "cause", err.Error())
		}
		for delay := 250 * time.Millisecond; err != nil; delay = min(2*delay, 15*time.Second) {
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(delay):
				informers, err = newCache(ctx, mgr)
			}
		}
		c, err := client.New(mgr.GetConfig(), client.Options{
			Scheme: newScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(),
			Cache: &client.CacheOptions{Reader: informers, DisableFor: []client.Object{&corev1.Namespace{}}},
		})
		if err != nil {
			return fmt.Errorf("make the OCM adapter's client: %w", err)
		}
		go informers.Start(ctx) //nolint:errcheck // It fails only if it is called twice.
		if !informers.WaitForCacheSync(ctx) {
			return nil
		}
		return run(ctx, informers, &members{client: c, gate: g, events: mgr.GetEventRecorder("atoll.dev/hub")})
	}))
}

func newScheme() *runtime.Scheme {
	s := scheme.New()
	builder := runtime.NewSchemeBuilder(addonv1alpha1.Install, clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}

// newCache returns a cache, not yet started, with an informer for each watched kind. It fails while a CRD is missing.
func newCache(ctx context.Context, mgr manager.Manager) (cache.Cache, error) {
	named := func(name string) cache.ByObject {
		return cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", name)}
	}
	informers, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: newScheme(), HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper(),
		DefaultTransform:            cache.TransformStripManagedFields(),
		ReaderFailOnMissingInformer: true,
		ByObject: map[client.Object]cache.ByObject{
			&addonv1alpha1.ClusterManagementAddOn{}: named(addOnName),
			&addonv1alpha1.ManagedClusterAddOn{}:    named(addOnName),
			&rbacv1.RoleBinding{}:                   named(bindingName),
		},
	})
	if err != nil {
		return nil, fmt.Errorf("make the cache: %w", err)
	}
	for _, kind := range append(viewedKinds(), &clusterv1beta1.PlacementDecision{}, &atoll.Member{}, &rbacv1.RoleBinding{}) {
		if _, err := informers.GetInformer(ctx, kind); err != nil {
			return nil, fmt.Errorf("watch %T: %w", kind, err)
		}
	}
	return informers, nil
}
