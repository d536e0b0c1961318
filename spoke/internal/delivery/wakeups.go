package delivery

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

// podPace lets pods that go together share a pass.
const podPace = 100 * time.Millisecond

// Wake asks for a pass over a namespace. It must be called when a copy there comes, changes or goes.
func (c *Courier) Wake(namespace string) { c.loop.Wake(control.Key{Name: namespace}) }

// Built asks for a pass if only the creates of a share's pods, which have ended, may have kept its copies.
func (c *Courier) Built(share *work.Share) {
	if latest := c.member.Share(control.KeyOf(share)); latest != nil && latest.Spec.Replicas == 0 {
		c.Wake(share.Namespace)
	}
}

func (c *Courier) watch() {
	m := c.member
	m.Shares.OnChange(func(old, cur *work.Share) {
		if cluster.Replaced(old, cur) || !sameNeeds(&old.Spec, &cur.Spec) {
			c.Wake(cmp.Or(cur, old).Namespace)
		}
	})
	m.Pods.OnChange(func(old, cur *corev1.Pod) {
		if pod := cmp.Or(cur, old); cluster.Replaced(old, cur) && c.mayChangeNeeds(pod) {
			c.loop.WakeAfter(control.Key{Name: pod.Namespace}, podPace)
		}
	})
	m.Namespaces.OnChange(func(old, cur *corev1.Namespace) {
		if name := cmp.Or(cur, old).Name; m.SharesOfNamespace.Len(name) > 0 {
			c.Wake(name)
		}
	})
	c.hub.Shards.OnChange(func(old, cur *work.PoolShard) {
		if cluster.Replaced(old, cur) {
			c.Wake(cmp.Or(cur, old).Spec.Pool.Namespace)
		}
	})
	c.hub.Parcels.OnChange(func(old, cur *corev1.Secret) {
		c.parcelChanged(old)
		c.parcelChanged(cur)
	})
	c.hub.Parcels.OnSync(func() { m.EachShare(c.changed) })
	c.contact.OnContact(func() { m.EachShare(func(share *work.Share) { c.Wake(share.Namespace) }) })
}

// parcelChanged asks for a pass if a share reads the parcel. It goes by the Share, which may outlive its PoolShard.
func (c *Courier) parcelChanged(p *corev1.Secret) {
	if p == nil {
		return
	}
	namespace := parcel.AddressOf(p).Namespace
	if slices.ContainsFunc(c.member.SharesOfNamespace.Get(namespace), func(s *work.Share) bool { return s.Spec.Shard.UID == cluster.ParcelOwner(p) }) {
		c.Wake(namespace)
	}
}

func sameNeeds(a, b *work.ShareSpec) bool {
	return a.Revision.Hash == b.Revision.Hash && len(a.Previous) == len(b.Previous) && (a.Replicas == 0) == (b.Replicas == 0) && a.Closing == b.Closing &&
		a.Shard.UID == b.Shard.UID && a.Parcels == b.Parcels && slices.Equal(a.Deliver, b.Deliver) && maps.Equal(a.PodSecurity, b.PodSecurity)
}

// mayChangeNeeds reports whether a pod that comes or goes may need what its share's order does not.
func (c *Courier) mayChangeNeeds(pod *corev1.Pod) bool {
	share := c.member.Owner(pod)
	if share == nil {
		return isDisowned(pod)
	}
	return share.Spec.Replicas == 0 || pod.Labels[atoll.LabelRevision] != share.Spec.Revision.Hash
}
