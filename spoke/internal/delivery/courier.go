// Package delivery keeps copies of the objects that the hub sends, in the namespaces of the shares that need them, and has the
// namespaces that the agent created follow the hub's Pod Security.
//
// A copy is needed by a share's order and by its pods, which the member knows by itself. So copies stay while the hub is away,
// and a parcel that is missing removes nothing.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/pkg/revision"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
)

const (
	workers = 8
	// recheckEvery is how often a namespace is looked at whose pods rely on, or wait for, an object of the member's own.
	// Those have no label, so they are not watched.
	recheckEvery = 15 * time.Second
)

// Contact says whether the hub can be reached, and when that changes.
type Contact interface {
	Reachable() bool
	OnContact(func())
}

// Courier makes the deliveries of one member. Its loop is keyed by the name of a namespace.
type Courier struct {
	member  *cluster.Member
	hub     *cluster.Hub
	contact Contact
	// copies reads the objects that have the label of a copy.
	copies client.Reader
	// changed is called for each Share of a namespace whose outcome has changed.
	changed func(*work.Share)
	// building reports whether pods of a Share are being created. Built must be called when that ends.
	building func(*work.Share) bool
	loop     *control.Loop

	mu       sync.Mutex
	outcomes map[string]*outcome
}

// New returns a member's Courier. It must be called before the tables are fed.
func New(loops *control.Loops, m *cluster.Member, hub *cluster.Hub, contact Contact, copies client.Reader, building func(*work.Share) bool, changed func(*work.Share)) *Courier {
	c := &Courier{member: m, hub: hub, contact: contact, copies: copies, building: building, changed: changed, outcomes: map[string]*outcome{}}
	c.loop = loops.Add("delivery", workers, c.deliver)
	c.watch()
	return c
}

func (c *Courier) outcome(namespace string) *outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.outcomes[namespace], &outcome{})
}

// Awaited is a share.Awaited.
func (c *Courier) Awaited(share *work.Share, layout *revision.Layout) string {
	if !share.Spec.Parcels {
		return c.outcome(share.Namespace).hold(share.UID, share.Spec.Deliver)
	}
	return c.outcome(share.Namespace).hold(share.UID, slices.Concat(share.Spec.Deliver, layout.Dependencies))
}

// Undelivered says which of a share's dependencies are not as the hub has them, and whether that is known yet.
func (c *Courier) Undelivered(share *work.Share) (fault *work.Fault, known bool) {
	o := c.outcome(share.Namespace)
	_, known = o.concerns[share.UID]
	return o.undelivered(share.UID), known && (c.hub.Parcels.Synced() || !share.Spec.Parcels)
}

func (c *Courier) deliver(ctx context.Context, key control.Key) (wakeAt time.Time, err error) {
	m := c.member
	s, err := c.read(ctx, key.Name)
	if err != nil {
		return time.Time{}, err
	}
	p := decide(s)
	for ; len(p.lookups) > 0; p = decide(s) {
		for _, d := range p.lookups {
			if s.objects[d], err = parcel.Get(ctx, m.Client, parcel.Address{Namespace: key.Name, Dependency: d}); err != nil {
				return time.Time{}, err
			}
		}
	}
	if p.unwatched {
		wakeAt = m.Env.Clock.Now().Add(recheckEvery)
	}
	if m.NotAdmitted(key.Name) != nil {
		p.write = nil
	}
	errs := make([]error, len(p.write))
	m.Env.Parallel(len(p.write), workers, func(i int) { errs[i] = c.write(ctx, p.write[i]) })
	for i, err := range errs {
		p.failed(parcel.DependencyOf(p.write[i]), s.objects, err)
	}
	c.publish(&s, &p.outcome)
	return wakeAt, errors.Join(cmp.Or(errs...), c.followPodSecurity(ctx, key.Name), control.Each(m.Env, workers, p.remove, func(obj client.Object) error {
		return c.remove(ctx, obj)
	}))
}

