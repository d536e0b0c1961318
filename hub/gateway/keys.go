package gateway

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/pkg/wire"
)

// The Secret is installed empty, so that the gateway needs no right to create Secrets. The first replica fills it.
const (
	secretName = "atoll-gateway"
	secretKey  = "seed"
)

// loadKeys returns what all replicas share: the identity that they show, and the signer of links.
func loadKeys(ctx context.Context, hub client.Client, namespace string) (*tls.Certificate, signer, error) {
	var secret corev1.Secret
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret = corev1.Secret{}
		if err := hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: secretName}, &secret); err != nil || len(secret.Data[secretKey]) > 0 {
			return err
		}
		secret.Data = map[string][]byte{secretKey: []byte(rand.Text() + rand.Text())}
		return hub.Update(ctx, &secret)
	})
	if err != nil {
		return nil, nil, fmt.Errorf("get the gateway's key, for which the chart needs gateway.enabled=true or `atoll install` needs --gateway: %w", err)
	}
	seed := signer(secret.Data[secretKey])
	identity, err := wire.NewIdentity(secretName, seed.sum("identity"))
	return identity, seed.sum("links"), err
}
