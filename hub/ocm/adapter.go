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
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/util/workqueue"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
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

// readPatience bounds how long Pools wait for OCM's objects, since the other members must be served without them.
const readPatience = 10 * time.Second

// Extend adds the adapter to the hub's manager. It calls wake when the Gate's answers for a namespace change, with ""
// for all of them, and ready once OCM's objects are read, or cannot be.
func (a Adapter) Extend(mgr manager.Manager, wake func(namespace string), ready func()) (placement.Gate, error) {
	if !a.Enabled {
		ready()
		return disabled{}, nil
	}
	g := &gate{grace: a.GracePeriod, wake: wake, ready: ready}
	return g, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		ctx = log.IntoContext(ctx, log.Log.WithName("ocm"))
		defer time.AfterFunc(readPatience, ready).Stop()
		// A manager stops when a watched kind has no CRD, and the hub must run without OCM's. So the adapter has a cache
		// and a controller of its own, which it starts once the CRDs are there.
		informers, err := newCache(ctx, mgr)
		if err != nil {
			ready()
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
			Cache: &client.CacheOptions{Reader: informers, DisableFor: []client.Object{&corev1.Namespace{}, &addonv1alpha1.ClusterManagementAddOn{}}},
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

type job string

const (
	// refreshView rebuilds the view, and then asks for tendMember for every cluster and Member.
	refreshView job = "view"
	// tendMember brings one cluster's Member, binding and hold in line with the view.
	tendMember job = "member"
	// sweep removes what a deleted Member's agent left in its namespace.
	sweep job = "sweep"
	// resweep does so again once the agent has lost its rights, since until then it makes anew what is missing.
	resweep job = "resweep"
)

// lastWrite is how long an agent's write may still land after its binding has gone.
const lastWrite = 5 * time.Second

type request struct {
	job  job
	name string
}

type queue = workqueue.TypedRateLimitingInterface[request]

// run runs the adapter's controller on a synced cache until ctx ends.
func run(ctx context.Context, informers cache.Cache, m *members) error {
	var requests queue
	logger := log.FromContext(ctx)
	c, err := controller.NewTypedUnmanaged("ocm", process.ControllerOptions("ocm", 4, func(ctx context.Context, r request) (err error) {
		ctx = log.IntoContext(ctx, logger.WithValues("job", r.job, "member", r.name))
		var again time.Duration
		switch r.job {
		case refreshView:
			again, err = m.gate.refresh(ctx, informers, func(name string) { requests.Add(request{tendMember, name}) })
		case tendMember:
			again, err = m.tend(ctx, r.name)
		case sweep, resweep:
			err = m.sweep(ctx, r.name)
		}
		if again > 0 {
			requests.AddAfter(r, again)
		}
		return control.Wrap(err, "%s", strings.TrimSpace(string(r.job)+" "+r.name))
	}))
	if err != nil {
		return fmt.Errorf("make the OCM adapter's controller: %w", err)
	}
	start := source.TypedFunc[request](func(_ context.Context, q queue) error {
		requests = q
		q.Add(request{job: refreshView})
		return nil
	})
	for _, s := range append(watches(informers), start) {
		if err := c.Watch(s); err != nil {
			return fmt.Errorf("add a watch to the OCM adapter: %w", err)
		}
	}
	return c.Start(ctx)
}

func watches(informers cache.Cache) []source.TypedSource[request] {
	watch := func(kind client.Object, to func(client.Object) request, filters ...predicate.Predicate) source.TypedSource[request] {
		enqueue := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []request { return []request{to(o)} })
		return source.TypedKind(informers, kind, enqueue, filters...)
	}
	view := func(client.Object) request { return request{job: refreshView} }
	beyondStatus := predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{},
		predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }})

	sources := []source.TypedSource[request]{
		watch(&clusterv1beta1.PlacementDecision{}, view),
		watch(&atoll.Member{}, func(o client.Object) request { return request{tendMember, o.GetName()} }, beyondStatus),
		watch(&rbacv1.RoleBinding{}, func(o client.Object) request { return request{tendMember, o.GetNamespace()} }),
		source.TypedKind(informers, &atoll.Member{}, handler.TypedFuncs[*atoll.Member, request]{
			DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*atoll.Member], q queue) {
				if adopted(e.Object) {
					q.Add(request{sweep, e.Object.Name})
				}
			},
		}),
		source.TypedKind(informers, &rbacv1.RoleBinding{}, handler.TypedFuncs[*rbacv1.RoleBinding, request]{
			DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*rbacv1.RoleBinding], q queue) {
				q.AddAfter(request{resweep, e.Object.Namespace}, lastWrite)
			},
		}),
	}
	for _, kind := range viewedKinds() {
		sources = append(sources, watch(kind, view, beyondStatus))
	}
	return sources
}
