package members

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
	"github.com/atoll-dev/atoll/pkg/names"
)

// Reasons of the Events on a Secret.
const (
	reasonRefused = "KubeconfigRefused"
	reasonFailed  = "ConnectionFailed"
	reasonServing = "Serving"
)

// followSecrets serves a member for each labelled Secret, by its name and through the kubeconfig in it, until ctx ends.
func (mgr *Manager) followSecrets(ctx context.Context) error {
	core, err := corev1client.NewForConfigAndClient(mgr.local.GetConfig(), mgr.local.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("make a client for the members' Secrets: %w", err)
	}
	informer := cache.NewSharedIndexInformer(cache.NewFilteredListWatchFromClient(core.RESTClient(), "secrets", mgr.source.Namespace, func(o *metav1.ListOptions) {
		o.LabelSelector = atoll.LabelKubeconfig + "=true"
	}), &corev1.Secret{}, 0, nil)
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil
	}
	r := &roster{members: mgr, events: mgr.local.GetEventRecorder("atoll.dev/agent"), allowedPlugins: mgr.source.AllowedPlugins, entries: map[string]entry{}}
	// The informer calls a handler for the Secrets that it already has too, and for one change at a time.
	update := func(any) {
		secrets, _ := corev1listers.NewSecretLister(informer.GetIndexer()).List(labels.Everything())
		r.update(ctx, secrets)
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: update, UpdateFunc: func(_, o any) { update(o) }, DeleteFunc: update})
	return err
}

// members is what a roster needs of the provider.
type members interface {
	set(ctx context.Context, name string, cfg *rest.Config, report func(error))
	remove(name string)
}

// roster remembers what it has told the provider, so that it disturbs only the members whose Secrets change.
type roster struct {
	members        members
	events         events.EventRecorder
	allowedPlugins []string
	entries        map[string]entry
}

type entry struct {
	uid types.UID
	// kubeconfig is the last that was accepted, and server its address.
	kubeconfig []byte
	server     string
	// refusal is the last that was reported, with the version of the Secret that it was for.
	refusal string
}

// update brings the provider in line with all the Secrets. A refused kubeconfig leaves its member as it was.
func (r *roster) update(ctx context.Context, secrets []*corev1.Secret) {
	for name, e := range r.entries {
		if !slices.ContainsFunc(secrets, func(s *corev1.Secret) bool { return s.UID == e.uid }) {
			log.FromContext(ctx).Info("No longer serving the member, since its Secret is gone", "cluster", name)
			r.members.remove(name)
			delete(r.entries, name)
		}
	}
	// Of two Secrets for one cluster, the older wins.
	slices.SortFunc(secrets, func(a, b *corev1.Secret) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, secret := range secrets {
		r.entries[secret.Name] = r.follow(ctx, secret, r.entries[secret.Name])
	}
}

func (r *roster) follow(ctx context.Context, secret *corev1.Secret, e entry) entry {
	e.uid = secret.UID
	kubeconfig := secret.Data[atoll.KubeconfigKey]
	if e.kubeconfig != nil && bytes.Equal(e.kubeconfig, kubeconfig) {
		return e
	}
	config, err := r.accept(secret.Name, kubeconfig)
	if err != nil {
		if refusal := secret.ResourceVersion + err.Error(); refusal != e.refusal {
			e.refusal = refusal
			log.FromContext(ctx).Error(err, "Refused a member's kubeconfig", "cluster", secret.Name)
			r.warn(secret, reasonRefused, "The kubeconfig is not used", err)
		}
		return e
	}
	r.members.set(ctx, secret.Name, config, func(err error) {
		if err != nil {
			r.warn(secret, reasonFailed, "The kubeconfig does not work yet, and is tried again", err)
			return
		}
		r.events.Eventf(secret, nil, corev1.EventTypeNormal, reasonServing, "Connect", "Serving the member %s with this kubeconfig", secret.Name)
	})
	return entry{uid: secret.UID, kubeconfig: kubeconfig, server: strings.TrimSuffix(config.Host, "/")}
}

func (r *roster) accept(name string, kubeconfig []byte) (*rest.Config, error) {
	if err := names.CheckMember(name); err != nil {
		return nil, err
	}
	if len(kubeconfig) == 0 {
		return nil, errors.New("the Secret has nothing under the key " + atoll.KubeconfigKey)
	}
	config, err := load(kubeconfig, r.allowedPlugins)
	if err != nil {
		return nil, err
	}
	for other, e := range r.entries {
		if other != name && e.server == strings.TrimSuffix(config.Host, "/") {
			return nil, fmt.Errorf("its server is that of the member %s, and a cluster can be only one member", other)
		}
	}
	return config, nil
}

func (r *roster) warn(secret *corev1.Secret, reason, outcome string, cause error) {
	// The API server refuses a note of more than 1,024 bytes.
	r.events.Eventf(secret, nil, corev1.EventTypeWarning, reason, "Connect", "%s: %s", outcome, names.Clip(cause.Error(), 900))
}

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
