package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const systemNamespace = "atoll-system"

func findAtoll(named string) (string, error) {
	self, _ := os.Executable()
	path, err := filepath.Abs(cmp.Or(named, os.Getenv("ATOLL_BINARY"), filepath.Join(filepath.Dir(self), "atoll")))
	if err == nil {
		_, err = exec.LookPath(path)
	}
	if err != nil {
		return "", fmt.Errorf("no atoll binary at %s: run `make build`, or name one with --atoll or ATOLL_BINARY", path)
	}
	return path, nil
}

// Atoll runs an atoll command as a cluster's admin, and returns its standard output.
func (f *Fleet) Atoll(ctx context.Context, cluster string, args ...string) ([]byte, error) {
	atoll, err := f.atollOf(cluster)
	if err := errors.Join(err, f.checkCluster(cluster)); err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	end := slices.Index(append(slices.Clone(args), "--"), "--")
	cmd := exec.CommandContext(ctx, atoll, slices.Concat(args[:end], []string{"--kubeconfig", f.Kubeconfig(cluster)}, args[end:])...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("atoll %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// Install installs Atoll on a cluster, and joins it to the hub if it is a member. It starts no process: Start does.
// The hub comes first.
func (f *Fleet) Install(ctx context.Context, cluster string) error {
	if err := f.applyManifests(ctx, cluster); err != nil || cluster == Hub {
		return err
	}
	server, err := f.Link(ctx, cluster, Hub)
	if err != nil {
		return err
	}
	kubeconfig, err := f.Atoll(ctx, Hub, "join", cluster, "--hub-server", server, "-o", "kubeconfig")
	if err != nil {
		return err
	}
	return os.WriteFile(f.AgentHubKubeconfig(cluster), kubeconfig, 0o600)
}

// applyManifests installs or upgrades a cluster's CRDs and RBAC.
func (f *Fleet) applyManifests(ctx context.Context, cluster string) error {
	args := []string{"install"}
	if cluster != Hub {
		args = append(args, "--member")
	}
	if f.state.Options.Gateway {
		args = append(args, "--gateway")
	}
	_, err := f.Atoll(ctx, cluster, append(args, f.deliveryFlags(ctx, cluster)...)...)
	return err
}

// deliveryFlags returns the flag that turns delivery on, if a cluster is to have it. Its atoll may be of a release without.
func (f *Fleet) deliveryFlags(ctx context.Context, cluster string) []string {
	if f.state.Options.NoDelivery || f.state.Options.Bare {
		return nil
	}
	if _, err := f.Atoll(ctx, cluster, "install", "--delivery", "--help"); err != nil {
		return nil
	}
	return []string{"--delivery"}
}

// AgentHubKubeconfig is the path of the kubeconfig with which a member's agent reaches the hub, through its link.
func (f *Fleet) AgentHubKubeconfig(member string) string { return f.private(member, "hub.kubeconfig") }

// ServiceAccountKubeconfig writes a kubeconfig with a new token of an existing ServiceAccount, and returns its path.
func (f *Fleet) ServiceAccountKubeconfig(ctx context.Context, cluster, namespace, name string) (string, error) {
	config, err := f.Config(cluster)
	if err != nil {
		return "", err
	}
	client, err := f.Clientset(cluster)
	if err != nil {
		return "", err
	}
	token, err := client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(credentialLife.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for %s/%s on %s: %w", namespace, name, cluster, err)
	}
	path := f.serviceAccountFile(cluster, namespace, name)
	return path, writeKubeconfig(path, cluster,
		&clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData},
		&clientcmdapi.AuthInfo{Token: token.Status.Token})
}

// ServiceAccountConfig is ServiceAccountKubeconfig for a controller that runs in the calling process.
func (f *Fleet) ServiceAccountConfig(ctx context.Context, cluster, namespace, name string) (*rest.Config, error) {
	path, err := f.ServiceAccountKubeconfig(ctx, cluster, namespace, name)
	if err != nil {
		return nil, err
	}
	return loadConfig(path)
}

func (f *Fleet) serviceAccountFile(cluster, namespace, name string) string {
	return f.private(cluster, namespace+"_"+name+".kubeconfig")
}
