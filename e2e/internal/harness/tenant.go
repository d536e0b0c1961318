package harness

import (
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	work "github.com/atoll-dev/atoll/apis/work/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/scheme"
)

// Tenant returns the hub as a new user reaches it, whose only right is a ClusterRole in the scenario's namespace.
func (e *Env) Tenant(role string) *Cluster {
	e.T.Helper()
	account, token := &corev1.ServiceAccount{ObjectMeta: e.Meta(role)}, &authenticationv1.TokenRequest{}
	e.Must(errors.Join(e.Hub.Create(e.Ctx, account), e.Hub.SubResource("token").Create(e.Ctx, account, token), e.Hub.Create(e.Ctx, &rbacv1.RoleBinding{
		ObjectMeta: e.Meta(role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: e.Namespace, Name: role}},
	})))
	dir := e.T.TempDir()
	e.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{role: {Server: e.Hub.Config.Host, CertificateAuthorityData: e.Hub.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{role: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{role: {Cluster: role, AuthInfo: role, Namespace: e.Namespace}},
		CurrentContext: role,
	}, fmt.Sprintf("%s/%s.kubeconfig", dir, e.Hub.Name)))
	tenant, err := newCluster(dir, e.Hub.Name)
	e.Must(err)
	e.Eventually("the tenant's role to hold", func() error { return tenant.List(e.Ctx, &atoll.ClaimList{}, client.InNamespace(e.Namespace)) })
	return tenant
}

// AccessPoints returns the replicas of the gateway, and skips the scenario in a fleet that has none.
func (e *Env) AccessPoints() (points []*work.AccessPoint) {
	e.T.Helper()
	var list work.AccessPointList
	e.Must(e.Hub.List(e.Ctx, &list))
	if len(list.Items) == 0 && suite.local == nil {
		e.T.Skip("needs the gateway")
	}
	for i := range list.Items {
		points = append(points, &list.Items[i])
	}
	return points
}

// Simulated reports whether the fleet is a local one, whose pods act on this machine.
func Simulated() bool { return suite.local != nil }

// Guest returns the scenario as it is in a further namespace, which has some labels and is only on the hub.
func (e *Env) Guest(suffix string, labels map[string]string) *Env {
	e.T.Helper()
	guest := *e
	guest.Namespace += "-" + suffix
	e.Must(e.Hub.Create(e.Ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: guest.Namespace, Labels: labels}}))
	e.T.Cleanup(func() { e.Must(e.Hub.DeleteAllOf(e.Ctx, &atoll.Claim{}, client.InNamespace(guest.Namespace))) })
	return &guest
}

// AsAgent returns the hub as a member's agent reaches it. It needs the local fleet.
func (e *Env) AsAgent(m *Cluster) client.Client {
	e.T.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", e.Local().AgentHubKubeconfig(m.Name))
	e.Must(err)
	hub, err := client.New(config, client.Options{Scheme: scheme.New()})
	e.Must(err)
	return hub
}
