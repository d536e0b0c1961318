package delivery

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

// wants is what a PoolShard or a ClaimRoute is to be sent. The zero value is nothing.
type wants struct {
	owner metav1.OwnerReference
	// namespace is where the sources are.
	namespace string
	// listed are asked for by name, so one that is missing is a fault. named are in templates, and may be the member's own.
	listed, named []atoll.Dependency
	// inUse is set if the member has replicas that need them, or is being given some. Otherwise it is only told of faults.
	inUse bool
	// lingers is set while replicas may run templates that named other objects, which go on being sent.
	lingers bool
}

// forShard returns what a share is to be sent, given what its templates name.
func forShard(shard *work.PoolShard, named []atoll.Dependency) wants {
	status := &shard.Status
	return wants{
		owner: ownerRef("PoolShard", shard), namespace: shard.Spec.Pool.Namespace, listed: shard.Spec.Deliver, named: named,
		inUse: hasReplicas(shard), lingers: hasReplicas(shard) && (status.ObservedGeneration != shard.Generation || status.Updated < status.Replicas),
	}
}

func hasReplicas(shard *work.PoolShard) bool {
	return shard.Spec.Replicas > 0 && shard.DeletionTimestamp == nil || shard.Status.Replicas+shard.Status.Completed > 0
}

// forRoute returns what a route is to be sent. A member where a Claim only waits is sent nothing.
func forRoute(route *work.ClaimRoute) wants {
	if secretOf(route) == "" {
		return wants{}
	}
	return wants{
		owner: ownerRef("ClaimRoute", route), namespace: route.Spec.ClaimKey().Namespace, inUse: true,
		listed: []atoll.Dependency{{Kind: atoll.KindSecret, Name: secretOf(route)}},
	}
}

// secretOf returns the name of the Secret that the pods of a route, which may be nil, are to have, or "".
func secretOf(route *work.ClaimRoute) string {
	if route == nil || route.Spec.Data == nil || len(route.Status.Replicas) == 0 {
		return ""
	}
	return route.Spec.Data.SecretName
}

func ownerRef(kind string, owner client.Object) metav1.OwnerReference {
	return metav1.OwnerReference{APIVersion: work.GroupVersion.String(), Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}
}

// plan is the writes that leave a member with just its parcels.
type plan struct {
	write, remove []*corev1.Secret
	// lingering is set if some parcel stays only for older replicas, and unseen if a source may change with no watch to tell.
	lingering, unseen bool
}

// decide returns the plan for one owner. stored holds its parcels, trimmed. sources must have an entry for each object that
// the plan names, and that is nil for one that does not exist; until it does, decide returns those that it lacks instead.
func decide(w wants, member string, stored []*corev1.Secret, sources map[atoll.Dependency]client.Object) (p plan, lacking []atoll.Dependency) {
	all := sets.New(w.listed...).Insert(w.named...)
	for dependency := range all.Clone() {
		if sent := parcel.Of(parcel.Address{Namespace: w.namespace, Dependency: dependency}, sources[dependency]); sent.Object != nil {
			all.Insert(parcel.PullSecrets(sent.Object)...)
		}
	}
	left := map[string]*corev1.Secret{}
	for _, secret := range stored {
		if left[secret.Name] = secret; w.lingers && ownedBy(secret, w.owner) && !all.Has(parcel.AddressOf(secret).Dependency) {
			p.lingering = true
			all.Insert(parcel.AddressOf(secret).Dependency)
		}
	}

	for _, dependency := range slices.SortedFunc(maps.Keys(all), func(a, b atoll.Dependency) int { return cmp.Compare(a.String(), b.String()) }) {
		source, known := sources[dependency]
		if !known {
			lacking = append(lacking, dependency)
			continue
		}
		sent := parcel.Of(parcel.Address{Namespace: w.namespace, Dependency: dependency}, source)
		if faulty := sent.Fault != nil && (source != nil || slices.Contains(w.listed, dependency)); !w.inUse && !faulty {
			continue
		}
		p.unseen = p.unseen || sent.Fault != nil
		secret := wrap(sent, member, w.owner)
		if old := left[secret.Name]; old == nil {
			p.write = append(p.write, secret)
		} else if !ownedBy(old, w.owner) || !maps.EqualFunc(old.Data, parcel.Trim(secret).Data, bytes.Equal) {
			secret.ResourceVersion, p.write = old.ResourceVersion, append(p.write, secret)
		}
		delete(left, secret.Name)
	}
	if len(lacking) > 0 {
		return plan{}, lacking
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		p.remove = append(p.remove, left[name])
	}
	return p, nil
}

func ownedBy(secret *corev1.Secret, owner metav1.OwnerReference) bool {
	return len(secret.OwnerReferences) > 0 && secret.OwnerReferences[0].UID == owner.UID
}

func wrap(p parcel.Parcel, member string, owner metav1.OwnerReference) *corev1.Secret {
	return &corev1.Secret{Type: work.ParcelType, Data: p.Pack(), ObjectMeta: metav1.ObjectMeta{
		Namespace: member, Name: owner.Name + "-" + names.Hash(p.String(), 12),
		Labels: map[string]string{work.LabelParcelFor: owner.Name}, OwnerReferences: []metav1.OwnerReference{owner},
	}}
}
