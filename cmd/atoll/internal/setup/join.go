package setup

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Join makes a Member and its hub namespace, and returns a kubeconfig that reaches only that namespace. The kubeconfig
// names server, or the address that this Cluster uses if server is empty.
//
// The Member owns all that Join makes, so deleting it revokes the credential.
func (c *Cluster) Join(ctx context.Context, name, server string) ([]byte, error) {
	address, err := c.address(server, "--hub-server")
	if err != nil {
		return nil, err
	}
	member, err := c.register(ctx, name)
	if err != nil {
		return nil, err
	}
	account := &corev1.ServiceAccount{ObjectMeta: ownedBy(member, name, deploy.AgentName)}
	if err := c.apply(ctx, account, binding(member, deploy.AgentName, account)); err != nil {
		return nil, err
	}
	token, err := c.token(ctx, account)
	if err != nil {
		return nil, err
	}
	return kubeconfig(address, account, token)
}

// checkName refuses a name that a member cannot take on this hub. It returns the Member of that name, or nil.
func (c *Cluster) checkName(ctx context.Context, name string) (*atoll.Member, error) {
	if err := names.CheckMember(name); err != nil {
		return nil, err
	}
	if found, err := c.hasCRD(ctx, hubCRD); err != nil {
		return nil, err
	} else if !found {
		return nil, errors.New("this cluster is not a hub: point --kubeconfig at the hub, or run `atoll install` here first")
	}
	existing, err := find[atoll.Member](ctx, c.client, name)
	if err != nil {
		return nil, err
	}
	namespace, err := find[corev1.Namespace](ctx, c.client, name)
	if err != nil {
		return nil, err
	}
	return existing, mayJoin(name, existing, namespace)
}

// register makes the Member and its namespace. It changes nothing if it refuses.
func (c *Cluster) register(ctx context.Context, name string) (*atoll.Member, error) {
	if _, err := c.checkName(ctx, name); err != nil {
		return nil, err
	}
	member := &atoll.Member{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{atoll.LabelMember: name}}}
	if err := c.apply(ctx, member); err != nil {
		return nil, err
	}
	return member, c.apply(ctx, &corev1.Namespace{ObjectMeta: ownedBy(member, "", name)})
}

// mayJoin decides from the Member and the namespace of that name, each nil if there is none.
func mayJoin(name string, member *atoll.Member, namespace *corev1.Namespace) error {
	if member != nil && member.DeletionTimestamp != nil {
		return fmt.Errorf("the Member %s is being deleted: join again when it is gone", name)
	}
	if namespace == nil {
		return nil
	}
	if namespace.Labels[atoll.LabelMember] != name {
		return fmt.Errorf("the hub already has a namespace %s that `atoll join` did not make, and deleting the Member "+
			"would delete it: choose another name", name)
	}
	leaving := namespace.DeletionTimestamp != nil
	for _, owner := range namespace.OwnerReferences {
		leaving = leaving || owner.Kind == "Member" && (member == nil || owner.UID != member.UID)
	}
	if leaving {
		return fmt.Errorf("the hub namespace %s of an earlier Member is being deleted: join again when it is gone", name)
	}
	return nil
}

// find reads a cluster-scoped object, and returns nil if there is none.
func find[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c client.Reader, name string) (P, error) {
	object := P(new(T))
	err := c.Get(ctx, client.ObjectKey{Name: name}, object)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

func ownedBy(member *atoll.Member, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace,
		Name:      name,
		Labels:    map[string]string{atoll.LabelMember: member.Name},
		OwnerReferences: []metav1.OwnerReference{
			{APIVersion: atoll.GroupVersion.String(), Kind: "Member", Name: member.Name, UID: member.UID},
		},
	}
}

// binding lets an account act as the member's agent.
func binding(member *atoll.Member, name string, account *corev1.ServiceAccount) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: ownedBy(member, member.Name, name),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: deploy.MemberRole},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	}
}
