package ocm

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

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
