package ocm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/hub/placement"
	"github.com/atoll-dev/atoll/pkg/control"
	"github.com/atoll-dev/atoll/pkg/names"
)

// step is what to do with a cluster's Member.
type step int

const (
	leave step = iota
	// enrol makes the Member, or adopts one that was made by hand.
	enrol
	relabel
	detach
)

// plan is what should exist for one cluster.
type plan struct {
	member step
	// grant is whether the agent may use its hub namespace.
	grant bool
	// hold is whether OCM should keep the agent installed.
	hold bool
}

// plan decides what should exist for the named cluster. The member is nil if the cluster has none.
func (v *view) plan(name string, member *atoll.Member) plan {
	cluster, membership := v.clusters[name], v.membership(name)
	live := cluster != nil && cluster.DeletionTimestamp == nil
	if member == nil || !adopted(member) {
		// ManagedClusterAddOns outlive their ClusterManagementAddOn. A Member made then would outlive the hub, with its finalizer.
		if v.offered && live && membership == placement.Admitted && (member == nil || member.DeletionTimestamp == nil) {
			return plan{member: enrol}
		}
		return plan{}
	}
	own := cluster != nil && madeFor(member, cluster)
	// A Member that is being deleted keeps its agent, which has pods to remove.
	p := plan{grant: own && cluster.Spec.HubAcceptsClient && v.addOns[name] != nil, hold: own && live}
	switch {
	case member.DeletionTimestamp != nil:
	case membership == placement.Refused, cluster != nil && !p.hold:
		p.member = detach
	case own:
		p.member = relabel
	}
	return p
}

// members applies each cluster's plan to its Member, its binding and its hold.
type members struct {
	client client.Client
	gate   *gate
	events events.EventRecorder
}

// refusalRetry is how often a refused cluster is looked at again, since the adapter does not watch the namespace that causes the refusal.
const refusalRetry = time.Minute

func (m *members) tend(ctx context.Context, name string) (again time.Duration, err error) {
	v := m.gate.view.Load()
	if v == nil {
		return time.Second, nil
	}
	member := &atoll.Member{}
	if err := m.client.Get(ctx, client.ObjectKey{Name: name}, member); apierrors.IsNotFound(err) {
		member = nil
	} else if err != nil {
		return 0, fmt.Errorf("read the Member: %w", err)
	}
	p := v.plan(name, member)
	switch p.member {
	case leave:
	case enrol:
		again, err = m.enrol(ctx, v, name, member)
	case relabel:
		err = m.update(ctx, member, mirror(member, v.clusters[name]))
	case detach:
		log.FromContext(ctx).Info("Deleting the Member, since its cluster has left the add-on")
		err = control.Wrap(client.IgnoreNotFound(m.client.Delete(ctx, member, client.Preconditions{UID: &member.UID})), "delete the Member")
	}
	return again, errors.Join(err,
		control.Wrap(m.grant(ctx, name, v.addOns[name], p.grant), "keep the agent's RoleBinding"),
		control.Wrap(m.hold(ctx, v.holdNamespace, name, member, p.hold), "keep the PlacementDecision that holds the agent"))
}

func (m *members) enrol(ctx context.Context, v *view, name string, member *atoll.Member) (time.Duration, error) {
	var namespace corev1.Namespace
	if err := m.client.Get(ctx, client.ObjectKey{Name: name}, &namespace); err != nil {
		return 0, fmt.Errorf("read the cluster's namespace: %w", err)
	}
	refusal := names.CheckMember(name)
	if namespace.Labels[atoll.LabelMember] != "" {
		refusal = fmt.Errorf("the name %s belongs to a member that `atoll join` added: delete that Member, or register "+
			"this cluster under another name", name)
	}
	if refusal != nil {
		addOn := &corev1.ObjectReference{
			APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ManagedClusterAddOn", Namespace: name, Name: addOnName, UID: v.addOns[name].UID,
		}
		m.events.Eventf(addOn, nil, corev1.EventTypeWarning, "MemberRefused", "Enrol", "%s", refusal.Error())
		return refusalRetry, nil
	}
	if member != nil {
		return 0, m.update(ctx, member, mirror(member, v.clusters[name]))
	}
	// An uninstall deletes the add-on and then the Members, and the cache may show those in the other order.
	var definition addonv1alpha1.ClusterManagementAddOn
	if err := m.client.Get(ctx, client.ObjectKey{Name: addOnName}, &definition); err != nil || definition.DeletionTimestamp != nil {
		return 0, control.Wrap(client.IgnoreNotFound(err), "read the ClusterManagementAddOn")
	}
	if err := m.client.Create(ctx, mirror(&atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name}}, v.clusters[name])); err != nil {
		return 0, fmt.Errorf("create the Member: %w", err)
	}
	log.FromContext(ctx).Info("Made a Member for the cluster")
	return 0, nil
}

func (m *members) update(ctx context.Context, have, want *atoll.Member) error {
	if maps.Equal(have.Labels, want.Labels) && maps.Equal(have.Annotations, want.Annotations) {
		return nil
	}
	patch := client.MergeFromWithOptions(have, client.MergeFromWithOptimisticLock{})
	return control.Wrap(client.IgnoreNotFound(m.client.Patch(ctx, want, patch)), "copy the cluster's labels to the Member")
}

// sweep deletes a former member's Lease and report, since OCM leaves its namespace.
func (m *members) sweep(ctx context.Context, name string) error {
	if err := m.client.Get(ctx, client.ObjectKey{Name: name}, &atoll.Member{}); !apierrors.IsNotFound(err) {
		return control.Wrap(err, "read the Member")
	}
	own := metav1.ObjectMeta{Namespace: name, Name: work.AgentObjectName}
	return errors.Join(
		control.Wrap(client.IgnoreNotFound(m.client.Delete(ctx, &coordinationv1.Lease{ObjectMeta: own})), "delete the agent's Lease"),
		control.Wrap(client.IgnoreNotFound(m.client.Delete(ctx, &work.MemberReport{ObjectMeta: own})), "delete the agent's report"))
}
