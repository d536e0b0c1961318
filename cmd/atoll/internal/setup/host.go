package setup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/deploy"
)

// Host makes a Member that the hosted agent in namespace serves. It installs the member's CRDs and RBAC, and stores a
// credential of the member's agent account on the hub. That names server, or the address that member uses if it is empty.
func (c *Cluster) Host(ctx context.Context, name, namespace string, member *Cluster, server string, extras Extras) error {
	address, err := member.address(server, "--member-server")
	if err != nil {
		return err
	}
	if _, err := c.checkName(ctx, name); err != nil {
		return err
	}
	hosted := &corev1.ServiceAccount{}
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: deploy.HostedAccount}, hosted); apierrors.IsNotFound(err) {
		return fmt.Errorf("the hub has no hosted agent in the namespace %s: install the chart with hosted.enabled=true, or "+
			"set --hosted-namespace", namespace)
	} else if err != nil {
		return err
	}
	if err := c.checkSecret(ctx, namespace, name); err != nil {
		return err
	}
	if err := member.installMember(ctx, extras,
		"--member-kubeconfig names a hub, which cannot also be a member since both would serve the same Claims"); err != nil {
		return err
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: deploy.Namespace, Name: deploy.AgentName}}
	token, err := member.token(ctx, account)
	if err != nil {
		return err
	}
	config, err := kubeconfig(address, account, token)
	if err != nil {
		return err
	}
	owner, err := c.register(ctx, name)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{ObjectMeta: ownedBy(owner, namespace, name), Data: map[string][]byte{atoll.KubeconfigKey: config}}
	secret.Labels[atoll.LabelKubeconfig] = "true"
	return c.apply(ctx, binding(owner, deploy.HostedAccount, hosted), secret)
}

// checkSecret keeps Host from taking over a Secret that is there for another purpose.
func (c *Cluster) checkSecret(ctx context.Context, namespace, name string) error {
	var secret corev1.Secret
	err := c.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
	if err == nil && secret.Labels[atoll.LabelKubeconfig] == "" {
		return fmt.Errorf("the Secret %s/%s exists and is not a member's kubeconfig: choose another name", namespace, name)
	}
	return client.IgnoreNotFound(err)
}
