// Package process is what the hub, the gateway and the agent share as programs: flags, logging, leader election, probes, and the
// wiring of tables and loops to real clusters. It is not part of Atoll's Go API.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Options are the flags that the programs have in common.
type Options struct {
	Namespace      string
	LeaderElect    bool
	MetricsAddress string
	HealthAddress  string
	Pprof          bool
	LogLevel       string
}

// AddLeaderFlag registers the flag of a program that elects a leader.
func (o *Options) AddLeaderFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&o.LeaderElect, "leader-elect", true, "work only while holding the leader's Lease")
}

// AddFlags registers the flags that every program has.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVarP(&o.Namespace, "namespace", "n", cmp.Or(os.Getenv("POD_NAMESPACE"), "atoll-system"), "Atoll's own namespace, which holds the leader's Lease or the gateway's Secret")
	flags.StringVar(&o.MetricsAddress, "metrics-address", ":8080", "where to serve /metrics; 0 turns it off")
	flags.StringVar(&o.HealthAddress, "health-address", ":8081", "where to serve /healthz and /readyz; 0 turns them off")
	flags.BoolVar(&o.Pprof, "pprof", false, "also serve /debug/pprof on the metrics address")
	flags.StringVar(&o.LogLevel, "log-level", "info", "debug, info, warn or error")
}

// Manager is the manager of one term as leader. Every client that is made from it writes only during that term.
type Manager struct {
	manager.Manager
	fence *fence
}

// Setup adds a program's controllers to a new Manager. The context ends with the Manager.
type Setup func(ctx context.Context, mgr Manager) error

// Run runs a manager until ctx ends. When the leader's Lease is lost, as when the API server is away, it drops every
// cache and stands by again in a new manager: exiting would add a container's restart backoff to the outage.
func (o *Options) Run(ctx context.Context, cfg *rest.Config, lease string, setup Setup) error {
	// A restarted container keeps its pod's name, and so takes its own Lease back without waiting for it to run out.
	host, _ := os.Hostname()
	identity := cmp.Or(os.Getenv("POD_NAME"), host+"_"+string(uuid.NewUUID()))
	for ctx.Err() == nil {
		if err := o.runTerm(ctx, cfg, lease, identity, setup); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return nil
}

// runTerm stands by, and then leads until the Lease is lost. It returns an error only if it never led.
func (o *Options) runTerm(ctx context.Context, cfg *rest.Config, lease, identity string, setup Setup) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	mgr, err := o.newManager(cfg, lease, identity)
	if err != nil {
		return fmt.Errorf("make the controller manager: %w", err)
	}
	if err := setup(ctx, mgr); err != nil {
		return fmt.Errorf("set up the controllers: %w", err)
	}
	if err = mgr.Start(ctx); !mgr.elected() {
		return err
	}
	if ctx.Err() == nil {
		log.Log.Error(err, "Stopped leading; standing by")
	}
	return nil
}

func (o *Options) newManager(cfg *rest.Config, lease, identity string) (mgr Manager, err error) {
	leaseConfig := configure(cfg, nil)
	leaseConfig.Timeout = 5 * time.Second
	leases, err := coordinationv1.NewForConfig(leaseConfig)
	if err != nil {
		return mgr, err
	}
	lock := &resourcelock.LeaseLock{Client: leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity}}
	lock.LeaseMeta.Namespace, lock.LeaseMeta.Name = o.Namespace, lease
	guard := &fence{Interface: lock, clock: clock.RealClock{}}
	if o.LeaderElect {
		mgr.fence = guard
	}

	metrics := metricsserver.Options{BindAddress: o.MetricsAddress}
	if o.Pprof {
		metrics.ExtraHandlers = map[string]http.Handler{
			"/debug/pprof/":        http.HandlerFunc(pprof.Index),
			"/debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		}
	}
	mgr.Manager, err = manager.New(configure(cfg, mgr.fence), manager.Options{
		Scheme:                              scheme.New(),
		LeaderElection:                      o.LeaderElect,
		LeaderElectionID:                    lease,
		LeaderElectionResourceLockInterface: guard,
		LeaseDuration:                       new(leaseDuration),
		LeaderElectionReleaseOnCancel:       true,
		Metrics:                             metrics,
		HealthProbeBindAddress:              o.HealthAddress,
		Controller:                          config.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return mgr, err
	}
	return mgr, mgr.AddHealthzCheck("ping", healthz.Ping)
}

func (m Manager) elected() bool {
	select {
	case <-m.Elected():
		return true
	default:
		return false
	}
}

// Leading reports whether no other process can have taken over yet.
func (m Manager) Leading() bool { return m.fence == nil || m.fence.open() }

// ReadyWhen makes a leader ready once synced says so. A standby is always ready, or a rolling update would wait for it.
func (m Manager) ReadyWhen(synced func() bool) error {
	return m.AddReadyzCheck("caches", func(*http.Request) error {
		if m.elected() && !synced() {
			return errors.New("the caches are not synced: see the log, and check that Atoll's CRDs and RBAC are installed")
		}
		return nil
	})
}

// SetUpLogging sends every library's log to standard error, as JSON lines.
func (o *Options) SetUpLogging() error {
	level, err := zapcore.ParseLevel(o.LogLevel)
	if err != nil {
		return fmt.Errorf("--log-level %q is unknown: use debug, info, warn or error", o.LogLevel)
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(os.Stderr), level)
	logger := zapr.NewLogger(zap.New(zapcore.NewSamplerWithOptions(core, time.Second, 1000, 100)))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	return nil
}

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
