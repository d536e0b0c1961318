package setup_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/atoll-dev/atoll/cmd/atoll/internal/setup"
)

// capTokens shortens each requested token, as --service-account-max-token-expiration does.
type capTokens struct{ next http.RoundTripper }

func (c capTokens) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/token") {
		const body = `{"spec": {"expirationSeconds": 86400}}`
		r = r.Clone(r.Context())
		r.Header.Set("Content-Type", "application/json")
		r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	}
	return c.next.RoundTrip(r)
}

func testCappedTokens(t *testing.T, config *rest.Config, hub cluster) {
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return capTokens{next} })
	capped, err := setup.Connect(config)
	check(t, err)
	kubeconfig, err := capped.Join(t.Context(), "south", "")
	check(t, err)
	agent, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	check(t, err)
	var secret corev1.Secret
	check(t, hub.Get(t.Context(), client.ObjectKey{Namespace: "south", Name: "atoll-agent-token"}, &secret))
	if agent.BearerToken == "" || agent.BearerToken != string(secret.Data[corev1.ServiceAccountTokenKey]) {
		t.Error("the agent was not given the token that does not expire")
	}
}
