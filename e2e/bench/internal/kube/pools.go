package kube

import (
	"context"
	"encoding/json"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// Pools is Atoll's Pools in one namespace.
type Pools struct{ Collection[atoll.Pool] }

// Pools returns the Pools in a namespace.
func (c *Cluster) Pools(namespace string) Pools {
	return Pools{In[atoll.Pool](c, atoll.GroupVersion.String(), namespace, "pools")}
}

// NewPool returns a Pool of a fixed size with default settings, on the named members or on all.
func NewPool(name string, replicas int, cpu string, members ...string) *atoll.Pool {
	template, _ := json.Marshal(Template(cpu)) // A pod template always encodes.
	pool := &atoll.Pool{
		TypeMeta:   metav1.TypeMeta{APIVersion: atoll.GroupVersion.String(), Kind: "Pool"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       atoll.PoolSpec{Replicas: new(int32(replicas)), Template: &runtime.RawExtension{Raw: template}},
	}
	if len(members) > 0 {
		pool.Spec.Placement.MemberSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: atoll.LabelMember, Operator: metav1.LabelSelectorOpIn, Values: members},
		}}
	}
	return pool
}

// NewClaim returns a Claim with default settings.
func NewClaim(name, pool string, replicas int) *atoll.Claim {
	return &atoll.Claim{
		TypeMeta:   metav1.TypeMeta{APIVersion: atoll.GroupVersion.String(), Kind: "Claim"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       atoll.ClaimSpec{Pool: pool, Replicas: new(int32(replicas))},
	}
}

// Fill creates a Pool, and returns when all its replicas are available.
func (p Pools) Fill(ctx context.Context, pool *atoll.Pool) error {
	if err := p.Create(ctx, pool); err != nil {
		return err
	}
	return p.AwaitAvailable(ctx, pool.Name, int(pool.Spec.GetReplicas()))
}

// AwaitAvailable returns when a Pool has exactly this many available replicas.
func (p Pools) AwaitAvailable(ctx context.Context, name string, replicas int) error {
	return Poll(ctx, "the replicas of Pool "+name, 100*time.Millisecond, func() (bool, error) {
		pool, err := p.Get(ctx, name)
		return int(pool.Status.AvailableReplicas) == replicas, err
	})
}

// Remove deletes a Pool, and returns when it has gone.
func (p Pools) Remove(ctx context.Context, name string) error {
	if err := p.Delete(ctx, name); err != nil {
		return err
	}
	return Poll(ctx, "Pool "+name+" to go", 100*time.Millisecond, func() (bool, error) {
		_, err := p.Get(ctx, name)
		if apierrors.IsNotFound(err) {
			return true, nil
		}
		return false, err
	})
}
