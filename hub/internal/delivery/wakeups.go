package delivery

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
)

func (s *Sender) watch() {
	h := s.hub
	// A source that changes before its first parcel is stored is seen in the pass that the parcel wakes.
	s.Parcels.OnChange(func(old, cur *corev1.Secret) { s.loop.Wake(ownerKey(cmp.Or(cur, old))) })
	s.Parcels.OnSync(func() { s.wakeMember("") })
	h.Members.OnChange(func(old, cur *atoll.Member) {
		if old == nil {
			for _, shard := range h.ShardsOfMember.Get(cur.Name) {
				s.loop.Wake(control.KeyOf(shard))
			}
		} else if old.Status.Delivery != (cur != nil && cur.Status.Delivery) {
			s.wakeMember(old.Name)
		}
	})
	h.Shards.OnChange(func(old, cur *work.PoolShard) {
		key := control.KeyOf(cmp.Or(cur, old))
		if _, lingering := s.lingering.Load(key); lingering || old == nil || cur == nil || !sameNeeds(old, cur) {
			s.loop.Wake(key)
		}
	})
	h.Routes.OnChange(func(old, cur *work.ClaimRoute) {
		if secretOf(old)+secretOf(cur) != "" {
			s.loop.Wake(control.KeyOf(cmp.Or(cur, old)))
		}
	})
}

// sameNeeds reports whether a change to a PoolShard leaves its parcels as they are. A new obstacle is a reason to look for
// a source that lacks its label.
func sameNeeds(a, b *work.PoolShard) bool {
	return a.UID == b.UID && a.Spec.Revision.Hash == b.Spec.Revision.Hash && slices.Equal(a.Spec.Deliver, b.Spec.Deliver) &&
		hasReplicas(a) == hasReplicas(b) && (a.Status.Obstacle == nil) == (b.Status.Obstacle == nil)
}

// wakeMember wakes all that may have parcels on one member, or on any for "".
func (s *Sender) wakeMember(name string) {
	wake := func(key control.Key) {
		if name == "" || key.Namespace == name {
			s.loop.Wake(key)
		}
	}
	for _, shard := range s.hub.Shards.List() {
		wake(control.KeyOf(shard))
	}
	for _, route := range s.hub.Routes.List() {
		if secretOf(route) != "" {
			wake(control.KeyOf(route))
		}
	}
	for _, p := range s.Parcels.List() {
		wake(ownerKey(p))
	}
}

// SourceChanged must be called when a labelled object comes, changes or goes.
func (s *Sender) SourceChanged(a parcel.Address) {
	s.lookups.Remove(a)
	for _, p := range s.ofSource.Get(a.String()) {
		s.loop.Wake(ownerKey(p))
	}
}
