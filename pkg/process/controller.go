package process

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/atoll-dev/atoll/pkg/control"
)

// ControllerOptions returns the options of a controller that runs a loop's passes. A failed pass is retried after
// 5 ms, doubling up to 10 s.
func ControllerOptions[R comparable](name string, workers int, pass func(context.Context, R) error) controller.TypedOptions[R] {
	logger := log.Log.WithValues("controller", name)
	backoff := func() workqueue.TypedRateLimiter[R] {
		return workqueue.NewTypedItemExponentialFailureRateLimiter[R](5*time.Millisecond, 10*time.Second)
	}
	conflicts := backoff()
	return controller.TypedOptions[R]{
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		RateLimiter:             backoff(),
		LogConstructor:          func(*R) logr.Logger { return logger },
		Reconciler: reconcile.TypedFunc[R](func(ctx context.Context, request R) (reconcile.Result, error) {
			err := pass(ctx, request)
			if ctx.Err() != nil {
				return reconcile.Result{}, nil
			}
			if !control.Behind(err) {
				conflicts.Forget(request)
			} else if conflicts.NumRequeues(request) < quietRetries {
				log.FromContext(ctx).V(1).Info("Retrying from a newer state", "cause", err.Error())
				return reconcile.Result{RequeueAfter: conflicts.When(request)}, nil
			}
			return reconcile.Result{}, err
		}),
	}
}

// quietRetries is how many conflicts in a row are retried without logging an error.
const quietRetries = 5

// WithKey names a pass's key in the logger of ctx.
func WithKey(ctx context.Context, key control.Key) context.Context {
	return log.IntoContext(ctx, log.FromContext(ctx).WithValues("namespace", key.Namespace, "name", key.Name))
}
