// Package delivery sends each member the objects that its replicas need, as parcels in its hub namespace.
//
// What is sent follows from the Pool's templates and the Claim's spec, never from what a member asks for, and only an object
// that is labelled for it travels. Each parcel belongs to one PoolShard or ClaimRoute, and goes with it.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/internal/state"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/revision"
)

const (
	workers = 8
	// Objects without the label are not watched. One that is named is looked for again at the start of each recheckEvery, so
	// that all the shares of a Pool go by one read, which is remembered for lookupLife.
	recheckEvery = time.Minute
	lookupLife   = 2 * time.Second
	cacheSize    = 4096
)

// Sender keeps the parcels of all members.
type Sender struct {
	// Parcels must be fed. Until it is synced, nothing is sent.
	Parcels *control.Table[*corev1.Secret]

	hub *state.Hub
	// labelled reads the objects that are labelled for delivery, and live any object.
	labelled, live client.Reader
	loop           *control.Loop
	// ofOwner is by the String of the key of a PoolShard or ClaimRoute, and ofSource by that of an Address.
	ofOwner, ofSource *control.Index[*corev1.Secret]
	// named holds the dependencies of revisions by their hash, and lookups what was found of an object without the label.
	named   *lru.Cache
	lookups *utilcache.LRUExpireCache
	// lingering holds the keys of the PoolShards whose last plan was.
	lingering sync.Map
}

// New returns a Sender. It must be called before the hub's tables are fed.
func New(loops *control.Loops, hub *state.Hub, labelled, live client.Reader) *Sender {
	s := &Sender{
		Parcels: control.TableOf[corev1.Secret, corev1.SecretList](parcel.Trim, client.HasLabels{work.LabelParcelFor}, client.MatchingFields{"type": string(work.ParcelType)}),
		hub:     hub, labelled: labelled, live: live,
		named: lru.New(cacheSize), lookups: utilcache.NewLRUExpireCacheWithClock(cacheSize, hub.Env.Clock),
	}
	s.ofOwner = s.Parcels.Index(func(p *corev1.Secret) string { return ownerKey(p).String() })
	s.ofSource = s.Parcels.Index(func(p *corev1.Secret) string { return parcel.AddressOf(p).String() })
	s.loop, hub.Delivery = loops.Add("delivery", workers, s.send), true
	s.watch()
	return s
}

// ownerKey returns the key of a parcel's owner. A route's name ends in its epoch, so it is never that of a PoolShard.
func ownerKey(p *corev1.Secret) control.Key {
	return control.Key{Namespace: p.Namespace, Name: p.Labels[work.LabelParcelFor]}
}

func (s *Sender) send(ctx context.Context, key control.Key) (wakeAt time.Time, err error) {
	if !s.Parcels.Synced() {
		return time.Time{}, nil
	}
	s.lingering.Store(key, true) // A report that comes during the pass must wake the next.
	w, stored, sources := s.wants(key), s.ofOwner.Get(key.String()), map[atoll.Dependency]client.Object{}
	p, lacking := decide(w, key.Namespace, stored, sources)
	for ; len(lacking) > 0; p, lacking = decide(w, key.Namespace, stored, sources) {
		for _, dependency := range lacking {
			if sources[dependency], err = s.source(ctx, parcel.Address{Namespace: w.namespace, Dependency: dependency}); err != nil {
				return time.Time{}, err
			}
		}
	}
	if !p.lingering {
		s.lingering.Delete(key)
	}
	if p.unseen {
		wakeAt = s.hub.Env.Clock.Now().Truncate(recheckEvery).Add(recheckEvery)
	}
	return wakeAt, errors.Join(
		control.Each(s.hub.Env, workers, p.write, func(secret *corev1.Secret) error { return s.write(ctx, secret) }),
		control.Each(s.hub.Env, workers, p.remove, func(secret *corev1.Secret) error {
			return control.Wrap(s.Parcels.Remove(ctx, secret), "withdraw %s from %s", parcel.AddressOf(secret), secret.Namespace)
		}),
	)
}

func (s *Sender) wants(key control.Key) wants {
	if member := s.hub.Members.Get(control.Key{Name: key.Namespace}); member == nil || !member.Status.Delivery {
		return wants{}
	}
	if route := s.hub.Routes.Get(key); route != nil {
		return forRoute(route)
	}
	shard := s.hub.Shards.Get(key)
	if shard == nil || shard.Spec.Removes != "" {
		return wants{}
	}
	cached, _ := s.named.Get(shard.Spec.Revision.Hash)
	named, known := cached.([]atoll.Dependency)
	if !known {
		if layout, err := revision.Decode(shard.Spec.Revision); err == nil { // The member builds no pod from one that does not decode.
			named = layout.Dependencies
		}
		s.named.Add(shard.Spec.Revision.Hash, named)
	}
	return forShard(shard, named)
}

// source returns an object, or nil if there is none. Of one that is not labelled it returns an empty one.
func (s *Sender) source(ctx context.Context, a parcel.Address) (client.Object, error) {
	// A template may name what cannot exist, and a client refuses to ask for that.
	if len(validation.IsDNS1123Subdomain(a.Name)) > 0 {
		return nil, nil
	}
	if obj, err := parcel.Get(ctx, s.labelled, a); obj != nil || err != nil {
		return obj, err
	}
	if found, looked := s.lookups.Get(a); looked {
		obj, _ := found.(client.Object)
		return obj, nil
	}
	obj, err := parcel.Get(ctx, s.live, a)
	switch {
	case err != nil:
		return nil, err
	case obj != nil && obj.GetLabels()[atoll.LabelDeliver] == "true":
		// Content comes from the cache alone, so that a member is never sent an older version after a newer one.
		return nil, apierrors.NewConflict(corev1.Resource(string(a.Kind)), a.Name, errors.New("the cache has yet to see it"))
	case obj != nil:
		obj = parcel.New(a.Kind)
	}
	s.lookups.Add(a, obj, lookupLife)
	return obj, nil
}

func (s *Sender) write(ctx context.Context, secret *corev1.Secret) error {
	write, sent := s.Parcels.Save, parcel.Open(secret)
	if secret.ResourceVersion == "" {
		write = s.Parcels.Create
	}
	if err := write(ctx, secret); err != nil {
		return fmt.Errorf("send %s to %s: %w", sent.Address, secret.Namespace, parcel.Discreet(secret, err))
	}
	log.FromContext(ctx).Info("Sent a parcel", "source", sent.String(), "member", secret.Namespace, "fault", ptr.Deref(sent.Fault, work.Fault{}).Reason)
	return nil
}
