package ocm

import (
	"context"
	"reflect"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
