package spoke

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

// serveTLS starts a server with a certificate authority of its own, and returns its address and certificates.
func serveTLS(t *testing.T, handler http.HandlerFunc) (address string, certificates []byte) {
	certificates, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	pair, pairErr := tls.X509KeyPair(certificates, key)
	if err := errors.Join(err, pairErr); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), certificates
}

// tunnelTo answers each request as a proxy answers CONNECT.
func tunnelTo(t *testing.T, address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", address)
		near, _, hijackErr := http.NewResponseController(w).Hijack()
		if err := errors.Join(err, hijackErr); err != nil {
			t.Error(err)
			return
		}
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
		_ = errors.Join(near.Close(), far.Close())
	}
}

func TestAProxysCertificateIsTrustedBesideTheHubs(t *testing.T) {
	hub, hubCA := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	proxy, proxyCA := serveTLS(t, tunnelTo(t, hub))
	for name, c := range map[string]struct {
		inKubeconfig, bundle []byte
		want                 string
	}{
		"the bundle has the proxy's":       {hubCA, proxyCA, ""},
		"the kubeconfig has none":          {nil, append(append([]byte{}, proxyCA...), hubCA...), ""},
		"the bundle lacks the proxy's":     {hubCA, hubCA, "unknown authority"},
		"nothing has the hub's":            {nil, proxyCA, "unknown authority"},
		"the bundle holds no certificates": {hubCA, []byte("text"), "certificates in PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			kubeconfig, bundle := filepath.Join(t.TempDir(), "kubeconfig"), filepath.Join(t.TempDir(), "ca.crt")
			if err := errors.Join(os.WriteFile(bundle, c.bundle, 0o600), clientcmd.WriteToFile(clientcmdapi.Config{
				Clusters: map[string]*clientcmdapi.Cluster{
					"hub": {Server: "https://" + hub, ProxyURL: "https://" + proxy, CertificateAuthorityData: c.inKubeconfig},
				},
				Contexts: map[string]*clientcmdapi.Context{"hub": {Cluster: "hub"}}, CurrentContext: "hub",
			}, kubeconfig)); err != nil {
				t.Fatal(err)
			}
			cfg, _, err := loadKubeconfig(kubeconfig, bundle)
			if err == nil {
				_, err = discovery.NewDiscoveryClientForConfigOrDie(cfg).ServerVersion()
			}
			if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
