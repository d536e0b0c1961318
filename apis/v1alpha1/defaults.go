package v1alpha1

import (
	"cmp"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// The methods here return a field or its default, so that an object that has not passed through an API server reads
// the same as one that has.

// GetReplicas returns Replicas or its default.
func (s *PoolSpec) GetReplicas() int32 { return ptr.Deref(s.Replicas, 1) }

// GetReplicas returns Replicas or its default.
func (s *ClaimSpec) GetReplicas() int32 { return ptr.Deref(s.Replicas, 1) }

// GetPoolNamespace returns Spec.PoolNamespace or its default.
func (c *Claim) GetPoolNamespace() string { return cmp.Or(c.Spec.PoolNamespace, c.Namespace) }

// GetScaleDownDelay returns ScaleDownDelay or its default.
func (b *Buffer) GetScaleDownDelay() time.Duration { return orDefault(b.ScaleDownDelay, time.Minute) }

// GetInstances returns Instances or its default.
func (r *Role) GetInstances() int32 { return ptr.Deref(r.Instances, 1) }

// GetMinAvailable returns MinAvailable or its default.
func (r *Role) GetMinAvailable() int32 { return ptr.Deref(r.MinAvailable, r.GetInstances()) }

// GetPolicy returns Policy or its default.
func (r *Recovery) GetPolicy() RecoveryPolicy { return cmp.Or(r.Policy, RecoveryNone) }

// GetGracePeriod returns GracePeriod or its default.
func (r *Recovery) GetGracePeriod() time.Duration { return orDefault(r.GracePeriod, 0) }

// GetTimeout returns Timeout or its default.
func (r *Recovery) GetTimeout() time.Duration { return orDefault(r.Timeout, 10*time.Minute) }

// GetStrategy returns Strategy or its default.
func (p *Placement) GetStrategy() Strategy { return cmp.Or(p.Strategy, StrategyWeighted) }

// GetWeight returns Weight or its default.
func (p *Preference) GetWeight() int32 { return ptr.Deref(p.Weight, 1) }

// GetNodeSuspicionPeriod returns NodeSuspicionPeriod or its default.
func (f *Failover) GetNodeSuspicionPeriod() time.Duration {
	return orDefault(f.NodeSuspicionPeriod, 20*time.Second)
}

// GetNodeGracePeriod returns NodeGracePeriod or its default.
func (f *Failover) GetNodeGracePeriod() time.Duration {
	return orDefault(f.NodeGracePeriod, 5*time.Second)
}

// GetMemberGracePeriod returns MemberGracePeriod or its default.
func (f *Failover) GetMemberGracePeriod() time.Duration {
	return orDefault(f.MemberGracePeriod, 30*time.Second)
}

// GetClaimGracePeriod returns ClaimGracePeriod or its default.
func (f *Failover) GetClaimGracePeriod() time.Duration {
	return orDefault(f.ClaimGracePeriod, time.Minute)
}

// GetFailback returns Failback or its default.
func (f *Failover) GetFailback() bool { return ptr.Deref(f.Failback, true) }

// GetFailbackAfter returns FailbackAfter or its default.
func (f *Failover) GetFailbackAfter() time.Duration { return orDefault(f.FailbackAfter, 2*time.Minute) }

// GetMaxUnavailable returns MaxUnavailable or its default.
func (r *Rollout) GetMaxUnavailable() intstr.IntOrString {
	return ptr.Deref(r.MaxUnavailable, intstr.FromString("25%"))
}

// GetMaxSurge returns MaxSurge or its default.
func (r *Rollout) GetMaxSurge() intstr.IntOrString {
	return ptr.Deref(r.MaxSurge, intstr.FromString("25%"))
}

func orDefault(d *metav1.Duration, fallback time.Duration) time.Duration {
	if d == nil {
		return fallback
	}
	return d.Duration
}

// EncodeTemplate turns a typed pod template into the form that a Pool stores. Pools keep templates as raw JSON so that
// one Pool with a mistake in it cannot stop a list of Pools from decoding.
func EncodeTemplate(t *corev1.PodTemplateSpec) (*runtime.RawExtension, error) {
	raw, err := json.Marshal(t)
	if err != nil {
		return nil, err
	}
	return &runtime.RawExtension{Raw: raw}, nil
}
