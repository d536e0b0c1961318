package claims

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/parcel"
	"github.com/atoll-dev/atoll/spoke/internal/cluster"
	"github.com/atoll-dev/atoll/spoke/internal/ledger"
	"github.com/atoll-dev/atoll/spoke/internal/replica"
)

// A Claim's data is in a Secret of each replica that it holds. The pods have mounted that from their start, and the kubelet
// reads it again when one of their annotations changes. The Secret goes with the replica, as its other parts do.

// faults says, by the UID of each holder whose pods lack some of its data, why they do.
type faults map[types.UID]*work.Fault

func (s *Server) dataFaults(share *work.Share) faults {
	return ptr.Deref(s.faults.Of(share).Load(), nil)
}

// giveData writes the data of a share's holders for the replicas that the Ledger says they hold.
func (s *Server) giveData(ctx context.Context, share *work.Share, store *ledger.Store) (time.Time, error) {
	m := s.member
	book, err := store.Open(ctx)
	if err != nil || m.NotAdmitted(share.Namespace) != nil {
		return time.Time{}, err
	}
	gifts, found := s.planData(share, book)

	// The Ledger must say that a replica is private before it is, so that no leader can reuse it.
	var marks []ledger.Change
	gifts = slices.DeleteFunc(gifts, func(g *gift) bool {
		if !g.record.Private {
			marks = append(marks, ledger.Edit(g.record, func(r *work.Replica) { r.Private = true }))
		}
		return !g.record.Private
	})
	errs := make([]error, len(gifts))
	m.Env.Parallel(len(gifts), markLimit, func(i int) { errs[i] = s.give(ctx, gifts[i]) })
	for i, err := range errs {
		if control.Refused(err) {
			found[gifts[i].record.Holder.UID] = parcel.NewFault(atoll.ReasonDeliveryFailed,
				fmt.Sprintf("%s refused to %v: check its quota and its policies in namespace %s", m.Name, err, share.Namespace))
		}
	}
	old := ptr.Deref(s.faults.Of(share).Swap(&found), nil)
	if len(old)+len(found) > 0 {
		for r := range book.All() {
			if r.Holder != nil && !ptr.Equal(old[r.Holder.UID], found[r.Holder.UID]) {
				s.wakeHolder(share, r.Holder)
			}
		}
	}
	return time.Time{}, errors.Join(cmp.Or(errs...), store.CommitEach(ctx, marks))
}

// planData returns the gifts that are due, and the faults that need no call to be found.
func (s *Server) planData(share *work.Share, book *ledger.Book) (gifts []*gift, found faults) {
	m, find, namer := s.member, s.finder(share), replica.NewNamer(share)
	found = faults{}
	for _, r := range book.Where(func(r *work.Replica) bool { return r.State == work.Held }) {
		c := find(r.Holder)
		if c == nil || c.Ended || c.Data.Empty() && !r.Private {
			continue
		}
		secret, answered := s.secretOf(share, c)
		if !answered {
			continue
		}
		if !m.Delivery {
			found[c.UID] = parcel.NewFault(atoll.ReasonDeliveryOff, "the agent of "+m.Name+" has delivery off: start it with --delivery")
			continue
		}
		stored := m.Data.Get(control.Key{Namespace: share.Namespace, Name: namer.Data(r.Serial)})
		w := m.World(share, r)
		if v := w.View(r); stored == nil && slices.ContainsFunc(v.Objects(), func(pod *corev1.Pod) bool { return replica.Live(pod) && replica.MayGetBusy(pod) }) {
			continue // Until its pods are marked, one of them could still take other work.
		}
		g, fault := giftFor(w, r, filesOf(c.Data, secret), stored)
		if fault != nil && found[c.UID] == nil {
			found[c.UID] = fault
		}
		if g != nil {
			gifts = append(gifts, g)
		}
	}
	return gifts, found
}

