package setup

import (
	"context"
	"fmt"
	"net/url"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// tokenLife is long since nothing renews the token. It is revoked by deleting its account.
const tokenLife = 10 * 365 * 24 * time.Hour

// token returns a lasting token for the account. It prefers one that the cluster does not store. Managed clusters cap
// those at a day or two, and there it takes one that Kubernetes keeps in a Secret for as long as the account exists.
func (c *Cluster) token(ctx context.Context, account *corev1.ServiceAccount) (string, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLife.Seconds()))},
	}
	if err := c.client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", fmt.Errorf("requesting a token for the agent: %w", err)
	}
	if time.Until(request.Status.ExpirationTimestamp.Time) > tokenLife/2 {
		return request.Status.Token, nil
	}

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   account.Namespace,
			Name:        account.Name + "-token",
			Annotations: map[string]string{corev1.ServiceAccountNameKey: account.Name},
		},
		Type: corev1.SecretTypeServiceAccountToken,
	}
	if err := c.apply(ctx, secret); err != nil {
		return "", err
	}
	err := await(ctx, func(ctx context.Context) (bool, error) {
		err := c.client.Get(ctx, client.ObjectKeyFromObject(secret), secret)
		return len(secret.Data[corev1.ServiceAccountTokenKey]) > 0, err
	})
	if err != nil {
		return "", fmt.Errorf("waiting for the controller-manager to fill the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	return string(secret.Data[corev1.ServiceAccountTokenKey]), nil
}

// address says how an agent is to reach and recognise this cluster. flag is where server came from.
func (c *Cluster) address(server, flag string) (*clientcmdapi.Cluster, error) {
	config := rest.CopyConfig(c.config)
	if err := rest.LoadTLSFiles(config); err != nil {
		return nil, err
	}
	address := &clientcmdapi.Cluster{
		Server:                   config.Host,
		TLSServerName:            config.ServerName,
		CertificateAuthorityData: config.CAData,
		InsecureSkipTLSVerify:    config.Insecure,
	}
	if server != "" {
		address.Server = server
	}
	if u, err := url.Parse(address.Server); err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return nil, fmt.Errorf("the agent cannot use %q as an API server's address: set %s to a URL such as "+
			"https://api.example.com:6443", address.Server, flag)
	}
	return address, nil
}

func kubeconfig(address *clientcmdapi.Cluster, account *corev1.ServiceAccount, token string) ([]byte, error) {
	const name = "atoll"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: address},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: account.Namespace}},
		CurrentContext: name,
	})
}
