package members

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// load turns a kubeconfig into a client's configuration, unless using it would run a program or read a file of the
// agent's: it could then send the agent's own hub token to a server of its choice. Errors quote nothing secret, since
// they end up in Events.
func load(kubeconfig []byte, allowedPlugins []string) (*rest.Config, error) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig: check it with `kubectl config view --kubeconfig FILE`")
	}
	context := file.Contexts[file.CurrentContext]
	if context == nil {
		return nil, errors.New("it has no current context: set one with `kubectl config use-context`")
	}
	cluster, user := file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return nil, errors.New("its current context names a cluster or a user that it does not have")
	}
	if err := vet(cluster, user, allowedPlugins); err != nil {
		return nil, err
	}
	if user.Exec != nil {
		user.Exec.InteractiveMode = clientcmdapi.NeverExecInteractiveMode
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
}

func vet(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo, allowedPlugins []string) error {
	for _, file := range []struct{ field, path, inline string }{
		{"certificate-authority", cluster.CertificateAuthority, "certificate-authority-data"},
		{"client-certificate", user.ClientCertificate, "client-certificate-data"},
		{"client-key", user.ClientKey, "client-key-data"},
		{"tokenFile", user.TokenFile, "token"},
	} {
		if file.path != "" {
			return fmt.Errorf("%s names a file: put its content in %s", file.field, file.inline)
		}
	}
	if user.AuthProvider != nil {
		return errors.New("auth-provider is not allowed: use a token or a client certificate, as `atoll join --hosted` does")
	}
	if user.Exec != nil && !slices.Contains(allowedPlugins, user.Exec.Command) {
		return fmt.Errorf("the exec plugin %.100q is not allowed: use a token or a client certificate, or name the plugin in "+
			"the agent's --allow-exec-plugins", user.Exec.Command)
	}
	if u, err := url.Parse(cluster.Server); err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("its server is not an https URL")
	}
	return nil
}