// secretOf returns the Parcel of the Secret that a Claim names, which is zero if it names none. The hub may have yet to answer.
func (s *Server) secretOf(share *work.Share, c *claim) (secret parcel.Parcel, answered bool) {
	if c.Data == nil || c.Data.SecretName == "" || !s.member.Delivery {
		return secret, true
	}
	named := parcel.Address{Namespace: share.Namespace, Dependency: atoll.Dependency{Kind: atoll.KindSecret, Name: c.Data.SecretName}}
	switch source := s.member.Sources.Get(control.Key{Namespace: named.Namespace, Name: named.Name}); {
	case !c.Routed && source == nil:
		return parcel.Of(named, nil), true
	case !c.Routed:
		return parcel.Of(named, source), true
	case !share.Spec.Parcels:
		secret.Fault = parcel.NewFault(atoll.ReasonDeliveryOff, "the hub has delivery off, so data.secretName is not sent: set delivery.enabled in the chart")
		return secret, true
	}
	for _, sent := range s.hub.ParcelsOf.Get(string(c.UID)) {
		if parcel.AddressOf(sent).Dependency == named.Dependency {
			return parcel.Open(sent), true
		}
	}
	return secret, false
}

// give writes a replica's Secret, and then has the kubelets read it.
func (s *Server) give(ctx context.Context, g *gift) error {
	m, write := s.member, s.member.Data.Save
	if g.secret.ResourceVersion == "" {
		write = m.Data.Create
	}
	if g.stale {
		if err := write(ctx, g.secret); err != nil {
			return fmt.Errorf("write Secret %s: %w", g.secret.Name, parcel.Discreet(g.secret, err))
		}
	}
	version := g.secret.ResourceVersion
	return control.Each(m.Env, markLimit, g.pods, func(pod *corev1.Pod) error {
		if pod.Annotations[work.AnnotationVersion] == version {
			return nil
		}
		return m.PatchPod(ctx, pod, cluster.Metadata{Annotations: map[string]*string{work.AnnotationVersion: &version}})
	})
}

// watchData registers the wake-ups of the loop data. A share whose Claims have no data costs it no pass for a bind.
func (s *Server) watchData() {
	m := s.member
	wake := func(share *work.Share) {
		if share != nil {
			s.data.Wake(control.KeyOf(share))
		}
	}
	wakeRoute := func(route *work.ClaimRoute) {
		if route != nil && route.Spec.Data != nil {
			wake(m.Share(m.ShareKey(route.Spec.Pool, route.Spec.Shard)))
		}
	}
	wakeClaim := func(obj *atoll.Claim) {
		if obj != nil && obj.Spec.Data != nil {
			for _, share := range m.SharesOfPool.Get(cluster.PoolKey(obj.Namespace, obj.Spec.Pool)) {
				wake(share)
			}
		}
	}
	s.hub.Routes.OnChange(func(old, cur *work.ClaimRoute) { wakeRoute(old); wakeRoute(cur) })
	m.Claims.OnChange(func(old, cur *atoll.Claim) { wakeClaim(old); wakeClaim(cur) })
	s.hub.Parcels.OnChange(func(old, cur *corev1.Secret) {
		wakeRoute(s.hub.Routes.Get(control.Key{Namespace: m.Name, Name: cmp.Or(cur, old).Labels[work.LabelParcelFor]}))
	})
	m.Sources.OnChange(func(old, cur *corev1.Secret) {
		for _, share := range m.SharesOfNamespace.Get(cmp.Or(cur, old).Namespace) {
			wake(share)
		}
	})
	m.Data.OnChange(func(old, cur *corev1.Secret) { wake(m.Owner(cmp.Or(cur, old))) })
	m.OnPod(func(share *work.Share, pod, _, _ *corev1.Pod) {
		if r := s.ledgers.Of(share).Book().RecordOf(pod); r != nil && (r.Private || r.Holder != nil && ptr.Deref(s.dir.find(share, r.Holder), claim{}).Data != nil) {
			s.nudge(share, s.data)
		}
	})
	s.ledgers.OnChange(func(share *work.Share, changes []ledger.Change) {
		find := s.finder(share)
		if slices.ContainsFunc(changes, func(c ledger.Change) bool {
			holder := find(c.Holder())
			return c.After != nil && c.After.Private || holder != nil && holder.Data != nil
		}) {
			wake(share)
		}
	})
}
