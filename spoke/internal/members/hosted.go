package members

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	atoll "github.com/atoll-dev/atoll/apis/v1alpha1"
)

// followSecrets serves a member for each labelled Secret, by its name and through the kubeconfig in it, until ctx ends.
func (s Source) followSecrets(ctx context.Context, hub cluster.Cluster, p *provider) error {
	core, err := corev1client.NewForConfigAndClient(hub.GetConfig(), hub.GetHTTPClient())
	if err != nil {
		return fmt.Errorf("make a client for the members' Secrets: %w", err)
	}
	informer := cache.NewSharedIndexInformer(cache.NewFilteredListWatchFromClient(core.RESTClient(), "secrets", s.Namespace, func(o *metav1.ListOptions) {
		o.LabelSelector = atoll.LabelKubeconfig + "=true"
	}), &corev1.Secret{}, 0, nil)
	go informer.RunWithContext(ctx)
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil
	}
	r := &roster{members: p, events: hub.GetEventRecorder("atoll.dev/agent"), allowedPlugins: s.AllowedPlugins, entries: map[string]entry{}}
	// The informer calls a handler for the Secrets that it already has too, and for one change at a time.
	update := func(any) {
		secrets, _ := corev1listers.NewSecretLister(informer.GetIndexer()).List(labels.Everything())
		r.update(ctx, secrets)
	}
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: update, UpdateFunc: func(_, o any) { update(o) }, DeleteFunc: update})
	return err
}
