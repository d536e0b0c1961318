package ocm

import (
	"context"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// binding gives one cluster's agent its hub namespace, whether OCM issues it a certificate or a token. OCM's own
// hubPermissions are not used, since they would also bind a group that every cluster's certificate carries.
func binding(addOn *addonv1alpha1.ManagedClusterAddOn) *rbacv1.RoleBinding {
	cluster := addOn.Namespace
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: bindingName, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: addonv1alpha1.GroupVersion.String(), Kind: "ManagedClusterAddOn", Name: addOn.Name, UID: addOn.UID},
		}},
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: memberRole},
		Subjects: []rbacv1.Subject{
			{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: "system:open-cluster-management:cluster:" + cluster + ":addon:" + addOnName},
			{Kind: rbacv1.ServiceAccountKind, Namespace: cluster, Name: addOnName + "-agent"},
		},
	}
}

// grant makes, mends or removes a cluster's binding.
func (m *members) grant(ctx context.Context, cluster string, addOn *addonv1alpha1.ManagedClusterAddOn, wanted bool) error {
	var have rbacv1.RoleBinding
	err := m.client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: bindingName}, &have)
	switch {
	case apierrors.IsNotFound(err) && wanted:
		return m.client.Create(ctx, binding(addOn))
	case err != nil:
		return client.IgnoreNotFound(err)
	case !wanted || have.RoleRef != binding(addOn).RoleRef:
		// A binding's role cannot be changed, so the binding is deleted. That wakes the pass which makes it again.
		return client.IgnoreNotFound(m.client.Delete(ctx, &have, client.Preconditions{UID: &have.UID}))
	}
	want := binding(addOn)
	if reflect.DeepEqual(have.Subjects, want.Subjects) && reflect.DeepEqual(have.OwnerReferences, want.OwnerReferences) {
		return nil
	}
	have.Subjects, have.OwnerReferences = want.Subjects, want.OwnerReferences
	return client.IgnoreNotFound(m.client.Update(ctx, &have))
}

// hold lists a cluster in the add-on's own Placement, or takes it out.
//
// OCM uninstalls an agent as soon as no Placement of the add-on lists its cluster. That happens even when the cluster only
// moves between two pages of a result, and always before the agent could remove its pods. A hold keeps the agent for as
// long as its Member exists.
func (m *members) hold(ctx context.Context, namespace, cluster string, member *atoll.Member, wanted bool) error {
	if namespace == "" {
		return nil
	}
	page := &clusterv1beta1.PlacementDecision{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: holdPlacement + "-" + cluster}}
	err := m.client.Get(ctx, client.ObjectKeyFromObject(page), page)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err == nil && !wanted:
		return client.IgnoreNotFound(m.client.Delete(ctx, page, client.Preconditions{UID: &page.UID}))
	case !wanted:
		return nil
	case err != nil:
		page.Labels = map[string]string{clusterv1beta1.PlacementLabel: holdPlacement, clusterv1beta1.DecisionGroupIndexLabel: "0"}
		page.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: atoll.GroupVersion.String(), Kind: "Member", Name: member.Name, UID: member.UID},
		}
		if err := m.client.Create(ctx, page); err != nil {
			return err
		}
	}
	decisions := []clusterv1beta1.ClusterDecision{{ClusterName: cluster, Reason: "It is a member"}}
	if slices.EqualFunc(page.Status.Decisions, decisions, func(a, b clusterv1beta1.ClusterDecision) bool { return a.ClusterName == b.ClusterName }) {
		return nil
	}
	page.Status.Decisions = decisions
	return m.client.Status().Update(ctx, page)
}
