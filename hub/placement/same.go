package placement

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
)

// sameSpec reports whether two specs would be stored alike. Reflection would be most of the cost of a plan, so the
// fields are spelled out, and a test fails if one is missing.
func sameSpec(a, b *work.PoolShardSpec) bool {
	return a.Replicas == b.Replicas && a.Placement == b.Placement && a.Removes == b.Removes && a.Pool == b.Pool &&
		a.Recycle == b.Recycle && a.Budget == b.Budget && a.Limit == b.Limit && a.TogetherLimit == b.TogetherLimit && sameAllowance(a.Allowance, b.Allowance) &&
		a.Exhausted == b.Exhausted && a.Overfull == b.Overfull && a.Evict == b.Evict && a.Elastic == b.Elastic && a.Parcels == b.Parcels &&
		(a.Claims == b.Claims || reflect.DeepEqual(a.Claims, b.Claims)) && slices.Equal(a.Deliver, b.Deliver) && maps.Equal(a.PodSecurity, b.PodSecurity) && a.Revision.DataPath == b.Revision.DataPath &&
		a.Draining == b.Draining && a.EvictAt == b.EvictAt && ptr.Equal(a.KeepFinished, b.KeepFinished) && ptr.Equal(a.Revision.Gang, b.Revision.Gang) &&
		a.Trial == b.Trial && a.Restores == b.Restores && sameAccess(a.Access, b.Access) && sameRecovery(&a.Recovery, &b.Recovery) && sameFailover(&a.Failover, &b.Failover) && maps.Equal(a.MemberLabels, b.MemberLabels) &&
		a.Revision.Hash == b.Revision.Hash && a.Revision.Grouped == b.Revision.Grouped && slices.EqualFunc(a.Revision.Roles, b.Revision.Roles, sameRole)
}

func sameAllowance(a, b *work.Allowance) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Replicas == b.Replicas && a.Epoch == b.Epoch && ptr.Equal(a.Cutoff, b.Cutoff) && slices.Equal(a.Yield, b.Yield) && slices.Equal(a.Front, b.Front)
}

func sameAccess(a, b *atoll.Access) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Exec == b.Exec && a.Logs == b.Logs && slices.Equal(a.Ports, b.Ports)
}

func sameRecovery(a, b *atoll.Recovery) bool {
	return a.Policy == b.Policy && ptr.Equal(a.GracePeriod, b.GracePeriod) && ptr.Equal(a.Timeout, b.Timeout) && ptr.Equal(a.StartupTimeout, b.StartupTimeout)
}

func sameFailover(a, b *atoll.Failover) bool {
	return a.Disabled == b.Disabled && ptr.Equal(a.Failback, b.Failback) && ptr.Equal(a.FailbackAfter, b.FailbackAfter) && ptr.Equal(a.NodeSuspicionPeriod, b.NodeSuspicionPeriod) &&
		ptr.Equal(a.NodeGracePeriod, b.NodeGracePeriod) && ptr.Equal(a.MemberGracePeriod, b.MemberGracePeriod) && ptr.Equal(a.ClaimGracePeriod, b.ClaimGracePeriod)
}

func sameRole(a, b atoll.Role) bool {
	return a.Name == b.Name && a.Workers == b.Workers && ptr.Equal(a.Instances, b.Instances) && ptr.Equal(a.MinAvailable, b.MinAvailable) &&
		slices.Equal(a.StartsAfter, b.StartsAfter) && bytes.Equal(a.Template.Raw, b.Template.Raw) &&
		slices.EqualFunc(a.VolumeClaimTemplates, b.VolumeClaimTemplates, func(x, y runtime.RawExtension) bool { return bytes.Equal(x.Raw, y.Raw) }) &&
		(a.WorkerTemplate == nil) == (b.WorkerTemplate == nil) && (a.WorkerTemplate == nil || bytes.Equal(a.WorkerTemplate.Raw, b.WorkerTemplate.Raw))
}
