package speed

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/e2e/bench/internal/desk"
	"github.com/atoll-dev/atoll/e2e/bench/internal/kube"
	"github.com/atoll-dev/atoll/e2e/bench/internal/usage"
)

// The load that every subject is put under.
const (
	nodes    = 10
	warm     = 300
	mostPods = 1000
	podCPU   = "10m"
	poolName = "warm"
)

// subject is one way to get warm pods.
type subject struct {
	name string
	*desk.Desk
	// pool is nil for the floor.
	pool *pool
	// singly is set if a claim takes just one pod.
	singly bool
}

// pool is a pool that keeps warm pods idle, refilling as they are claimed.
type pool struct {
	name           string
	create, delete func(context.Context) error
	// full returns once the pool's status shows warm idle pods, so many claimed ones, and no others.
	full func(ctx context.Context, claimed int) error
	// labelled counts the pods that are labelled as claimed. It is nil if the pool labels none after it has answered.
	labelled func(context.Context) (int, error)
	meter    usage.Meter
	// objects counts the pool's own objects, and pods its pods.
	objects, pods func(context.Context) (int, error)
	// pid is the controller's, or 0 if that is unknown.
	pid int
}

// newPool describes a pool that is one object, whose pods run in a cluster's namespace.
func newPool[T any, P kube.Object[T]](ctx context.Context, name string, pools kube.Collection[T], obj *T, full func(pool *T, claimed int) bool, cluster *kube.Cluster, namespace string) (*pool, error) {
	view, err := kube.Watch[T, P](ctx, pools, nil)
	return &pool{
		name:   name,
		create: func(ctx context.Context) error { return pools.Create(ctx, obj) },
		delete: func(ctx context.Context) error { return pools.Delete(ctx, poolName) },
		full: func(ctx context.Context, claimed int) error {
			return view.Await(ctx, "full pool of "+name, 1, func(pool *T) bool { return full(pool, claimed) })
		},
		objects: pools.Count, pods: cluster.Pods(namespace).Count,
	}, err
}

// refilled returns once the pool is full beside some claimed pods, and those are labelled.
func (p *pool) refilled(ctx context.Context, claimed int) error {
	if err := p.full(ctx, claimed); err != nil || p.labelled == nil {
		return err
	}
	return kube.Poll(ctx, "the labels of "+p.name, 50*time.Millisecond, func() (bool, error) {
		n, err := p.labelled(ctx)
		return n == claimed, err
	})
}

// atRest returns once the pool is full, and every other pod has gone.
func (p *pool) atRest(ctx context.Context) error { return p.calm(ctx, 1) }

// settle returns once the pool is full and has been left alone for a moment, so that no turn pays for the last one.
func (p *pool) settle(ctx context.Context) error { return p.calm(ctx, 4) }

func (p *pool) calm(ctx context.Context, looks int) error {
	calm := 0
	return kube.Poll(ctx, p.name+" to settle", 150*time.Millisecond, func() (bool, error) {
		if err := p.full(ctx, 0); err != nil {
			return false, err
		}
		pods, err := p.pods(ctx)
		if calm++; pods != warm {
			calm = 0
		}
		return calm == looks, err
	})
}

func (p *pool) empty(ctx context.Context) error {
	if err := p.delete(ctx); err != nil {
		return err
	}
	return kube.Poll(ctx, "the pods of "+p.name+" to go", 200*time.Millisecond, func() (bool, error) {
		objects, objectsErr := p.objects(ctx)
		pods, err := p.pods(ctx)
		return objects+pods == 0, errors.Join(objectsErr, err)
	})
}

// atollSubjects returns local Claims and hub Claims, which draw on one Pool.
func atollSubjects(ctx context.Context, hub, member *kube.Cluster, namespace string) (local, routed *subject, err error) {
	obj := kube.NewPool(poolName, warm, podCPU)
	obj.Spec.MaxReplicas, obj.Spec.Buffer = new(int32(mostPods)), &atoll.Buffer{Min: warm, ScaleDownDelay: &metav1.Duration{}}
	p, err := newPool(ctx, "Atoll", hub.Pools(namespace).Collection, obj, func(p *atoll.Pool, claimed int) bool {
		return p.Status.AvailableReplicas == warm && int(p.Status.Replicas) == warm+claimed && p.Status.DesiredReplicas == p.Status.Replicas
	}, member, namespace)
	if err != nil {
		return nil, nil, err
	}
	p.labelled = func(ctx context.Context) (int, error) {
		return member.Pods(namespace).CountLabelled(ctx, atoll.LabelClaim)
	}
	local, routed = &subject{name: localName, pool: p}, &subject{name: hubName, pool: p}
	if local.Desk, err = desk.Atoll(ctx, member, namespace, poolName); err == nil {
		routed.Desk, err = desk.Atoll(ctx, hub, namespace, poolName)
	}
	return local, routed, err
}
