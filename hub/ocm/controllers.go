package ocm

import (
	"context"
	"fmt"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/workqueue"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/process"
)

type job string

const (
	// refreshView rebuilds the view, and then asks for tendMember for every cluster and Member.
	refreshView job = "view"
	// tendMember brings one cluster's Member, binding and hold in line with the view.
	tendMember job = "member"
	// sweep removes what a deleted Member's agent left in its namespace.
	sweep job = "sweep"
)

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
		case sweep:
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
	}
	for _, kind := range viewedKinds() {
		sources = append(sources, watch(kind, view, beyondStatus))
	}
	return sources
}