// failed notes the error, if any, of a write. Pods wait only for an object that is not there at all.
func (o *outcome) failed(d atoll.Dependency, before map[atoll.Dependency]client.Object, err error) {
	if err == nil {
		return
	}
	if before[d] == nil {
		o.holds[d] = d.String() + " could not be made on this member: see the Pool's condition Delivered, or the agent's log"
	}
	if control.Refused(err) {
		o.faults[d] = parcel.NewFault(atoll.ReasonDeliveryFailed, fmt.Sprintf("this member refused to %v: change the object, or the member's quota or policy", err))
	}
}

func (c *Courier) read(ctx context.Context, namespace string) (snapshot, error) {
	m := c.member
	s := snapshot{namespace: namespace, latest: map[atoll.Dependency]parcel.Parcel{}, objects: map[atoll.Dependency]client.Object{}}
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	ownerless := false
	for _, kind := range parcel.Kinds() {
		list := parcel.NewList(kind)
		if err := c.copies.List(ctx, list, client.InNamespace(namespace), client.HasLabels{work.LabelDelivered}); err != nil {
			return s, fmt.Errorf("list each delivered %s: %w", kind, err)
		}
		items, _ := meta.ExtractList(list) // It fails only for what is no list.
		for _, item := range items {
			obj, _ := item.(client.Object)
			s.objects[parcel.DependencyOf(obj)], ownerless = obj, ownerless || len(obj.GetOwnerReferences()) == 0
		}
	}
	s.disowned = ownerless && slices.ContainsFunc(m.Pods.List(), func(pod *corev1.Pod) bool { return pod.Namespace == namespace && isDisowned(pod) })

	versions := map[atoll.Dependency]string{}
	for _, share := range m.SharesOfNamespace.Get(namespace) {
		n := needOf(m.World(share), c.building(share), m.PodsOfShare.Get(string(share.UID)))
		n.answered = share.Spec.Parcels && c.contact.Reachable() && !c.hub.Orphan(share)
		for _, secret := range c.hub.ParcelsOf.Get(string(share.Spec.Shard.UID)) {
			if sent := parcel.Open(secret); share.Spec.Parcels && sent.Namespace == namespace && slices.Contains(parcel.Kinds(), sent.Kind) {
				if n.parcels = append(n.parcels, sent); control.Newer(secret.ResourceVersion, versions[sent.Dependency]) {
					s.latest[sent.Dependency], versions[sent.Dependency] = sent, secret.ResourceVersion
				}
			}
		}
		s.needs = append(s.needs, n)
	}
	return s, nil
}

func isDisowned(pod *corev1.Pod) bool {
	return len(pod.OwnerReferences) == 0 && pod.Labels[atoll.LabelPool] != ""
}

// publish stores an outcome, before any copy is removed by it.
func (c *Courier) publish(s *snapshot, cur *outcome) {
	c.mu.Lock()
	old := c.outcomes[s.namespace]
	if c.outcomes[s.namespace] = cur; len(s.needs) == 0 {
		delete(c.outcomes, s.namespace)
	}
	c.mu.Unlock()
	if !reflect.DeepEqual(old, cur) {
		for _, n := range s.needs {
			c.changed(n.share)
		}
	}
}

// write creates or updates a copy. One that cannot be changed in place, such as a Secret of another type, is made again.
func (c *Courier) write(ctx context.Context, obj client.Object) (err error) {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	if obj.GetResourceVersion() == "" {
		err = c.member.Client.Create(ctx, obj)
	} else if err = c.member.Client.Update(ctx, obj); isImmutable(err) {
		return c.remove(ctx, obj)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", parcel.DependencyOf(obj), parcel.Discreet(obj, err))
	}
	log.FromContext(ctx).Info("Delivered an object", "object", parcel.DependencyOf(obj).String())
	return nil
}

func isImmutable(err error) bool {
	return apierrors.IsInvalid(err) && (strings.Contains(err.Error(), "field is immutable") || strings.Contains(err.Error(), "may not change once set"))
}

func (c *Courier) remove(ctx context.Context, obj client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, control.CallTimeout)
	defer cancel()
	err := c.member.Client.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete %s: %w", parcel.DependencyOf(obj), parcel.Discreet(obj, err))
	}
	log.FromContext(ctx).Info("Removed a delivered object", "object", parcel.DependencyOf(obj).String())
	return nil
}
