package spoke

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const pollEvery = time.Second

// followKubeconfig calls use with the configuration in a file, and again whenever the file, a certificate or token
// file that it names, or the CA bundle changes. A file that is missing or unusable is waited for, and the last
// configuration stays. It polls, since a mounted Secret is replaced through symbolic links that defeat file notifications.
func followKubeconfig(ctx context.Context, path, caBundle string, use func(*rest.Config) error) {
	var current []byte
	var complaint string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		cfg, content, err := loadKubeconfig(path, caBundle)
		if err == nil && !bytes.Equal(content, current) {
			if err = use(cfg); err == nil {
				current, complaint = content, ""
				log.FromContext(ctx).Info("Using the hub kubeconfig", "path", path, "server", cfg.Host)
			}
		}
		if err != nil && err.Error() != complaint {
			complaint = err.Error()
			log.FromContext(ctx).Error(err, "Waiting for a usable hub kubeconfig", "path", path)
		}
	}, pollEvery)
}

// loadKubeconfig returns a configuration, and the content of all the files that it is made of.
func loadKubeconfig(path, caBundle string) (*rest.Config, []byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	if err != nil {
		return nil, nil, err
	}
	// Unlike the usual loader, this one never falls back to the cluster that the agent runs in.
	cfg, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, nil, err
	}
	for _, named := range []string{cfg.CAFile, cfg.CertFile, cfg.KeyFile, cfg.BearerTokenFile, caBundle} {
		if named == "" {
			continue
		}
		more, err := os.ReadFile(named)
		if err != nil {
			return nil, nil, err
		}
		content = append(content, more...)
	}
	if cfg.CertFile != "" && cfg.KeyFile != "" {
		// A rotation writes the two files one after the other.
		if _, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.KeyFile); err != nil {
			return nil, nil, err
		}
	}
	if caBundle != "" {
		certificates, err := cert.CertsFromFile(caBundle)
		if err != nil {
			return nil, nil, fmt.Errorf("the CA bundle must hold certificates in PEM: %w", err)
		}
		trust(cfg, certificates)
	}
	return cfg, content, nil
}

// trust adds certificates to those that a configuration trusts. They cannot go into its CAData, which would displace the
// system's roots, and so cut off a hub that has a public certificate.
func trust(cfg *rest.Config, certificates []*x509.Certificate) {
	cfg.Wrap(func(transport http.RoundTripper) http.RoundTripper {
		if config, _ := utilnet.TLSClientConfig(transport); config != nil {
			system, _ := x509.SystemCertPool()
			config.RootCAs = cmp.Or(config.RootCAs, system, x509.NewCertPool())
			for _, certificate := range certificates {
				config.RootCAs.AddCert(certificate)
			}
		}
		return transport
	})
}
