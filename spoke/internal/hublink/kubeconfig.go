package hublink

import (
	"bytes"
	"context"
	"crypto/tls"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const pollEvery = time.Second

// FollowKubeconfig calls use with the configuration in a file, and again whenever the file, or a certificate or token
// file that it names, changes. A file that is missing or unusable is waited for, and the last configuration stays.
// It polls, since a mounted Secret is replaced through symbolic links that defeat file notifications.
func FollowKubeconfig(ctx context.Context, path string, use func(*rest.Config) error) {
	var current []byte
	var complaint string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		cfg, content, err := load(path)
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

// load returns a configuration, and the content of all the files that it is made of.
func load(path string) (*rest.Config, []byte, error) {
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
	for _, named := range []string{cfg.CAFile, cfg.CertFile, cfg.KeyFile, cfg.BearerTokenFile} {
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
	return cfg, content, nil
}
